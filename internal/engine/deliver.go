package engine

import (
	"math"

	"github.com/sluice/sluice/internal/engine/pending"
	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/segment"
)

// One delivery is bounded, so that it neither holds the lock for long nor pins much. Whoever
// asks for more gets the rest on the next call. Redeliver is not, since its caller could not tell.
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
	// Released first takes the pending entries that have no owner and are due. A
	// group with options always does so.
	Released bool
	// Patient finds nothing, and has the reader woken later, where memory is short.
	Patient bool
	// OneRetry takes no more than one of them.
	OneRetry bool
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
	if s := l.partition.stream; tx.mode == atomically && tx.planned.byStream[s] != nil {
		tx.shedNow(s) // what is handed over can no longer be dropped
	}
	options.Released = options.Released || l.group.managed
	// Messages that keep failing take turns with new ones, which they would otherwise starve.
	if l.hogged && !options.Claim && tx.mode != rehearsing {
		onlyNew := options
		l.hogged, onlyNew.Released = false, false
		if d, err = tx.deliver(l, c, onlyNew); d.Messages.Len() > 0 || IsRetry(err) {
			return d, err
		}
	}
	if d, err = tx.deliver(l, c, options); tx.mode != rehearsing {
		l.hogged = len(d.Pending) > 0 && len(d.Pending) == d.Messages.Len() && d.Pending[0].Deliveries > 1
	}
	return d, err
}

func (tx *Tx) deliver(l *lane, c *consumer, options DeliverOptions) (d Delivery, err error) {
	limit := amount{Messages: min(int64(options.Limit), MaxDeliveryCount, tx.allowedByRate(l)), Bytes: maxDeliveryBytes}
	if options.Bytes > 0 {
		limit.Bytes = min(limit.Bytes, options.Bytes)
	}
	if !options.Claim && !tx.hasTurn(l, c, limit.Messages > 0 && (options.NoAck || l.group.allowedInFlight() > 0)) {
		return d, nil
	}
	defer func() {
		if IsRetry(err) {
			l.group.keepTurn(l, c)
		}
	}()
	if log := &l.partition.log; log.Cold() && (options.Claim || l.releasedCount() > 0) && !l.isChoosy() {
		// Once pending entries have been handed over, it is too late to retry for new ones.
		if err := log.Scan(&tx.loader, l.next, limit, func(*segment.Block, int, int) bool { return true }); IsRetry(err) {
			return d, err
		}
	}
	again, inFlight := tx.deliverAgain(l, c, &options, &limit, &d)
	if !options.NoAck {
		limit.Messages = min(limit.Messages, inFlight)
	}
	if options.Released && tx.retriesCrowd(l.group) {
		limit.Messages = 0
	}
	if !options.NoAck && tx.mode != rehearsing {
		limit.Messages = min(limit.Messages, tx.allowedToQueue(l))
		room := tx.room(shareDelivery) / pendingCost
		if room <= 0 && again == 0 && l.waiting().Messages > 0 {
			if !options.Patient {
				return d, tx.noMemory()
			}
			tx.scheduleTending(l, tx.now+100)
		}
		limit.Messages = min(limit.Messages, room)
	}
	if limit.Messages > 0 && limit.Bytes > 0 {
		err = tx.deliverNew(l, c, limit, options.NoAck, &d)
	}
	traffic := &tx.engine.state.traffic
	if traffic.Delivered += int64(d.Messages.Len()); options.NoAck {
		traffic.Acknowledged += int64(d.Messages.Len() - again)
	}
	if tx.spendRate(l.group, d.Messages.Len()); d.Messages.Len() > 0 {
		return d, nil // what stopped it will come up again
	}
	return d, err
}

// deliverAgain hands over pending entries, in their turn, and deducts them from
// limit. It counts them, and what max-in-flight still allows.
func (tx *Tx) deliverAgain(l *lane, c *consumer, options *DeliverOptions, limit *amount, d *Delivery) (count int, inFlight int64) {
	inFlight = l.group.allowedInFlight()
	if !options.Claim && (!options.Released || l.releasedCount() == 0) {
		return 0, inFlight
	}
	var again, exhausted []pending.Entry
	var gone []message.ID
	take := func(t turn) bool {
		e := l.pending.Get(t.id)
		switch {
		case limit.Messages <= 0 || limit.Bytes <= 0 || options.OneRetry && len(again) > 0 || e.Owner == 0 && (t.time > tx.now || inFlight == 0):
			return false
		case options.Claim && (e.Owner != 0 || !options.Released) && tx.now-t.time < options.MinIdle:
			tx.retryAt(t.time + min(options.MinIdle, math.MaxInt64-t.time))
			return false
		case !l.partition.log.IsLive(e.At.Offset):
			if options.Released && e.Owner == 0 {
				gone = append(gone, e.ID)
			}
		case l.group.exhausted(e):
			exhausted = append(exhausted, *e)
		default:
			if again, *limit = append(again, *e), limit.Minus(sized(int(e.Size))); e.Owner == 0 {
				inFlight--
			}
		}
		return true
	}
	if l.releasedCount() > 0 {
		l.released.Scan(take)
	}
	if options.Claim {
		l.ownedOrder().Scan(take)
	}
	// None of this keeps the rest of the delivery from retrying, if there is no rest.
	direct := tx.loader.Direct
	tx.dropPending(l, gone)
	for _, e := range exhausted {
		tx.doom(l, e, failedAbandoned, "")
	}
	for i := range again {
		d.Pending = append(d.Pending, l.describe(&again[i]))
		tx.selectMessages(&d.Messages, l.partition, again[i].Span(), 1)
		again[i].Owner, again[i].Time, again[i].Deliveries = c.owner, tx.now, oneMore(again[i].Deliveries)
	}
	tx.setPending(l, again, tx.now)
	tx.loader.Direct = direct
	return len(again), l.group.allowedInFlight()
}

