package engine

import (
	"fmt"
	"maps"
	"math"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/message"
)

// writer is what a partition remembers of an idempotent producer.
type writer struct {
	epoch  int16
	usedAt message.Millis
	// recent has the newest batch first. A producer has at most five in flight.
	recent [5]sentBatch
}

type sentBatch struct {
	sequence, count int32
	// offset is noOffset if the batch was dropped.
	offset message.Offset
}

const (
	noOffset   = message.Offset(math.MaxUint64)
	writerCost = 192
	writerLife = 24 * 60 * 60 * 1000
)

func (b *sentBatch) code(c *coder) {
	number(c, &b.sequence)
	number(c, &b.count)
	number(c, &b.offset)
}

// checkSequence takes any first batch, since a partition forgets idle producers.
func (p *partition) checkSequence(b *Batch) (first Appended, repeated bool, err error) {
	w := p.writers[b.Producer()]
	if w == nil {
		return first, false, nil
	}
	if b.Epoch() < w.epoch {
		return first, false, fmt.Errorf("%w: epoch %d is older than %d", ErrFenced, b.Epoch(), w.epoch)
	}
	var expected int32
	if b.Epoch() == w.epoch {
		for _, sent := range w.recent {
			if sent.sequence == b.Sequence() && int(sent.count) == b.Count() {
				return Appended{Partition: p.index, Offset: sent.offset, Duplicate: true, Dropped: sent.offset == noOffset}, true, nil
			}
		}
		expected = (w.recent[0].sequence + w.recent[0].count) & math.MaxInt32
	}
	if b.Sequence() != expected {
		err = fmt.Errorf("%w: got %d, expected %d", ErrSequence, b.Sequence(), expected)
	}
	return first, false, err
}

func (st *state) writerOf(p *partition, producer int64) *writer {
	if p.writers[producer] == nil {
		if p.writers == nil {
			p.writers = make(map[int64]*writer)
		}
		p.writers[producer] = new(writer)
		st.charge(p.stream, writerCost)
	}
	return p.writers[producer]
}

func (st *state) noteWriter(p *partition, producer int64, epoch int16, at message.Millis, sent sentBatch) {
	w := st.writerOf(p, producer)
	if w.epoch != epoch {
		*w = writer{epoch: epoch}
	}
	copy(w.recent[1:], w.recent[:])
	w.recent[0], w.usedAt = sent, at
}

// expireWriters forgets idle producers, and says when to look again, or 0.
func (tx *Tx) expireWriters(p *partition) message.Millis {
	const sweepEvery = 60 * 60 * 1000
	if tx.now < p.sweepWritersAt {
		return p.sweepWritersAt
	}
	for _, w := range p.writers {
		if w.usedAt+writerLife <= tx.now {
			tx.emit(p.stream, &writersExpired{p, tx.now - writerLife})
			break
		}
	}
	if len(p.writers) == 0 {
		return 0
	}
	p.sweepWritersAt = tx.now + sweepEvery
	return p.sweepWritersAt
}

func cloneWriters(writers map[int64]*writer) map[int64]*writer {
	cloned := maps.Clone(writers)
	for producer, w := range cloned {
		cloned[producer] = new(*w)
	}
	return cloned
}

func (c *coder) writers(p *partition) {
	producers := sortedKeys(p.writers)
	for i := range codec.Slice(&c.Codec, &producers) {
		number(c, &producers[i])
		w := p.writers[producers[i]]
		if c.Decoding() {
			w = c.state.writerOf(p, producers[i])
		}
		number(c, &w.epoch)
		number(c, &w.usedAt)
		for j := range w.recent {
			w.recent[j].code(c)
		}
	}
}

type writersExpired struct {
	partition *partition
	through   message.Millis
}

func (*writersExpired) kind() effectKind { return kindWritersExpired }

func (e *writersExpired) code(c *coder) {
	c.partition(&e.partition)
	number(c, &e.through)
}

func (e *writersExpired) apply(st *state) {
	p := e.partition
	before := len(p.writers)
	maps.DeleteFunc(p.writers, func(_ int64, w *writer) bool { return w.usedAt <= e.through })
	st.charge(p.stream, int64(len(p.writers)-before)*writerCost)
}
