package engine

import (
	"cmp"
	"iter"
	"slices"

	"github.com/tidwall/btree"

	"github.com/sluice/sluice/internal/engine/pending"
	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/segment"
)

// group has a lane on each partition where it was created, and nil elsewhere.
type group struct {
	name  string
	lanes []*lane
}

// lane is a group's position in one partition, and what it has not acknowledged there.
type lane struct {
	group     *group
	partition *partition
	cursor
	pending pending.Set
	turns   uint64
	// released orders the pending entries that have no owner.
	released *turnOrder
	// owned orders the others. It costs time on every delivery, so it is only
	// built once somebody asks.
	owned *turnOrder

	consumers map[string]*consumer
	// owners is the consumers by number, with nil for unused ones and for nobody.
	owners    []*consumer
	footprint int64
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
		return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.turn, b.turn)) < 0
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

// put adds or replaces a pending entry, at the back of the line.
func (l *lane) put(e *pending.Entry) {
	l.turns++
	e.Turn = l.turns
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
			if e := &run[i]; e.Owner != 0 && l.owned == nil {
				l.owners[e.Owner].pending--
			} else {
				l.unindex(e)
			}
		}
		l.pending.Remove(run)
	}
}

// putAll is put for neighbouring messages, from model.At on, that are otherwise like model.
func (l *lane) putAll(messages []deliveredMessage, model pending.Entry) {
	for len(messages) > 0 {
		if last := l.pending.Last(); l.owned != nil || last != nil && !last.ID.Less(messages[0].id) {
			model.ID, model.Size = messages[0].id, messages[0].size
			l.put(&model)
			model.At, messages = model.Span().End, messages[1:]
			continue
		}
		at, entries := model.At, l.pending.Extend(len(messages), model.Owner)
		for i, m := range messages[:len(entries)] {
			e := &entries[i]
			l.turns++
			e.ID, e.At, e.Size, e.Owner, e.Time, e.Deliveries, e.Turn = m.id, at, m.size, model.Owner, model.Time, model.Deliveries, l.turns
			at.Offset, at.Bytes = at.Offset+1, at.Bytes+int64(m.size)
		}
		l.owners[model.Owner].pending += len(entries)
		model.At, messages = at, messages[len(entries):]
	}
}

func (l *lane) index(e *pending.Entry) {
	if e.Owner == 0 {
		if l.released == nil {
			l.released = newTurnOrder()
		}
		l.released.Load(turnOf(e))
		return
	}
	l.owners[e.Owner].pending++
	if l.owned != nil {
		l.owned.Load(turnOf(e))
	}
}

func (l *lane) unindex(e *pending.Entry) {
	if e.Owner == 0 {
		l.released.Delete(turnOf(e))
		return
	}
	l.owners[e.Owner].pending--
	if l.owned != nil {
		l.owned.Delete(turnOf(e))
	}
}

func (l *lane) freeOwner() pending.Owner {
	if len(l.consumers) == len(l.owners)-1 {
		return pending.Owner(len(l.owners))
	}
	return pending.Owner(1 + slices.Index(l.owners[1:], nil))
}

// holds reports whether the group has yet to acknowledge a message.
func (l *lane) holds(id message.ID) bool {
	return l.lastID.Less(id) || l.pending.Get(id) != nil
}

// waiting is the live messages that the group has not been given.
func (l *lane) waiting() segment.Amount {
	log := &l.partition.log
	return log.LiveIn(segment.Span{Start: l.next, End: log.Span().End})
}

func (l *lane) moveTo(c cursor) {
	l.cursor = c
	if l.partition.lastID.Less(c.lastID) {
		l.partition.lanesAhead = true
	}
}

func (st *state) addLane(g *group, p *partition, at cursor) *lane {
	l := &lane{group: g, partition: p, consumers: make(map[string]*consumer), owners: []*consumer{nil}}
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

// chargePending accounts for the change since a lane had that many entries.
func (st *state) chargePending(l *lane, before int) {
	st.chargeLane(l, int64(l.pending.Len()-before)*pendingCost)
}
