package sluice

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sluice/sluice/internal/engine"
)

// Delivery is a message in a consumer's hands.
type Delivery struct {
	Record
	// Attempt counts the deliveries of this message to the group, from 1.
	Attempt  int64
	consumer *consumer
}

// Ack says that the message is done with, and returns once that is on disk.
// Acknowledging twice is harmless.
func (d *Delivery) Ack(ctx context.Context) error { return Batch{*d}.Ack(ctx) }

// Nack says that this attempt failed. The message comes back after the group's
// [Backoff] or, if it has none, after 100 ms, doubling up to 30 s. After its last
// attempt it goes to the dead letters instead.
func (d *Delivery) Nack(ctx context.Context) error { return Batch{*d}.Nack(ctx) }

// Reject sends the message to the dead letters at once, with the cause in a header.
// It fails with [ErrNotOwner] if this attempt is over already.
func (d *Delivery) Reject(ctx context.Context, cause error) error {
	return Batch{*d}.commitHeld(ctx, failed(Permanent(cause)))
}

// Extend restarts the group's [AckWait]. It fails with [ErrNotOwner] if this attempt is over already.
func (d *Delivery) Extend(ctx context.Context) error { return Batch{*d}.Extend(ctx) }

// Permanent marks a handler's error as one that no retry can cure, so that the
// message goes to the dead letters at once.
func Permanent(err error) error { return permanent{cmp.Or(err, errors.New("rejected"))} }

type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// Batch is deliveries to settle in one step.
type Batch []Delivery

// Ack acknowledges them all, with one sync.
func (b Batch) Ack(ctx context.Context) error { return b.commit(ctx, acknowledge) }

// Nack says that they all failed.
func (b Batch) Nack(ctx context.Context) error { return b.commit(ctx, failed(nil)) }

// Extend restarts the group's [AckWait] for them all, or for those that the consumer still holds.
func (b Batch) Extend(ctx context.Context) error {
	return b.commitHeld(ctx, whileHeld(func(tx *engine.Tx, lot *lot) error {
		_, err := tx.Extend(lot.key, lot.who, lot.ids)
		return err
	}))
}

// lot is deliveries of one consumer in one partition.
type lot struct {
	key      engine.Key
	who      engine.Consumer
	ids      []ID
	attempts []int64
}

// settlement is something done to a lot.
type settlement func(*engine.Tx, *lot) error

func acknowledge(tx *engine.Tx, lot *lot) error {
	_, err := tx.Ack(lot.key, lot.who.Group, lot.ids)
	return err
}

// whileHeld takes out of a lot the attempts that are over, so that a late worker cannot disturb the next.
func whileHeld(settle settlement) settlement {
	return func(tx *engine.Tx, lot *lot) (err error) {
		if lot.ids, err = tx.Held(lot.key, lot.who, lot.ids, lot.attempts); err != nil {
			return err
		}
		return settle(tx, lot)
	}
}

func failed(cause error) settlement {
	options := engine.ReleaseOptions{Backoff: engine.Backoff{First: 100 * time.Millisecond, Longest: 30 * time.Second}}
	if cause != nil {
		_, options.Reject = errors.AsType[permanent](cause)
		options.Error = cause.Error()
	}
	return release(options)
}

func untried() settlement { return release(engine.ReleaseOptions{Count: engine.CountUndone}) }

func release(options engine.ReleaseOptions) settlement {
	return whileHeld(func(tx *engine.Tx, lot *lot) error {
		_, err := tx.Release(lot.key, lot.who.Group, lot.ids, options)
		return err
	})
}

// commitHeld is commit that also reports any attempt that was over.
func (b Batch) commitHeld(ctx context.Context, settle settlement) error {
	lost := false
	err := b.commit(ctx, func(tx *engine.Tx, lot *lot) error {
		err := settle(tx, lot)
		lost = lost || len(lot.ids) < len(lot.attempts)
		return err
	})
	if err == nil && lost {
		return ErrNotOwner
	}
	return err
}

var errNotDelivered = errors.New("the delivery did not come from this broker")

func (b Batch) commit(ctx context.Context, settle settlement) error {
	if len(b) == 0 {
		return nil
	}
	first := b[0].consumer
	if first == nil {
		return errNotDelivered
	}
	return first.group.commit(ctx, b.settler(first.group.stream.broker, settle))
}

// settler gathers the IDs, so that the function it returns holds the lock briefly.
func (b Batch) settler(broker *Broker, settle settlement) func(*engine.Tx) error {
	var lots []lot
	ids, attempts := make([]ID, len(b)), make([]int64, len(b))
	for from, to := 0, 0; from < len(b); from = to {
		first := &b[from]
		if first.consumer == nil || first.consumer.group.stream.broker != broker {
			return func(*engine.Tx) error { return errNotDelivered }
		}
		for ; to < len(b) && b[to].consumer == first.consumer && b[to].Partition == first.Partition; to++ {
			ids[to], attempts[to] = b[to].ID, b[to].Attempt
		}
		lots = append(lots, lot{first.consumer.stream.Partition(first.Partition), first.consumer.who, ids[from:to], attempts[from:to]})
	}
	return func(tx *engine.Tx) error {
		for i := range lots {
			if err := settle(tx, &lots[i]); err != nil {
				return err
			}
		}
		return nil
	}
}
