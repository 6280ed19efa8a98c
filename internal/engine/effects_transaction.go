package engine

import (
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/segment"
)

type transactor struct {
	name string
	transactorState
	// These are the open transaction's. A stream may be deleted while they refer to it.
	partitions map[partitionRef]struct{}
	commits    map[commitPlace]Commit
	timer      timer
}

type transactorState struct {
	// previous is who current was before a step whose answer it may have missed.
	current, previous Producer
	timeout, usedAt   message.Millis
	phase             phase
}

// phase is that of a transactor's latest transaction. The numbers are stored.
type phase uint8

const (
	phaseNone phase = iota
	phaseOpen
	phaseCommitted
	phaseAborted
)

const transactorCost = 512

type partitionRef struct {
	stream streamID
	index  uint32
}

type commitPlace struct {
	partitionRef
	group string
}

func refTo(p *partition) partitionRef { return partitionRef{p.stream.id, uint32(p.index)} }

func (st *state) partitionAt(ref partitionRef) *partition {
	if s := st.streams[ref.stream]; s != nil && int(ref.index) < len(s.partitions) {
		return s.partitions[ref.index]
	}
	return nil
}

func (r *partitionRef) code(c *coder) {
	number(c, &r.stream)
	number(c, &r.index)
}

func (p *Producer) code(c *coder) {
	number(c, &p.ID)
	number(c, &p.Epoch)
}

// stable is before every message of an open transaction. Only readers that ask for it see further.
func (p *partition) stable() segment.Mark {
	at := p.log.Span().End
	for _, spans := range p.open {
		if spans[0].Start.Offset < at.Offset {
			at = spans[0].Start
		}
	}
	return at
}

// visible is the part of a span that is stable.
func (p *partition) visible(span segment.Span) segment.Span {
	if len(p.open) == 0 {
		return span
	}
	return span.Within(segment.Span{End: p.stable()})
}

func (p *partition) holdOpen(producer int64, span segment.Span) {
	if p.open == nil {
		p.open = make(map[int64][]segment.Span)
	}
	p.open[producer] = segment.AppendSpan(p.open[producer], span)
}

func cloneOpen(open map[int64][]segment.Span) map[int64][]segment.Span {
	cloned := maps.Clone(open)
	for producer, spans := range cloned {
		cloned[producer] = slices.Clone(spans)
	}
	return cloned
}

func (c *coder) openWrites(p *partition) {
	producers := sortedKeys(p.open)
	for i := range codec.Slice(&c.Codec, &producers) {
		number(c, &producers[i])
		spans := p.open[producers[i]]
		for j := range codec.Slice(&c.Codec, &spans) {
			if spans[j].Code(&c.Codec, segment.Mark{}); c.Decoding() {
				p.holdOpen(producers[i], spans[j])
			}
		}
	}
}

// effects would make the transactor again. They are what a checkpoint stores of it.
func (t *transactor) effects() []effect {
	all := []effect{&transactorSet{t.name, t.transactorState}}
	named := &transactor{name: t.name}
	for ref := range t.partitions {
		all = append(all, &partitionEnlisted{named, ref})
	}
	for at, commit := range t.commits {
		all = append(all, &commitHeld{named, at, commit})
	}
	return all
}

func (c *coder) transactor(t **transactor) {
	if !c.Decoding() {
		c.String(&(*t).name)
		return
	}
	var name string
	c.String(&name)
	*t = c.state.transactors[name]
	c.require(*t != nil)
}

type producerIssued struct{ id int64 }

func (*producerIssued) kind() effectKind  { return kindProducerIssued }
func (e *producerIssued) code(c *coder)   { number(c, &e.id) }
func (e *producerIssued) apply(st *state) { st.lastProducer = e.id }

// transactorSet also forgets the partitions and commits of any transaction before.
type transactorSet struct {
	name string
	transactorState
}

func (*transactorSet) kind() effectKind { return kindTransactorSet }

func (e *transactorSet) code(c *coder) {
	c.String(&e.name)
	e.current.code(c)
	e.previous.code(c)
	number(c, &e.timeout)
	number(c, &e.usedAt)
	number(c, &e.phase)
}

func (e *transactorSet) apply(st *state) {
	t := st.transactors[e.name]
	if t == nil {
		t = &transactor{name: e.name}
		st.transactors[e.name] = t
		st.footprint += transactorCost + int64(len(e.name))
	}
	for at := range t.commits {
		if st.heldCommits[at]--; st.heldCommits[at] == 0 {
			delete(st.heldCommits, at)
		}
	}
	t.transactorState, t.partitions, t.commits = e.transactorState, nil, nil
}

type transactorForgotten struct{ transactor *transactor }

func (*transactorForgotten) kind() effectKind { return kindTransactorForgotten }
func (e *transactorForgotten) code(c *coder)  { c.transactor(&e.transactor) }

func (e *transactorForgotten) apply(st *state) {
	delete(st.transactors, e.transactor.name)
	st.footprint -= transactorCost + int64(len(e.transactor.name))
}

type partitionEnlisted struct {
	transactor *transactor
	partition  partitionRef
}

func (*partitionEnlisted) kind() effectKind { return kindPartitionEnlisted }

func (e *partitionEnlisted) code(c *coder) {
	c.transactor(&e.transactor)
	e.partition.code(c)
}

func (e *partitionEnlisted) apply(*state) {
	t := e.transactor
	if t.partitions == nil {
		t.partitions = make(map[partitionRef]struct{})
	}
	t.partitions[e.partition] = struct{}{}
}

type commitHeld struct {
	transactor *transactor
	at         commitPlace
	commit     Commit
}

func (*commitHeld) kind() effectKind { return kindCommitHeld }

func (e *commitHeld) code(c *coder) {
	c.transactor(&e.transactor)
	e.at.code(c)
	c.String(&e.at.group)
	e.commit.code(c)
}

func (e *commitHeld) apply(st *state) {
	t := e.transactor
	if t.commits == nil {
		t.commits = make(map[commitPlace]Commit)
	}
	if _, held := t.commits[e.at]; !held {
		st.heldCommits[e.at]++
	}
	t.commits[e.at] = e.commit
}

// writesClosed makes what is left of a producer's open transaction stable.
type writesClosed struct {
	partition *partition
	producer  int64
}

func (*writesClosed) kind() effectKind { return kindWritesClosed }

func (e *writesClosed) code(c *coder) {
	c.partition(&e.partition)
	number(c, &e.producer)
}

func (e *writesClosed) apply(*state) { delete(e.partition.open, e.producer) }
