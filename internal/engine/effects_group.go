package engine

import (
	"slices"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/engine/pending"
	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/segment"
)

// maxConsumers bounds the consumers of a group on one partition.
const maxConsumers = 1 << 20

func (at *cursor) code(c *coder) {
	at.next.Code(&c.Codec, segment.Mark{})
	at.lastID.Code(&c.Codec, message.ID{})
	codec.Delta(&c.Codec, &at.read, UnknownCount)
}

type laneCreated struct {
	partition *partition
	group     string
	at        cursor
}

func (*laneCreated) kind() effectKind { return kindLaneCreated }

func (e *laneCreated) code(c *coder) {
	c.partition(&e.partition)
	c.String(&e.group)
	e.at.code(c)
}

func (e *laneCreated) apply(st *state) {
	s := e.partition.stream
	i, found := s.findGroup(e.group)
	if !found {
		s.groups = slices.Insert(s.groups, i, &group{name: e.group, lanes: make([]*lane, len(s.partitions))})
	}
	st.addLane(s.groups[i], e.partition, e.at)
}

type laneMoved struct {
	lane *lane
	to   cursor
}

func (*laneMoved) kind() effectKind { return kindLaneMoved }

func (e *laneMoved) code(c *coder) {
	c.lane(&e.lane)
	e.to.code(c)
}

func (e *laneMoved) apply(*state) { e.lane.moveTo(e.to) }

type laneDestroyed struct{ lane *lane }

func (*laneDestroyed) kind() effectKind { return kindLaneDestroyed }

func (e *laneDestroyed) code(c *coder) { c.lane(&e.lane) }

func (e *laneDestroyed) apply(st *state) {
	g, s := e.lane.group, e.lane.partition.stream
	st.chargeLane(e.lane, -e.lane.footprint)
	g.lanes[e.lane.partition.index] = nil
	g.pending = g.pending.Minus(amount{Messages: int64(e.lane.pending.Len()), Bytes: e.lane.pendingBytes})
	g.inFlight -= int64(e.lane.pending.Len() - e.lane.releasedCount())
	if !slices.ContainsFunc(g.lanes, func(l *lane) bool { return l != nil }) {
		i, _ := s.findGroup(g.name)
		s.groups = slices.Delete(s.groups, i, i+1)
	}
}

type consumerCreated struct {
	lane *lane
	consumer
}

func (*consumerCreated) kind() effectKind { return kindConsumerCreated }

func (e *consumerCreated) code(c *coder) {
	c.lane(&e.lane)
	e.consumer.code(c, e.lane)
}

func (e *consumerCreated) apply(st *state) {
	created := e.consumer
	st.addConsumer(e.lane, &created)
}

// code stores a consumer. A decoded one has to be new to l.
func (u *consumer) code(c *coder, l *lane) {
	c.String(&u.name)
	number(c, &u.owner)
	c.Bool(&u.transient)
	number(c, &u.seenAt)
	number(c, &u.activeAt)
	if c.Decoding() && c.Err() == nil {
		taken := int(u.owner) < len(l.owners) && l.owners[u.owner] != nil
		c.require(u.owner != 0 && u.owner <= maxConsumers && !taken && l.consumers[u.name] == nil)
	}
}

// consumerDeleted drops the consumer's pending entries with it.
type consumerDeleted struct {
	lane  *lane
	owner pending.Owner
}

func (*consumerDeleted) kind() effectKind { return kindConsumerDeleted }

func (e *consumerDeleted) code(c *coder) {
	c.lane(&e.lane)
	number(c, &e.owner)
	c.knownOwner(e.lane, e.owner)
	c.require(e.owner != 0)
}

func (e *consumerDeleted) apply(st *state) {
	l, gone := e.lane, e.lane.owners[e.owner]
	dropped := pendingDropped{l, l.idsOf(gone)}
	dropped.apply(st)
	delete(l.consumers, gone.name)
	l.owners[e.owner], l.allOwned = nil, min(l.allOwned, int(e.owner)-1)
	st.chargeLane(l, -consumerCost-int64(len(gone.name)))
}

