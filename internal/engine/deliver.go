package engine

import (
	"math"

	"github.com/sluice/sluice/internal/engine/pending"
	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/segment"
)

// One delivery is bounded, so that it neither holds the lock for long nor pins
// much. Whoever asks for more gets the rest on the next call.
const (
	MaxDeliveryCount = 1 << 16
	maxDeliveryBytes = 32 << 20
)

// DeliverOptions say what a consumer asks for.
type DeliverOptions struct {
	// Limit is the most messages to deliver; it may be NoLimit.
	Limit int
	// Bytes, if set, ends the delivery near that size.
	Bytes int64
	// NoAck acknowledges new messages as it delivers them.
	NoAck bool
	// Released first takes the pending entries that have no owner.
	Released bool
	// Claim takes those too, and then the ones whose owners have had them for MinIdle.
	Claim   bool
	MinIdle message.Millis
}

// Delivery is messages handed to a consumer.
type Delivery struct {
	// Pending describes those that had been delivered before. They come first in
	// Messages, except any that are Gone.
	Pending  []Pending
	Messages Selection
}

// Deliver gives a consumer what its group has not been given yet. In the
// result, Pending shows entries as they were before this delivery.
func (tx *Tx) Deliver(key Key, who Consumer, options DeliverOptions) (d Delivery, err error) {
	l, err := tx.openLane(key, who.Group)
	if err != nil {
		return d, err
	}
	c, err := tx.consumer(l, who)
	if err != nil {
		return d, err
	}
	p, limit := l.partition, amount{Messages: int64(min(options.Limit, MaxDeliveryCount)), Bytes: maxDeliveryBytes}
	if options.Bytes > 0 {
		limit.Bytes = min(limit.Bytes, options.Bytes)
	}
	var again []pending.Entry
	if options.Released || options.Claim {
		again = tx.claimable(l, &options, &limit)
	}
	if !options.NoAck && tx.mode == separate {
		room := tx.room(shareDelivery) / pendingCost
		if room <= 0 && len(again) == 0 && l.hasWaiting() {
			return d, tx.noMemory()
		}
		limit.Messages = min(limit.Messages, room)
	}
	fresh, err := tx.nextMessages(l, limit)
	if err != nil {
		return d, err
	}
	for i := range again {
		d.Pending = append(d.Pending, l.describe(&again[i]))
		tx.selectMessages(&d.Messages, p, again[i].Span(), 1)
		again[i].Owner, again[i].Time, again[i].Deliveries = c.owner, tx.now, oneMore(again[i].Deliveries)
	}
	tx.setPending(l, again, tx.now)
	if len(fresh.messages) == 0 {
		return d, nil
	}
	span := segment.Span{Start: l.next, End: fresh.to.next}
	tx.selectMessages(&d.Messages, p, span, NoLimit)
	fresh.owner = c.owner
	if options.NoAck {
		tx.deliverAcknowledged(fresh)
	} else {
		tx.emit(p.stream, fresh)
	}
	return d, nil
}

func (l *lane) hasWaiting() bool {
	log := &l.partition.log
	return !log.FirstLive(segment.Span{Start: l.next, End: log.Span().End}).Empty()
}

func oneMore(deliveries int64) int64 { return min(deliveries, math.MaxInt64-1) + 1 }

// nextMessages decides on the messages after the cursor. The result is valid until the next call.
func (tx *Tx) nextMessages(l *lane, limit amount) (*delivered, error) {
	p, e := l.partition, &tx.scratch.delivered
	*e = delivered{lane: l, time: tx.now, runs: reusable(e.runs), messages: reusable(e.messages), to: l.cursor}
	bytes := limit.Bytes
	err := p.log.Scan(&tx.loader, l.next, limit, func(b *segment.Block, from, to int) bool {
		i, messages := from, e.messages
		for ; i < to && bytes > 0; i++ {
			messages, bytes = append(messages, deliveredMessage{b.ID(i), b.Size(i)}), bytes-int64(b.Size(i))
		}
		counted := from
		for ; counted < i && !p.countsSimply(&e.to, b.Mark(counted).Offset); counted++ {
			e.to.lastID, e.to.read = b.ID(counted), p.countRead(&e.to, b.ID(counted), b.Mark(counted).Offset)
		}
		e.messages, e.to = messages, cursor{b.Mark(i), b.ID(i - 1), e.to.read + int64(i-counted)}
		e.runs = append(e.runs, deliveredRun{b.Mark(from), uint32(i - from)})
		return bytes > 0
	})
	return e, err
}

// countRead is how many messages were ever added up to the one after a cursor.
// Deletions make that unknown, except at the two ends of the partition.
func (p *partition) countRead(at *cursor, id message.ID, offset message.Offset) int64 {
	switch first := p.log.Span().Start.Offset; {
	case p.countsSimply(at, offset):
		return at.read + 1
	case p.added == 0:
		return at.read
	case id.Less(p.maxDeletedID):
		return UnknownCount
	case id == p.lastID:
		return p.added
	case offset == first && p.maxDeletedID.Less(id):
		return p.added - p.log.Live().Messages + 1
	}
	return UnknownCount
}

