package sluice

import (
	"cmp"
	"context"
	"errors"

	"github.com/sluice/sluice/internal/engine"
)

// Transaction is acknowledgements and publishes that happen together or not at
// all, even across a crash. Acknowledging a message along with its results
// processes it exactly once. A Transaction belongs to one goroutine.
type Transaction struct {
	broker    *Broker
	acks      Batch
	publishes []*encoder
	err       error
}

// Begin starts a transaction, which does nothing until its Commit and needs no rollback.
func (b *Broker) Begin() *Transaction { return &Transaction{broker: b} }

// Ack adds an acknowledgement. Commit fails with [ErrNotOwner] if the message has
// been acknowledged already, or has gone to another consumer.
func (t *Transaction) Ack(d *Delivery) { t.acks = append(t.acks, *d) }

// Publish adds a copy of a message.
func (t *Transaction) Publish(s *Stream, m Message, options ...PublishOption) {
	if s.broker != t.broker {
		t.err = cmp.Or(t.err, s.named(errOtherBroker))
	} else if e, err := s.encode([]Message{m}, options); err != nil {
		t.err = cmp.Or(t.err, s.named(err))
	} else {
		t.publishes = append(t.publishes, e)
	}
}

var errOtherBroker = errors.New("it belongs to another broker")

// Commit carries the transaction out, and returns a receipt for each publish. It
// gets room in every stream or in none, net of its own acknowledgements, and waits
// for it where the policy is [Block]. After an error it may be called again.
func (t *Transaction) Commit(ctx context.Context) ([]Receipt, error) {
	var size int64
	for _, e := range t.publishes {
		size += int64(len(e.bytes))
	}
	if err := cmp.Or(t.err, t.broker.engine.CheckBatchSize(len(t.publishes), size)); err != nil {
		return nil, err
	}
	acknowledge := t.acks.settler(t.broker, func(tx *engine.Tx, lot *lot) error {
		_, err := tx.AckOwned(lot.key, lot.who, lot.ids)
		return err
	})
	err := t.broker.commitWhen(ctx, engine.Key{}, engine.Waiter{Try: func(tx *engine.Tx) (bool, error) {
		return true, tx.AllOrNone(func(note func(error)) {
			note(acknowledge(tx))
			for _, e := range t.publishes {
				_, err := e.append(tx)
				note(err)
			}
		})
	}})
	if err != nil {
		return nil, err
	}
	receipts := make([]Receipt, len(t.publishes))
	for i, e := range t.publishes {
		receipts[i] = Receipt(e.results[0])
		t.broker.recycle(e)
	}
	t.acks, t.publishes = nil, nil
	return receipts, nil
}
