package engine

import (
	"cmp"
	"math"
	"time"

	"github.com/sluice/sluice/internal/engine/pending"
	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/segment"
)

// CountChange is what a release does to an entry's count of deliveries.
type CountChange uint8

// The changes to a count of deliveries.
const (
	CountKept      CountChange = iota // the attempt failed
	CountUndone                       // there was no attempt
	CountExhausted                    // no attempt can succeed
	CountGiven                        // ReleaseOptions.Deliveries
)

// ReleaseOptions are the extras of Release.
type ReleaseOptions struct {
	Count      CountChange
	Deliveries int64
	// Force also takes messages that are not pending.
	Force bool
	// Owner, if set, leaves the entries that this consumer does not hold.
	Owner string
	// Reject sends them to the dead letters, whatever the group's options.
	Reject bool
	// Backoff applies if the group has none.
	Backoff Backoff
	// Error is for the dead letters, if they are made at once.
	Error string

	failure failure
}

// Release takes pending entries from their owners, and counts them. They can be
// delivered again after the group's backoff, unless they have had their last attempt.
func (tx *Tx) Release(key Key, group string, ids []message.ID, options ReleaseOptions) (int, error) {
	l, err := tx.openLane(key, group)
	if err != nil {
		return 0, err
	}
	forced, err := tx.locateForced(l, ids, options.Force)
	if err != nil {
		return 0, err
	}
	return tx.release(l, ids, forced, &options), nil
}

func (tx *Tx) release(l *lane, ids []message.ID, forced []segment.Span, options *ReleaseOptions) (released int) {
	const perEffect = 1024
	g, returned := l.group, []pending.Entry(nil)
	for i, id := range ids {
		// An ID that comes again has to find what became of it.
		if n := len(returned); n == perEffect || n > 0 && !returned[n-1].ID.Less(id) {
			tx.setPending(l, returned, 0)
			returned = returned[:0]
		}
		e, ok := l.entryOrForced(id, forced, i)
		if !ok || e.Time >= doomedAt || options.Owner != "" && !l.ownedBy(&e, options.Owner) {
			continue
		}
		released++
		switch {
		case g.managed && !l.partition.log.IsLive(e.At.Offset):
			tx.dropPending(l, ids[i:i+1])
		case options.Reject || options.Count == CountExhausted && g.managed:
			tx.doom(l, e, failedRejected, options.Error)
		default:
			if e.Deliveries = options.deliveriesAfter(e.Deliveries); g.exhausted(&e) {
				tx.doom(l, e, options.failure, options.Error)
				continue
			}
			if e.Owner, e.Time = 0, 0; options.Count != CountUndone {
				e.Time = cmp.Or(g.options.Backoff, options.Backoff).due(tx.now, e.Deliveries)
			}
			returned = append(returned, e)
			tx.countReturned(l, &e)
		}
	}
	tx.setPending(l, returned, 0)
	tx.signal(l.partition)
	tx.handsFreed(l)
	return released
}

func (o *ReleaseOptions) deliveriesAfter(before int64) int64 {
	switch o.Count {
	case CountUndone:
		return max(0, before-1)
	case CountExhausted:
		return math.MaxInt64
	case CountGiven:
		return o.Deliveries
	}
	return before
}

// due is when to retry after that many deliveries, or 0 for at once.
func (b Backoff) due(now message.Millis, deliveries int64) message.Millis {
	if b.First == 0 {
		return 0
	}
	const longestEver = 365 * 24 * time.Hour
	pause, longest := millis(b.First), millis(cmp.Or(b.Longest, max(b.First, longestEver)))
	for ; deliveries > 1 && pause < longest; deliveries-- {
		pause *= 2
	}
	return now + min(pause, longest)
}

func (g *group) exhausted(e *pending.Entry) bool {
	return g.options.MaxDeliveries > 0 && e.Deliveries >= g.options.MaxDeliveries
}

func (l *lane) ownedBy(e *pending.Entry, consumer string) bool {
	return e.Owner != 0 && l.owners[e.Owner].name == consumer
}

// Extend restarts the ack-wait of those entries that a consumer holds, and counts them.
func (tx *Tx) Extend(key Key, who Consumer, ids []message.ID) (int, error) {
	l, err := tx.openLane(key, who.Group)
	if err != nil {
		return 0, err
	}
	var extended []pending.Entry
	for _, id := range ids {
		if e := l.pending.Get(id); e != nil && l.ownedBy(e, who.Name) {
			extended = append(extended, *e)
			extended[len(extended)-1].Time = tx.now
		}
	}
	tx.setPending(l, extended, 0)
	return len(extended), nil
}

// Held keeps, in place, those of ids that a consumer still holds from the given attempts.
func (tx *Tx) Held(key Key, who Consumer, ids []message.ID, attempts []int64) ([]message.ID, error) {
	l, err := tx.openLane(key, who.Group)
	if err != nil || l.consumers[who.Name] == nil {
		return nil, err
	}
	held, owner := ids[:0], l.consumers[who.Name].owner
	for i, id := range ids {
		if e := l.pending.Get(id); e != nil && e.Owner == owner && e.Deliveries == attempts[i] {
			held = append(held, id)
		}
	}
	return held, nil
}

// KeepAlive extends whatever a consumer has held for a third of the group's
// ack-wait, in every partition. It returns that ack-wait, or 0 for none.
func (tx *Tx) KeepAlive(key Key, who Consumer) (ackWait time.Duration, err error) {
	lanes, err := tx.openLanes(key, who.Group)
	for _, l := range lanes {
		c := l.consumers[who.Name]
		if ackWait = l.group.options.AckWait; c == nil || c.pending == 0 || ackWait == 0 {
			continue
		}
		var extended []pending.Entry
		for e := range l.pending.OwnedFrom(c.owner, message.ID{}) {
			if tx.now-e.Time >= millis(ackWait/3) {
				extended = append(extended, *e)
				extended[len(extended)-1].Time = tx.now
			}
		}
		tx.setPending(l, extended, 0)
	}
	return ackWait, err
}
