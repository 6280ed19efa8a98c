package engine

import (
	"slices"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/segment"
)

type streamCreated struct {
	id    streamID
	key   Key
	holds Type
}

func (*streamCreated) kind() effectKind { return kindStreamCreated }

func (e *streamCreated) code(c *coder) {
	number(c, &e.id)
	c.key(&e.key)
	number(c, &e.holds)
	c.require(e.id > c.state.lastStream && c.state.isFree(e.key) && e.holds <= TypeList)
}

func (e *streamCreated) apply(st *state) {
	s := &stream{id: e.id, key: e.key, options: defaultOptions(e.holds), idempotent: newIdempotency(), epoch: st.epoch}
	st.lastStream = e.id
	st.link(s)
	st.growPartitions(s)
}

type streamConfigured struct {
	stream  *stream
	options StreamOptions
}

func (*streamConfigured) kind() effectKind { return kindStreamConfigured }

func (e *streamConfigured) code(c *coder) {
	c.stream(&e.stream)
	streamOptionTable.code(c, &e.options)
	c.require(c.Err() == nil && e.options.Type == e.stream.options.Type)
}

func (e *streamConfigured) apply(st *state) {
	e.stream.options = e.options
	st.growPartitions(e.stream)
}

type streamDeleted struct {
	stream *stream
	reason Removal
}

func (*streamDeleted) kind() effectKind { return kindStreamDeleted }

func (e *streamDeleted) code(c *coder) {
	c.stream(&e.stream)
	e.reason.code(c)
}

func (e *streamDeleted) apply(st *state) {
	for _, p := range e.stream.partitions {
		st.remove(p, p.log.Span(), e.reason)
		st.chargeLog(p)
	}
	st.removed[e.reason] += st.dropDelays(e.stream)
	if e.stream.list != nil {
		st.removed[e.reason] += int64(e.stream.list.Len())
	}
	st.unlink(e.stream)
	st.charge(e.stream, -e.stream.footprint)
	e.stream.deleted = true
}

func (r *Removal) code(c *coder) {
	number(c, r)
	c.require(*r < removalKinds)
}

type streamRenamed struct {
	stream *stream
	to     Key
}

func (*streamRenamed) kind() effectKind { return kindStreamRenamed }

func (e *streamRenamed) code(c *coder) {
	c.stream(&e.stream)
	c.key(&e.to)
	c.require(c.state.isFree(e.to))
}

func (e *streamRenamed) apply(st *state) {
	st.unlink(e.stream)
	e.stream.key = e.to
	st.link(e.stream)
}

type expirySet struct {
	stream *stream
	at     message.Millis
}

func (*expirySet) kind() effectKind { return kindExpirySet }

func (e *expirySet) code(c *coder) {
	c.stream(&e.stream)
	number(c, &e.at)
}

func (e *expirySet) apply(st *state) {
	st.unlink(e.stream)
	e.stream.expiresAt = e.at
	st.link(e.stream)
}

// appended adds messages whose IDs count up from first, within its millisecond.
type appended struct {
	partition *partition
	first     message.ID
	time      message.Millis
	payloads  []message.Payload
}

func (*appended) kind() effectKind { return kindAppended }

func (e *appended) code(c *coder) {
	if c.partition(&e.partition); c.Err() != nil {
		return
	}
	e.first.Code(&c.Codec, e.partition.lastID)
	codec.Delta(&c.Codec, &e.time, e.partition.log.LastTime())
	if n := c.Count(len(e.payloads)); c.Decoding() && c.require(n > 0) {
		e.payloads = slices.Grow(e.payloads[:0], n)[:n]
	}
	for i := range e.payloads {
		c.Bytes((*[]byte)(&e.payloads[i]))
	}
}

func (e *appended) apply(st *state) {
	p, count := e.partition, len(e.payloads)
	if count == 1 {
		p.log.Append(e.first, e.time, e.payloads[0], st.blockSize)
	} else {
		p.log.AppendAll(e.first, e.time, e.payloads, st.blockSize)
	}
	p.lastID = message.ID{Ms: e.first.Ms, Seq: e.first.Seq + uint64(count-1)}
	st.traffic.Added += int64(count)
	if p.added += int64(count); !e.payloads[0].IsRecord() {
		p.times.note(&p.log, e.time)
	} else if count == 1 { // it may be a dead letter, which no batch accounts for
		p.times.note(&p.log, (&message.Stored{Payload: e.payloads[0]}).Record().Time)
	}
	if p.log.HotFootprint() != p.hot {
		st.chargeLog(p)
	}
	if p.lanesAhead {
		p.skipLanesAhead()
	}
}

// skipLanesAhead moves past the last message the cursors whose ID is not before it.
func (p *partition) skipLanesAhead() {
	p.lanesAhead = false
	for l := range p.lanes {
		if !l.lastID.Less(p.lastID) {
			l.moveTo(cursor{p.log.Span().End, l.lastID, l.read})
		}
	}
}

type removed struct {
	partition *partition
	reason    Removal
	spans     []segment.Span
	// deletedID is the greatest ID that was deleted by name, if any.
	deletedID message.ID
}

func (*removed) kind() effectKind { return kindRemoved }

func (e *removed) code(c *coder) {
	if c.partition(&e.partition); c.Err() != nil {
		return
	}
	e.reason.code(c)
	e.deletedID.Code(&c.Codec, message.ID{})
	var base segment.Mark
	for i := range codec.Slice(&c.Codec, &e.spans) {
		e.spans[i].Code(&c.Codec, base)
		base = e.spans[i].End
	}
}

func (e *removed) apply(st *state) {
	p := e.partition
	for _, span := range e.spans {
		st.remove(p, span, e.reason)
	}
	if p.maxDeletedID.Less(e.deletedID) {
		p.maxDeletedID = e.deletedID
	}
	st.chargeLog(p)
}

func (st *state) remove(p *partition, span segment.Span, reason Removal) {
	var unread segment.Span
	var live amount
	for l := range p.lanes {
		if span.End.Offset > l.next.Offset {
			// All the groups that are far behind lose the same.
			if its := span.Within(l.ahead()); its != unread {
				unread, live = its, p.log.LiveIn(its)
			}
			l.deadAhead = l.deadAhead.Plus(live)
		}
	}
	if reason.givesUpOldest() && span.Start.Offset <= p.log.Span().Start.Offset {
		p.start = max(p.start, span.End.Offset)
	}
	gone := st.discard(p, span)
	p.stream.removed[reason] += gone.Messages
	st.removed[reason] += gone.Messages
}

// discard is remove without the counting.
func (st *state) discard(p *partition, span segment.Span) amount {
	leavesRemains := p.log.Cold() || st.diskless && span.Start.Offset > p.log.Span().Start.Offset
	gone := p.log.Remove(span)
	if leavesRemains {
		st.freed += gone.Bytes
	}
	return gone
}

type sequenceSet struct {
	partition *partition
	sequence
}

func (*sequenceSet) kind() effectKind { return kindSequenceSet }

func (e *sequenceSet) code(c *coder) {
	c.partition(&e.partition)
	e.sequence.code(c)
}

func (e *sequenceSet) apply(*state) {
	p := e.partition
	if e.lastID.Less(p.lastID) {
		p.log.Rewind(e.lastID)
		p.lanesAhead = true
	}
	p.sequence = e.sequence
}

func (s *sequence) code(c *coder) {
	s.lastID.Code(&c.Codec, message.ID{})
	s.maxDeletedID.Code(&c.Codec, message.ID{})
	number(c, &s.added)
}
