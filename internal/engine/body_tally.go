package engine

import (
	"github.com/sluice/sluice/internal/engine/pending"
	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/segment"
)

// bodyTally is the size of the bodies that are ready in a lane. The log knows only
// that of payloads, so they are read as they come. It is not stored.
type bodyTally struct {
	// waiting has the messages from the lane's cursor to through.
	waiting, returned bodyCount
	through           segment.Mark
}

// bodyCount shows by its amount whether messages have gone behind its back.
type bodyCount struct {
	amount
	bodies int64
}

func (c *bodyCount) add(size uint32, payload message.Payload, sign int64) {
	c.Messages, c.Bytes, c.bodies = c.Messages+sign, c.Bytes+sign*int64(size), c.bodies+sign*int64(len(payload.Body()))
}

func (t *bodyTally) subtract(h *head) {
	switch {
	case t == nil || h.message.Payload == nil:
	case h.returned:
		t.returned.add(h.entry.Size, h.message.Payload, -1)
	case h.entry.At.Offset < t.through.Offset:
		t.waiting.add(h.entry.Size, h.message.Payload, -1)
	}
}

// countBodies brings a lane's tally up to date, if its queue needs one.
func (tx *Tx) countBodies(l *lane) error {
	if !l.group.queue.MaxBytes.Set {
		return nil
	}
	if l.tally == nil {
		l.tally = new(bodyTally)
	}
	t, log := l.tally, &l.partition.log
	if t.through.Offset <= l.next.Offset || t.waiting.amount != log.LiveIn(segment.Span{Start: l.next, End: t.through}) {
		t.waiting, t.through = bodyCount{}, l.next
	}
	for l.partition.hasLiveFrom(t.through) {
		tx.begin()
		counted, through := t.waiting, t.through
		if err := log.Scan(&tx.loader, through, l.partition.stableAfter(through, amount{Messages: 16 * lookMessages, Bytes: lookBytes}), func(b *segment.Block, from, to int) bool {
			for i := from; i < to; i++ {
				payload, _ := tx.loader.Payload(b, i) // whoever is given the message hears of a failure
				counted.add(b.Size(i), payload, 1)
			}
			through = b.Mark(to)
			return true
		}); err != nil {
			return err
		}
		if t.waiting, t.through = counted, through; tx.mode == separate && l.partition.hasLiveFrom(through) {
			return errAgain
		}
	}
	if t.returned.amount != l.returned {
		t.returned = bodyCount{}
		for _, id := range l.returnedIDs() {
			tx.countReturned(l, l.pending.Get(id))
		}
	}
	return nil
}

// countReturned reads under the lock. The message was delivered lately, so it is seldom on disk.
func (tx *Tx) countReturned(l *lane, e *pending.Entry) {
	if l.tally == nil || tx.mode == rehearsing {
		return
	}
	m, span, _ := l.partition.log.Get(&segment.Loader{Store: tx.engine.store, Direct: true}, e.At) // whoever is given the message hears of a failure
	if span != e.Span() {
		m.Payload = nil
	}
	l.tally.returned.add(e.Size, m.Payload, 1)
}
