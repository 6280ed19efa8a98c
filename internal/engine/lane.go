package engine

import (
	"iter"
	"slices"

	"github.com/tidwall/btree"

	"github.com/sluice/sluice/internal/engine/pending"
	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/segment"
)

// group has a lane on each partition where it was created, and nil elsewhere.
type group struct {
	name    string
	lanes   []*lane
	options GroupOptions
	// managed means that it has some option.
	managed               bool
	skipped, deadLettered int64

	// pending adds up its lanes' entries, and inFlight those that have owners.
	pending  amount
	inFlight int64
	pace
	// buryErr is why its dead letters cannot be moved, if they cannot.
	buryErr      error
	buryLoggedAt message.Millis
	// queue is set if the group is that of one.
	queue *queue
}

func (g *group) waiting() (total amount) {
	for _, l := range g.lanes {
		if l != nil {
			total = total.Plus(l.waiting())
		}
	}
	return total
}

func (g *group) deferred() (count int64) {
	for _, l := range g.lanes {
		if l != nil {
			count += l.order.deferred().Messages
		}
	}
	return count
}

// lane is a group's position in one partition, and what it has not acknowledged there.
type lane struct {
	group     *group
	partition *partition
	cursor
	// deadAhead is what has been removed after the cursor.
	deadAhead amount
	order     *keyOrder
	// frozenDeferrals stands for order in a snapshot.
	frozenDeferrals []deferral

	pending      pending.Set
	pendingBytes int64
	turns        uint64
	// commit is set for a group that reads by offset. It is never changed in place.
	commit *Commit
	// released orders the pending entries that have no owner.
	released *turnOrder
	// returned adds up those of them that are not doomed.
	returned amount
	tally    *bodyTally
	// owned orders the others. It costs time on every delivery, so it is only
	// built once somebody asks.
	owned *turnOrder

	consumers map[string]*consumer
	// owners is the consumers by number, with nil for unused ones and for nobody.
	owners []*consumer
	// allOwned is a number up to which none is unused.
	allOwned int
	// footprint includes pendingFootprint.
	footprint, pendingFootprint int64

	timer           timer
	burying, inLine bool
	// hogged means that the last delivery was all messages that keep failing.
	hogged bool
	// lastError is for the dead letter of lastErrorOf.
	lastError   string
	lastErrorOf message.ID
}

// UnknownCount stands for a count of read messages that cannot be known.
const UnknownCount = -1

type cursor struct {
	// next is before the first message with an ID after lastID.
	next   segment.Mark
	lastID message.ID
	// read is how many messages were ever added up to lastID, or UnknownCount.
	read int64
}

type consumer struct {
	name  string
	owner pending.Owner
	// transient consumers do not outlive the broker's process.
	transient        bool
	seenAt, activeAt message.Millis
	pending          int
}

// turn is a pending entry's place in line for redelivery.
type turn struct {
	time message.Millis
	turn uint64
	id   message.ID
}

type turnOrder = btree.BTreeG[turn]

func newTurnOrder() *turnOrder {
	return btree.NewBTreeGOptions(func(a, b turn) bool {
		return a.time < b.time || a.time == b.time && (a.turn < b.turn || a.turn == b.turn && a.id.Less(b.id))
	}, btree.Options{NoLocks: true})
}

func turnOf(e *pending.Entry) turn { return turn{e.Time, e.Turn, e.ID} }

func (l *lane) ownedOrder() *turnOrder {
	if l.owned == nil {
		l.owned = newTurnOrder()
		for e := range l.pending.From(message.ID{}) {
			if e.Owner != 0 {
				l.owned.Load(turnOf(e))
			}
		}
	}
	return l.owned
}

func (l *lane) releasedCount() int {
	if l.released == nil {
		return 0
	}
	return l.released.Len()
}

// put adds or replaces a pending entry, at the back of the line unless its queue keeps places.
func (l *lane) put(e *pending.Entry) {
	l.turns++
	e.Turn = l.turns
	if q := l.group.queue; q != nil && q.Kind == QueueClassic && e.Owner == 0 && e.Time < doomedAt {
		e.Turn = uint64(e.At.Offset)
	}
	if last := l.pending.Last(); last == nil || last.ID.Less(e.ID) {
		l.pending.Put(e)
	} else if old := l.pending.Get(e.ID); old != nil {
		l.unindex(old)
		l.pending.Replace(e)
	} else {
		l.pending.Put(e)
	}
	l.index(e)
}

// runs yields the pending entries of ids, as neighbours. The set may change in between.
func (l *lane) runs(ids []message.ID) iter.Seq[[]pending.Entry] {
	return func(yield func([]pending.Entry) bool) {
		for len(ids) > 0 {
			run := l.pending.Run(ids)
			if ids = ids[max(1, len(run)):]; len(run) > 0 && !yield(run) {
				return
			}
		}
	}
}

func (l *lane) drop(ids []message.ID) {
	for run := range l.runs(ids) {
		for i := range run {
			l.unindex(&run[i])
		}
		l.pending.Remove(run)
	}
}

