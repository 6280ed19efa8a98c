package engine

import (
	"github.com/sluice/sluice/internal/engine/pending"
	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/segment"
)

// ClaimOptions are the extras of Claim.
type ClaimOptions struct {
	// MinIdle leaves entries that their owner got more recently.
	MinIdle message.Millis
	// Time, if HasTime, is when the new owner is said to have got them.
	Time    message.Millis
	HasTime bool
	// Deliveries, if HasDeliveries, replaces their count of deliveries.
	Deliveries    int64
	HasDeliveries bool
	// Force also takes messages that are not pending.
	Force bool
	// JustID selects no messages, and does not count as a delivery.
	JustID bool
	// LastID moves the group forward to it.
	LastID message.ID
}

// Claimed is the outcome of a claim.
type Claimed struct {
	IDs      []message.ID
	Messages Selection
	// Gone is the pending entries that were dropped, since their messages no longer exist.
	Gone []message.ID
	// Next is where an AutoClaim should go on, or zero at the end.
	Next message.ID
}

// Claim makes a consumer the owner of pending entries.
func (tx *Tx) Claim(key Key, who Consumer, ids []message.ID, options ClaimOptions) (claimed Claimed, err error) {
	l, err := tx.openLane(key, who.Group)
	if err != nil {
		return claimed, err
	}
	forced, err := tx.locateForced(l, ids, options.Force)
	if err != nil {
		return claimed, err
	}
	moved := l.cursor
	// A jump would leave a gap among the messages that keys have deferred.
	if l.lastID.Less(options.LastID) && l.order.deferred().Messages == 0 {
		if moved, err = tx.cursorAt(l.partition, GroupPosition{After: options.LastID}); err != nil {
			return claimed, err
		}
		moved.read = l.read
	}
	c, err := tx.consumer(l, who)
	if err != nil {
		return claimed, err
	}
	for i, id := range ids {
		if e, ok := l.entryOrForced(id, forced, i); ok {
			if l.pending.Get(id) == nil {
				e.Deliveries = 1
			}
			tx.claim(l, c, e, &options, &claimed)
		}
	}
	if moved != l.cursor {
		tx.moveLane(l, moved)
	}
	return claimed, nil
}

// AutoClaim is Claim for up to limit entries from an ID on. It looks at no more
// than ten times that many.
func (tx *Tx) AutoClaim(key Key, who Consumer, from message.ID, limit int, options ClaimOptions) (claimed Claimed, err error) {
	l, err := tx.openLane(key, who.Group)
	if err != nil {
		return claimed, err
	}
	c, err := tx.consumer(l, who)
	if err != nil {
		return claimed, err
	}
	limit = min(limit, MaxDeliveryCount)
	for attempts, more := limit*10, true; more; attempts-- {
		e := l.pending.Seek(from).Entry()
		if e == nil {
			break
		}
		if attempts == 0 || len(claimed.IDs)+len(claimed.Gone) == limit {
			claimed.Next = e.ID
			break
		}
		from, more = e.ID.Next()
		tx.claim(l, c, *e, &options, &claimed)
	}
	return claimed, nil
}

func (tx *Tx) claim(l *lane, c *consumer, e pending.Entry, options *ClaimOptions, claimed *Claimed) {
	if !l.partition.log.IsLive(e.At.Offset) {
		claimed.Gone = append(claimed.Gone, e.ID)
		tx.dropPending(l, []message.ID{e.ID})
		return
	}
	if e.Owner != 0 && options.MinIdle > 0 && tx.now-e.Time < options.MinIdle {
		return
	}
	if l.group.exhausted(&e) && !options.HasDeliveries && !options.JustID || e.Time >= doomedAt {
		if e.Time < doomedAt {
			tx.doom(l, e, failedAbandoned, "")
		}
		return
	}
	if e.Owner, e.Time = c.owner, tx.now; options.HasTime && options.Time >= 0 {
		e.Time = min(options.Time, tx.now)
	}
	if options.HasDeliveries {
		e.Deliveries = options.Deliveries
	} else if !options.JustID {
		e.Deliveries = oneMore(e.Deliveries)
	}
	tx.setPending(l, []pending.Entry{e}, tx.now)
	if claimed.IDs = append(claimed.IDs, e.ID); !options.JustID {
		tx.selectMessages(&claimed.Messages, l.partition, e.Span(), 1)
	}
}

// locateForced finds the messages that are to be made pending, if force is set.
func (tx *Tx) locateForced(l *lane, ids []message.ID, force bool) ([]segment.Span, error) {
	if !force {
		return nil, nil
	}
	if err := tx.needMemory(shareDelivery, int64(len(ids))*pendingCost); err != nil {
		return nil, err
	}
	return tx.locateAll(l.partition, ids)
}

// entryOrForced is the pending entry for id, or else a new one from forced[i].
func (l *lane) entryOrForced(id message.ID, forced []segment.Span, i int) (pending.Entry, bool) {
	if e := l.pending.Get(id); e != nil {
		return *e, true
	}
	if forced == nil || forced[i].Empty() {
		return pending.Entry{}, false
	}
	span := forced[i]
	return pending.Entry{ID: id, At: span.Start, Size: uint32(span.End.Bytes - span.Start.Bytes)}, true
}
