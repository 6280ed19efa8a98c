package engine

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/message"
)

// IdempotencyOptions bound what a stream remembers of idempotent appends.
type IdempotencyOptions struct {
	Window time.Duration
	// PerProducer is how many IDs are kept for each producer.
	PerProducer int
}

// IdempotencyInfo describes what a stream remembers of idempotent appends.
type IdempotencyInfo struct {
	IdempotencyOptions
	Producers, Tracked int
	Added, Duplicates  int64
}

type idempotency struct {
	IdempotencyOptions
	producers         map[string]*producer
	tracked           int
	added, duplicates int64
}

type producer struct {
	// order is oldest first. Snapshots share it: never edit it in place.
	order []idempotentRecord
	byID  map[string]message.ID
}

type idempotentRecord struct {
	idempotentID string
	id           message.ID
}

func newIdempotency() idempotency {
	return idempotency{IdempotencyOptions: IdempotencyOptions{100 * time.Second, 100}}
}

// idempotentID adds up the digests of the fields, so that their order does not matter.
func (o *AppendOptions) idempotentID(payload message.Payload) string {
	if o.IdempotentID != "" {
		return o.IdempotentID
	}
	var low, high uint64
	hash, sum := sha256.New(), make([]byte, 0, sha256.Size)
	for fields := payload.Fields(); fields.Len() > 0; hash.Reset() {
		name, value := fields.Next()
		hash.Write(binary.AppendUvarint(sum[:0], uint64(len(name))))
		hash.Write(name)
		hash.Write(value)
		sum = hash.Sum(sum[:0])
		low, high = low+binary.LittleEndian.Uint64(sum), high+binary.LittleEndian.Uint64(sum[8:])
	}
	return string(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(sum[:0], low), high))
}

func (m *idempotency) lookup(producer, idempotentID string) (id message.ID, found bool) {
	if p := m.producers[producer]; p != nil {
		id, found = p.byID[idempotentID]
	}
	return id, found
}

func (tx *Tx) repeatOf(s *stream, producer, idempotentID string) (id message.ID, repeated bool) {
	if s != nil {
		if id, repeated = s.idempotent.lookup(producer, idempotentID); repeated {
			tx.emit(s, &idempotentRepeated{s})
		}
	}
	return id, repeated
}

func (tx *Tx) needIdempotent(producer, idempotentID string) error {
	if err := errors.Join(checkName("producer", producer), checkName("idempotent ID", idempotentID)); err != nil {
		return err
	}
	return tx.needMemory(shareGrowth, producerCost(producer)+idempotentCost+int64(len(idempotentID)))
}

func producerCost(name string) int64 { return 3*idempotentCost + int64(len(name)) }

func (tx *Tx) recordIdempotent(s *stream, producer, idempotentID string, id message.ID) {
	tx.emit(s, &idempotentRecorded{s, producer, idempotentRecord{strings.Clone(idempotentID), id}})
	tx.scheduleUpkeep(s, tx.now+millis(s.idempotent.Window))
}

// RecordIdempotent makes an existing message the answer to an idempotent append.
func (tx *Tx) RecordIdempotent(key Key, producer, idempotentID string, id message.ID) error {
	p, err := tx.openPartition(key)
	if err != nil {
		return err
	}
	if span, err := tx.locate(p, id); err != nil {
		return err
	} else if span.Empty() {
		return ErrNoMessage
	}
	if old, found := p.stream.idempotent.lookup(producer, idempotentID); found {
		if old != id {
			return ErrIdempotencyConflict
		}
		return nil
	}
	if err := tx.needIdempotent(producer, idempotentID); err != nil {
		return err
	}
	tx.recordIdempotent(p.stream, producer, idempotentID, id)
	return nil
}

// ConfigureIdempotency sets the options that are not zero. A change forgets all IDs.
func (tx *Tx) ConfigureIdempotency(key Key, options IdempotencyOptions) error {
	partitions, err := tx.openPartitions(key)
	if err != nil {
		return err
	}
	s := partitions[0].stream
	if options.Window == 0 {
		options.Window = s.idempotent.Window
	}
	if options.PerProducer == 0 {
		options.PerProducer = s.idempotent.PerProducer
	}
	if options != s.idempotent.IdempotencyOptions {
		tx.emitSynced(s, &idempotencyConfigured{s, options})
	}
	return nil
}