func oneMore(deliveries int64) int64 { return min(deliveries, math.MaxInt64-1) + 1 }

func (tx *Tx) deliverNew(l *lane, c *consumer, limit amount, noAck bool, d *Delivery) error {
	e := &tx.scratch.delivered
	for {
		*e = delivered{lane: l, owner: c.owner, time: tx.now, runs: reusable(e.runs), messages: reusable(e.messages), to: l.cursor}
		floor, choosy := l.floor(), l.isChoosy()
		var deferrals []deferral
		var err error
		if choosy {
			deferrals, err = tx.chosenMessages(e, limit, noAck)
		} else if err = tx.nextMessages(e, limit); err != nil {
			return err
		}
		count := len(e.messages)
		if count > 0 || e.to != l.cursor {
			tx.handOver(e, noAck, &d.Messages)
		}
		if tx.setDeferrals(l, deferrals); choosy || noAck {
			tx.removeSettledFrom(l, floor)
		}
		if l.order.hasReady() && len(deferrals) > 0 {
			tx.signal(l.partition)
		}
		if err != errAgain || count > 0 || tx.mode == separate {
			return err
		}
	}
}

func (tx *Tx) handOver(e *delivered, noAck bool, into *Selection) {
	p, messages := e.lane.partition, e.messages
	for _, run := range e.runs {
		tx.selectMessages(into, p, segment.Span{Start: run.start, End: p.log.Span().End}, int(run.count))
	}
	if noAck {
		e.runs, e.messages = e.runs[:0], messages[:0]
	} else {
		tx.watchEntry(e.lane, e.owner, e.time)
	}
	tx.emit(p.stream, e)
}

// nextMessages decides on the messages after the cursor.
func (tx *Tx) nextMessages(e *delivered, limit amount) error {
	p, bytes := e.lane.partition, limit.Bytes
	return p.log.Scan(&tx.loader, e.to.next, p.stableAfter(e.to.next, limit), func(b *segment.Block, from, to int) bool {
		i, messages := from, e.messages
		for ; i < to && bytes > 0; i++ {
			messages, bytes = append(messages, deliveredMessage{id: b.ID(i), size: b.Size(i)}), bytes-int64(b.Size(i))
		}
		counted := from
		for ; counted < i && !p.countsSimply(&e.to, b.Mark(counted).Offset); counted++ {
			e.to.lastID, e.to.read = b.ID(counted), p.countRead(&e.to, b.ID(counted), b.Mark(counted).Offset)
		}
		e.messages, e.to = messages, cursor{b.Mark(i), b.ID(i - 1), e.to.read + int64(i-counted)}
		e.runs = append(e.runs, deliveredRun{b.Mark(from), uint32(i - from)})
		return bytes > 0
	})
}

// stableAfter keeps a scan from a place out of open transactions.
func (p *partition) stableAfter(from segment.Mark, limit amount) amount {
	if len(p.open) > 0 {
		limit.Messages = min(limit.Messages, p.log.LiveIn(segment.Span{Start: from, End: p.stable()}).Messages)
	}
	return limit
}

// chosenMessages is nextMessages for a choosy lane. What it decides stands even with an error.
func (tx *Tx) chosenMessages(e *delivered, limit amount, noAck bool) ([]deferral, error) {
	chosen, err := tx.choose(e.lane, limit, noAck)
	for _, m := range chosen.taken {
		if n := len(e.runs); n == 0 || e.runs[n-1].start.Offset+message.Offset(e.runs[n-1].count) != m.at.Offset {
			e.runs = append(e.runs, deliveredRun{start: m.at})
		}
		e.runs[len(e.runs)-1].count++
		e.messages, e.keyed = append(e.messages, deliveredMessage{m.id, m.size, m.key}), e.keyed || m.key != 0
	}
	e.to = chosen.to
	return chosen.deferrals, err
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
	var repeated, exhausted []pending.Entry
	for e := range l.pending.OwnedFrom(c.owner, from) {
		if l.group.exhausted(e) {
			exhausted = append(exhausted, *e)
			continue
		}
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
	for _, e := range exhausted {
		tx.doom(l, e, failedAbandoned, "")
	}
	return d, nil
}

func (tx *Tx) setPending(l *lane, entries []pending.Entry, activeAt message.Millis) {
	if tx.planned.entries += int64(len(entries)); len(entries) > 0 {
		tx.emit(l.partition.stream, &pendingSet{l, entries, activeAt})
	}
	for i := range entries {
		tx.watchEntry(l, entries[i].Owner, entries[i].Time)
	}
}