func (l *lane) idsOf(c *consumer) []message.ID {
	ids := make([]message.ID, 0, c.pending)
	if c.pending > 0 {
		for e := range l.pending.OwnedFrom(c.owner, message.ID{}) {
			if ids = append(ids, e.ID); len(ids) == c.pending {
				break
			}
		}
	}
	return ids
}

// delivered gives a consumer messages for the first time, and moves the cursor.
type delivered struct {
	lane  *lane
	owner pending.Owner
	time  message.Millis
	// runs is the messages that become pending: none, if they need no acknowledgement.
	runs     []deliveredRun
	messages []deliveredMessage
	// keyed means that some of the messages have keys to keep in order.
	keyed bool
	to    cursor
}

// deliveredRun says where the next count messages are.
type deliveredRun struct {
	start segment.Mark
	count uint32
}

type deliveredMessage struct {
	id   message.ID
	size uint32
	key  pending.Key
}

func (*delivered) kind() effectKind { return kindDelivered }

func (e *delivered) code(c *coder) {
	c.lane(&e.lane)
	number(c, &e.owner)
	c.knownOwner(e.lane, e.owner)
	number(c, &e.time)
	e.to.code(c)
	total := 0
	for i := range codec.Slice(&c.Codec, &e.runs) {
		e.runs[i].start.Code(&c.Codec, segment.Mark{})
		number(c, &e.runs[i].count)
		total += int(e.runs[i].count)
	}
	c.Bool(&e.keyed)
	var previous message.ID
	for i := range codec.Slice(&c.Codec, &e.messages) {
		m := &e.messages[i]
		m.id.Code(&c.Codec, previous)
		if number(c, &m.size); e.keyed {
			m.key.Code(&c.Codec)
		}
		previous = m.id
	}
	c.require(e.owner != 0 && total == len(e.messages))
}

func (e *delivered) apply(st *state) {
	l := e.lane
	defer st.chargePending(l)
	messages := e.messages
	for _, run := range e.runs {
		l.putAll(messages[:run.count], pending.Entry{At: run.start, Owner: e.owner, Time: e.time, Deliveries: 1})
		messages = messages[run.count:]
	}
	l.moveTo(e.to)
	owner := l.owners[e.owner]
	if owner.seenAt = e.time; len(e.messages) > 0 {
		owner.activeAt = e.time
	}
}

// pendingSet adds or replaces pending entries: a claim, a release or a repeat.
type pendingSet struct {
	lane    *lane
	entries []pending.Entry
	// activeAt, if set, is when their owner last got something new.
	activeAt message.Millis
}

func (*pendingSet) kind() effectKind { return kindPendingSet }

func (e *pendingSet) code(c *coder) {
	c.lane(&e.lane)
	number(c, &e.activeAt)
	previous := new(pending.Entry)
	for i := range codec.Slice(&c.Codec, &e.entries) {
		e.entries[i].Code(&c.Codec, previous)
		previous = &e.entries[i]
		c.knownOwner(e.lane, previous.Owner)
	}
}

func (e *pendingSet) apply(st *state) {
	l := e.lane
	defer st.chargePending(l)
	for _, entry := range e.entries {
		l.put(&entry)
		if owner := l.owners[entry.Owner]; owner != nil && e.activeAt != 0 {
			owner.seenAt, owner.activeAt = e.activeAt, e.activeAt
		}
	}
}

type pendingDropped struct {
	lane *lane
	ids  []message.ID
}

func (*pendingDropped) kind() effectKind { return kindPendingDropped }

func (e *pendingDropped) code(c *coder) {
	c.lane(&e.lane)
	var previous message.ID
	for i := range codec.Slice(&c.Codec, &e.ids) {
		e.ids[i].Code(&c.Codec, previous)
		previous = e.ids[i]
	}
}

func (e *pendingDropped) apply(st *state) {
	defer st.chargePending(e.lane)
	e.lane.drop(e.ids)
}