// expireIdempotent forgets old IDs, and says when to look again, or 0.
func (tx *Tx) expireIdempotent(s *stream) message.Millis {
	const sweepEvery = 1000
	m := &s.idempotent
	before := uint64(max(0, tx.now-millis(m.Window)))
	for _, p := range m.producers {
		if p.order[0].id.Ms <= before {
			tx.emit(s, &idempotentExpired{s, before})
			break
		}
	}
	if m.tracked == 0 {
		return 0
	}
	return tx.now + max(sweepEvery, millis(m.Window)/100)
}

func (st *state) remember(s *stream, name string, r idempotentRecord) {
	m := &s.idempotent
	p := m.producers[name]
	if p == nil {
		if m.producers == nil {
			m.producers = make(map[string]*producer)
		}
		p = &producer{byID: make(map[string]message.ID)}
		m.producers[strings.Clone(name)] = p
		st.charge(s, producerCost(name))
	}
	p.order, p.byID[r.idempotentID] = append(p.order, r), r.id
	m.tracked++
	st.charge(s, idempotentCost+int64(len(r.idempotentID)))
	st.forgetWhile(s, name, func(p *producer) bool { return len(p.order) > m.PerProducer })
}

// forgetWhile drops a producer's oldest IDs, and the producer with its last.
func (st *state) forgetWhile(s *stream, name string, stale func(*producer) bool) {
	m := &s.idempotent
	p := m.producers[name]
	for ; len(p.order) > 0 && stale(p); p.order = p.order[1:] {
		delete(p.byID, p.order[0].idempotentID)
		m.tracked--
		st.charge(s, -idempotentCost-int64(len(p.order[0].idempotentID)))
	}
	if len(p.order) == 0 {
		delete(m.producers, name)
		st.charge(s, -producerCost(name))
	}
}

func (m idempotency) snapshot() idempotency {
	live := m.producers
	if live != nil {
		m.producers = make(map[string]*producer, len(live))
	}
	for name, p := range live {
		m.producers[name] = &producer{order: p.order}
	}
	return m
}

func (o *IdempotencyOptions) code(c *coder) {
	number(c, &o.Window)
	number(c, &o.PerProducer)
}

func (r *idempotentRecord) code(c *coder) {
	c.String(&r.idempotentID)
	r.id.Code(&c.Codec, message.ID{})
}

func (c *coder) idempotency(s *stream) {
	m := &s.idempotent
	m.code(c)
	number(c, &m.added)
	number(c, &m.duplicates)
	names := sortedKeys(m.producers)
	for i := range codec.Slice(&c.Codec, &names) {
		var order []idempotentRecord
		if c.String(&names[i]); !c.Decoding() {
			order = m.producers[names[i]].order
		}
		for j := range codec.Slice(&c.Codec, &order) {
			if order[j].code(c); c.Decoding() {
				c.state.remember(s, names[i], order[j])
			}
		}
	}
}

type idempotencyConfigured struct {
	stream  *stream
	options IdempotencyOptions
}

func (*idempotencyConfigured) kind() effectKind { return kindIdempotencyConfigured }

func (e *idempotencyConfigured) code(c *coder) {
	c.stream(&e.stream)
	e.options.code(c)
}

func (e *idempotencyConfigured) apply(st *state) {
	e.stream.idempotent.IdempotencyOptions = e.options
	for name := range e.stream.idempotent.producers {
		st.forgetWhile(e.stream, name, func(*producer) bool { return true })
	}
}

type idempotentRecorded struct {
	stream   *stream
	producer string
	record   idempotentRecord
}

func (*idempotentRecorded) kind() effectKind { return kindIdempotentRecorded }

func (e *idempotentRecorded) code(c *coder) {
	c.stream(&e.stream)
	c.String(&e.producer)
	e.record.code(c)
}

func (e *idempotentRecorded) apply(st *state) {
	e.stream.idempotent.added++
	st.remember(e.stream, e.producer, e.record)
}

type idempotentRepeated struct{ stream *stream }

func (*idempotentRepeated) kind() effectKind { return kindIdempotentRepeated }

func (e *idempotentRepeated) code(c *coder) { c.stream(&e.stream) }

func (e *idempotentRepeated) apply(*state) { e.stream.idempotent.duplicates++ }

type idempotentExpired struct {
	stream    *stream
	throughMs uint64
}

func (*idempotentExpired) kind() effectKind { return kindIdempotentExpired }

func (e *idempotentExpired) code(c *coder) {
	c.stream(&e.stream)
	number(c, &e.throughMs)
}

func (e *idempotentExpired) apply(st *state) {
	for name := range e.stream.idempotent.producers {
		st.forgetWhile(e.stream, name, func(p *producer) bool { return p.order[0].id.Ms <= e.throughMs })
	}
}