// putAll is put for neighbouring messages, from model.At on, that are otherwise like model.
func (l *lane) putAll(messages []deliveredMessage, model pending.Entry) {
	for len(messages) > 0 {
		if last := l.pending.Last(); last != nil && !last.ID.Less(messages[0].id) {
			model.ID, model.Size, model.Key = messages[0].id, messages[0].size, messages[0].key
			l.put(&model)
			model.At, messages = model.Span().End, messages[1:]
			continue
		}
		at, entries := model.At, l.pending.Extend(len(messages), model.Owner)
		for i, m := range messages[:len(entries)] {
			e := &entries[i]
			l.turns++
			e.ID, e.At, e.Size, e.Owner, e.Time, e.Deliveries, e.Turn = m.id, at, m.size, model.Owner, model.Time, model.Deliveries, l.turns
			e.Key, at.Offset, at.Bytes = m.key, at.Offset+1, at.Bytes+int64(m.size)
			l.index(e)
		}
		model.At, messages = at, messages[len(entries):]
	}
}

func (l *lane) index(e *pending.Entry) {
	if l.count(e, 1); e.Key != 0 {
		l.keyOrder().hold(e.Key)
	}
	if e.Owner == 0 {
		if l.released == nil {
			l.released = newTurnOrder()
		}
		l.released.Load(turnOf(e))
	} else if l.owned != nil {
		l.owned.Load(turnOf(e))
	}
}

func (l *lane) unindex(e *pending.Entry) {
	if l.count(e, -1); e.Key != 0 {
		l.order.letGo(e.Key)
	}
	if e.Owner == 0 {
		l.released.Delete(turnOf(e))
	} else if l.owned != nil {
		l.owned.Delete(turnOf(e))
	}
}

func (l *lane) count(e *pending.Entry, change int64) {
	g, bytes := l.group, change*int64(e.Size)
	g.pending.Messages += change
	g.pending.Bytes += bytes
	if l.pendingBytes += bytes; e.Owner != 0 {
		l.owners[e.Owner].pending += int(change)
		g.inFlight += change
	} else if e.Time < doomedAt {
		l.returned = l.returned.Plus(amount{Messages: change, Bytes: bytes})
	}
}

func (l *lane) freeOwner() pending.Owner {
	if len(l.consumers) == len(l.owners)-1 {
		return pending.Owner(len(l.owners))
	}
	l.allOwned += slices.Index(l.owners[1+l.allOwned:], nil)
	return pending.Owner(1 + l.allOwned)
}

// floor is before every message that the group has not been given.
func (l *lane) floor() place {
	if line := l.order.oldest(); line != nil {
		return line.from
	}
	id, _ := l.lastID.Next()
	return place{l.next, id}
}

// unread reports whether the group may yet be given a message. To spare a record
// of each, all that follow a deferred one count as such.
func (l *lane) unread(id message.ID) bool {
	return l.lastID.Less(id) || l.order.deferred().Messages > 0 && !id.Less(l.order.oldest().from.id)
}

// holds reports whether the group has yet to acknowledge a message.
func (l *lane) holds(id message.ID) bool { return l.unread(id) || l.pending.Get(id) != nil }

func (l *lane) ahead() segment.Span {
	return segment.Span{Start: l.next, End: l.partition.log.Span().End}
}

// waiting is the live messages that the group has not been given.
func (l *lane) waiting() amount {
	return l.ahead().Amount().Minus(l.deadAhead).Plus(l.order.deferred())
}

func (l *lane) moveTo(c cursor) {
	dead := func(from, to segment.Mark) amount {
		span := segment.Span{Start: from, End: to}
		return span.Amount().Minus(l.partition.log.LiveIn(span))
	}
	if c.next.Offset < l.next.Offset {
		l.deadAhead = l.deadAhead.Plus(dead(c.next, l.next))
	} else if l.deadAhead.Messages > 0 {
		l.deadAhead = l.deadAhead.Minus(dead(l.next, c.next))
	}
	l.cursor = c
	if l.partition.lastID.Less(c.lastID) {
		l.partition.lanesAhead = true
	}
}

func (st *state) addLane(g *group, p *partition, at cursor) *lane {
	l := &lane{group: g, partition: p, consumers: make(map[string]*consumer), owners: []*consumer{nil}}
	l.next = p.log.Span().End
	l.moveTo(at)
	g.lanes[p.index] = l
	st.chargeLane(l, laneCost+int64(len(g.name)))
	return l
}

func (st *state) addConsumer(l *lane, c *consumer) {
	for len(l.owners) <= int(c.owner) {
		l.owners = append(l.owners, nil)
	}
	l.consumers[c.name], l.owners[c.owner] = c, c
	st.chargeLane(l, consumerCost+int64(len(c.name)))
}

func (st *state) chargeLane(l *lane, size int64) {
	l.footprint += size
	st.charge(l.partition.stream, size)
}

// chargePending brings the accounts up to date after a lane's entries or keys have changed.
func (st *state) chargePending(l *lane) {
	footprint := int64(l.pending.Len())*pendingCost + l.order.footprint()
	st.chargeLane(l, footprint-l.pendingFootprint)
	l.pendingFootprint = footprint
}

// hasLane reports false once the lane, or its stream, has been deleted.
func (st *state) hasLane(l *lane) bool {
	return l.group.lanes[l.partition.index] == l && !l.partition.stream.deleted
}
