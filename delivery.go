package sluice

import (
	"context"
	"errors"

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

// Nack gives the message back, to be delivered again.
func (d *Delivery) Nack(ctx context.Context) error { return Batch{*d}.Nack(ctx) }

// Batch is deliveries to settle in one step.
type Batch []Delivery

// Ack acknowledges them all, with one sync.
func (b Batch) Ack(ctx context.Context) error { return b.commit(ctx, acknowledge) }

// Nack gives them all back, to be delivered again.
func (b Batch) Nack(ctx context.Context) error {
	return b.commit(ctx, release(engine.ReleaseOptions{Count: engine.CountKept}))
}

// settlement is something done to deliveries of one consumer in one partition.
type settlement func(tx *engine.Tx, key engine.Key, who engine.Consumer, ids []ID) error

func acknowledge(tx *engine.Tx, key engine.Key, who engine.Consumer, ids []ID) error {
	_, err := tx.Ack(key, who.Group, ids)
	return err
}

func release(options engine.ReleaseOptions) settlement {
	return func(tx *engine.Tx, key engine.Key, who engine.Consumer, ids []ID) error {
		options := options
		options.Owner = who.Name
		_, err := tx.Release(key, who.Group, ids, options)
		return err
	}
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
	type run struct {
		consumer  *consumer
		partition int
		ids       []ID
	}
	var runs []run
	ids := make([]ID, len(b))
	for from, to := 0, 0; from < len(b); from = to {
		first := &b[from]
		if first.consumer == nil || first.consumer.group.stream.broker != broker {
			return func(*engine.Tx) error { return errNotDelivered }
		}
		for ; to < len(b) && b[to].consumer == first.consumer && b[to].Partition == first.Partition; to++ {
			ids[to] = b[to].ID
		}
		runs = append(runs, run{first.consumer, first.Partition, ids[from:to]})
	}
	return func(tx *engine.Tx) error {
		for _, r := range runs {
			if err := settle(tx, r.consumer.stream.Partition(r.partition), r.consumer.who, r.ids); err != nil {
				return err
			}
		}
		return nil
	}
}
