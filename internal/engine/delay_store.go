package engine

import (
	"cmp"

	"github.com/tidwall/btree"

	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/segment"
)

// delays is a stream's delayed messages. New ones are sorted in a buffer, which
// now and then becomes a run: a hidden log in the order that its messages fall
// due. Runs go to segments like any partition, and are merged as they are read.
// A stream with no delayed messages has a nil one.
type delays struct {
	buffer *btree.BTreeG[delayedMessage]
	runs   btree.Map[uint64, *delayRun]
	byHead *btree.BTreeG[*delayRun]
	// lastNumber is shared by messages and runs.
	lastNumber uint64
	total      amount
	// buffered is what the buffer costs in the budget.
	buffered int64
}

type delayedMessage struct {
	// id is when it falls due, and its number.
	id message.ID
	// partition is one more than the partition that was named, or 0. A run keeps it in place of the time.
	partition int
	payload   message.Payload
}

type delayRun struct {
	partition
	id   uint64
	last message.ID
	// head is no later than the first message. It is not stored.
	head message.ID
}

const bufferedCost, runCost = 96, 512

func (m *delayedMessage) cost() int64 { return bufferedCost + int64(len(m.payload)) }

func (d *delays) amount() amount {
	if d == nil {
		return amount{}
	}
	return d.total
}

func (d *delays) nextNumber() uint64 {
	if d == nil {
		return 1
	}
	return d.lastNumber + 1
}

// allRuns is in a fixed order.
func (d *delays) allRuns() []*delayRun {
	if d == nil {
		return nil
	}
	return d.runs.Values()
}

func (st *state) delaysOf(s *stream) *delays {
	if s.delays == nil {
		options := btree.Options{NoLocks: true}
		s.delays = &delays{
			buffer: btree.NewBTreeGOptions(func(a, b delayedMessage) bool { return a.id.Less(b.id) }, options),
			byHead: btree.NewBTreeGOptions(func(a, b *delayRun) bool { return cmp.Or(a.head.Compare(b.head), cmp.Compare(a.id, b.id)) < 0 }, options),
		}
		st.delaying[s] = struct{}{}
	}
	return s.delays
}

func (st *state) chargeBuffer(s *stream, cost int64) {
	s.delays.buffered += cost
	st.buffered += cost
	st.charge(s, cost)
}

func (st *state) runOf(s *stream, id uint64) *delayRun {
	d := st.delaysOf(s)
	run, ok := d.runs.Get(id)
	if !ok {
		run = &delayRun{id: id, partition: partition{stream: s}}
		run.log.BlockSize = min(runBlockSize, st.blockSize)
		d.runs.Set(id, run)
		d.byHead.Set(run)
		d.lastNumber = max(d.lastNumber, id)
		st.charge(s, runCost)
	}
	return run
}

// dropDelays forgets a stream's delayed messages, and counts them.
func (st *state) dropDelays(s *stream) int64 {
	d := s.delays
	if d == nil {
		return 0
	}
	for _, run := range d.allRuns() {
		st.discard(&run.partition, run.log.Span())
		st.chargeLog(&run.partition)
		st.charge(s, -runCost)
	}
	st.chargeBuffer(s, -d.buffered)
	delete(st.delaying, s)
	s.delays = nil
	return d.total.Messages
}

func (d *delays) snapshot() *delays {
	if d == nil {
		return nil
	}
	frozen := &delays{buffer: d.buffer.Copy(), lastNumber: d.lastNumber}
	for _, run := range d.allRuns() {
		frozen.runs.Set(run.id, &delayRun{id: run.id, last: run.last, partition: partition{log: run.log.Snapshot()}})
	}
	return frozen
}

func (m *delayedMessage) code(c *coder) {
	m.id.Code(&c.Codec, message.ID{})
	number(c, &m.partition)
	if c.Bytes((*[]byte)(&m.payload)); c.Decoding() {
		m.payload = append(message.Payload(nil), m.payload...)
	}
}