// countsSimply reports that each message from offset on adds one to a cursor's count.
func (p *partition) countsSimply(at *cursor, offset message.Offset) bool {
	return at.read != UnknownCount && offset > p.log.Span().Start.Offset && (p.maxDeletedID == message.ID{} || p.maxDeletedID.Less(at.lastID))
}

// deliverAcknowledged moves the cursor and leaves nothing pending.
func (tx *Tx) deliverAcknowledged(e *delivered) {
	p, runs, messages := e.lane.partition, e.runs, e.messages
	e.runs, e.messages = runs[:0], messages[:0]
	tx.emit(p.stream, e)
	if !p.isQueue() {
		return
	}
	var settled []segment.Span
	for _, run := range runs {
		span := segment.Span{End: run.start}
		for _, m := range messages[:run.count] {
			if span = segment.SpanOf(span.End, int(m.size)); !p.held(m.id) {
				settled = segment.AppendSpan(settled, span)
			}
		}
		messages = messages[run.count:]
	}
	tx.remove(p, RemovedAcknowledged, message.ID{}, settled...)
}

// claimable lists the pending entries that a delivery may take, in their turn,
// and deducts them from limit. Waiters try again when the next one is due.
func (tx *Tx) claimable(l *lane, options *DeliverOptions, limit *amount) (entries []pending.Entry) {
	take := func(t turn) bool {
		if limit.Messages <= 0 || limit.Bytes <= 0 {
			return false
		}
		e := l.pending.Get(t.id)
		if !l.partition.log.IsLive(e.At.Offset) {
			return true
		}
		if options.Claim && tx.now-t.time < options.MinIdle {
			tx.retryAt(t.time + min(options.MinIdle, math.MaxInt64-t.time))
			return false
		}
		entries, *limit = append(entries, *e), limit.Minus(amount{Messages: 1, Bytes: int64(e.Size)})
		return true
	}
	if l.releasedCount() > 0 {
		l.released.Scan(take)
	}
	if options.Claim {
		l.ownedOrder().Scan(take)
	}
	return entries
}

// Redeliver repeats what a consumer already holds, from after an ID.
func (tx *Tx) Redeliver(key Key, who Consumer, after message.ID, limit int) (d Delivery, err error) {
	l, err := tx.openLane(key, who.Group)
	if err != nil {
		return d, err
	}
	c, err := tx.consumer(l, who)
	from, ok := after.Next()
	if err != nil || !ok || c.pending == 0 {
		return d, err
	}
	var repeated []pending.Entry
	for e := range l.pending.OwnedFrom(c.owner, from) {
		described := l.describe(e)
		if d.Pending = append(d.Pending, described); !described.Gone {
			tx.selectMessages(&d.Messages, l.partition, e.Span(), 1)
			again := *e
			again.Time, again.Deliveries = tx.now, oneMore(e.Deliveries)
			repeated = append(repeated, again)
		}
		if len(d.Pending) >= min(limit, c.pending) {
			break
		}
	}
	tx.setPending(l, repeated, 0)
	return d, nil
}

func (tx *Tx) setPending(l *lane, entries []pending.Entry, activeAt message.Millis) {
	if len(entries) > 0 {
		tx.emit(l.partition.stream, &pendingSet{l, entries, activeAt})
	}
}

// Ack acknowledges messages, and counts those that were pending.
func (tx *Tx) Ack(key Key, group string, ids []message.ID) (int, error) {
	l, err := tx.openLane(key, group)
	if err != nil {
		return 0, err
	}
	return tx.ack(l, ids), nil
}

func (tx *Tx) ack(l *lane, ids []message.ID) int {
	// One that is pending is enough to record them all, and spares a second search for each.
	for len(ids) > 0 && l.pending.Get(ids[0]) == nil {
		ids = ids[1:]
	}
	settled := tx.scratch.spans[:0]
	if l.partition.isQueue() {
		alone := len(l.partition.stream.groups) == 1
		for run := range l.runs(ids) {
			first, last := &run[0], &run[len(run)-1]
			if alone && !l.lastID.Less(last.ID) && int(last.At.Offset-first.At.Offset) == len(run)-1 && !l.partition.log.Rewound() {
				settled = segment.AppendSpan(settled, segment.Span{Start: first.At, End: last.Span().End})
				continue
			}
			for i := range run {
				if !l.heldByOthers(run[i].ID) {
					settled = segment.AppendSpan(settled, run[i].Span())
				}
			}
		}
		tx.scratch.spans = reusable(settled)
	}
	before := l.pending.Len()
	tx.dropPending(l, ids)
	tx.remove(l.partition, RemovedAcknowledged, message.ID{}, settled...)
	return before - l.pending.Len()
}

func (tx *Tx) dropPending(l *lane, ids []message.ID) {
	if len(ids) > 0 {
		e := &tx.scratch.dropped
		*e = pendingDropped{l, ids}
		tx.emit(l.partition.stream, e)
		*e = pendingDropped{}
	}
}