// delays encodes a stream's, or decodes them into the state.
func (c *coder) delays(s *stream) {
	present := s.delays != nil
	if c.Bool(&present); !present {
		return
	}
	if !c.Decoding() {
		number(c, &s.delays.lastNumber)
		c.Count(s.delays.buffer.Len())
		for _, m := range s.delays.buffer.Items() {
			m.code(c)
		}
		c.Count(s.delays.runs.Len())
		for _, run := range s.delays.allRuns() {
			number(c, &run.id)
			run.code(c)
		}
		return
	}
	d := c.state.delaysOf(s)
	number(c, &d.lastNumber)
	for range c.Count(0) {
		e := delayed{stream: s}
		e.message.code(c)
		e.apply(c.state)
	}
	for range c.Count(0) {
		var id uint64
		number(c, &id)
		run := c.state.runOf(s, id)
		if run.code(c); !c.require(run.log.Live().Messages > 0) {
			return
		}
		d.total = d.total.Plus(run.log.Live())
		c.state.chargeLog(&run.partition)
	}
}

func (run *delayRun) code(c *coder) {
	run.last.Code(&c.Codec, message.ID{})
	run.log.Code(&c.Codec)
}

type delayed struct {
	stream  *stream
	message delayedMessage
}

func (*delayed) kind() effectKind { return kindDelayed }

func (e *delayed) code(c *coder) {
	c.stream(&e.stream)
	e.message.code(c)
}

func (e *delayed) apply(st *state) {
	d := st.delaysOf(e.stream)
	d.buffer.Load(e.message)
	d.lastNumber, d.total = max(d.lastNumber, e.message.id.Seq), d.total.Plus(sized(len(e.message.payload)))
	st.chargeBuffer(e.stream, e.message.cost())
}

// delaysSpilled moves the whole buffer to the end of a run, which may be new.
type delaysSpilled struct {
	stream *stream
	run    uint64
}

func (*delaysSpilled) kind() effectKind { return kindDelaysSpilled }

func (e *delaysSpilled) code(c *coder) {
	c.stream(&e.stream)
	number(c, &e.run)
	c.require(c.Err() == nil && e.stream.delays != nil && e.stream.delays.buffer.Len() > 0)
}

func (e *delaysSpilled) apply(st *state) {
	d, run := e.stream.delays, st.runOf(e.stream, e.run)
	d.buffer.Scan(func(m delayedMessage) bool {
		run.log.Append(m.id, message.Millis(m.partition), m.payload, run.log.BlockSize)
		run.last = m.id
		return true
	})
	d.buffer.Clear()
	st.chargeBuffer(e.stream, -d.buffered)
	st.chargeLog(&run.partition)
}

// delayEnded takes out the first message of a run, or of the buffer if run is 0.
type delayEnded struct {
	stream *stream
	run    uint64
	span   segment.Span
}

func (*delayEnded) kind() effectKind { return kindDelayEnded }

func (e *delayEnded) code(c *coder) {
	c.stream(&e.stream)
	if number(c, &e.run); e.run != 0 {
		e.span.Code(&c.Codec, segment.Mark{})
	}
	c.require(c.Err() == nil && e.stream.delays != nil)
}

func (e *delayEnded) apply(st *state) {
	s, d := e.stream, e.stream.delays
	if run, ok := d.runs.Get(e.run); ok {
		d.total = d.total.Minus(st.discard(&run.partition, e.span))
		if st.chargeLog(&run.partition); run.log.Live().Messages == 0 {
			d.runs.Delete(run.id)
			d.byHead.Delete(run)
			st.charge(s, -runCost)
		}
	} else if m, ok := d.buffer.PopMin(); ok {
		d.total = d.total.Minus(sized(len(m.payload)))
		st.chargeBuffer(s, -m.cost())
	}
	if d.total.Messages == 0 {
		st.dropDelays(s)
	}
}
