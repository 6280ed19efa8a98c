package engine

import (
	"strings"

	"github.com/sluice/sluice/internal/engine/deque"
	"github.com/sluice/sluice/internal/message"
)

// dedup is the IDs that a stream's producers have used within its dedup-window.
type dedup struct {
	// records is oldest first.
	records deque.Deque[dedupRecord]
	// forgotten counts the records that came before those, and byID numbers them all.
	forgotten int
	byID      map[string]int
}

type dedupRecord struct {
	id    string
	at    message.Millis
	first Appended
}

func dedupCost(id string) int64 { return 192 + int64(len(id)) }

// duplicateOf returns what became of the earlier message with that ID, and counts the repeat.
func (tx *Tx) duplicateOf(s *stream, id string) (first Appended, found bool) {
	if s == nil {
		return first, false
	}
	d := &s.dedup
	i, found := d.byID[id]
	if !found || d.records.At(i-d.forgotten).at+millis(s.options.DedupWindow) < tx.now {
		return first, false
	}
	tx.emit(s, &counted{stream: s, duplicates: 1})
	first = d.records.At(i - d.forgotten).first
	first.Duplicate = true
	return first, true
}

func (tx *Tx) recordDedup(s *stream, id string, first *Appended) {
	if id != "" {
		tx.emitAddition(s, &dedupRecorded{s, dedupRecord{strings.Clone(id), tx.now, *first}})
		tx.scheduleUpkeep(s, tx.now+millis(s.options.DedupWindow)+1)
	}
}

// expireDedup forgets old IDs, and says when to look again, or 0.
func (tx *Tx) expireDedup(s *stream) message.Millis {
	const perRound, step = 16 << 10, 250
	records, window, count := &s.dedup.records, millis(s.options.DedupWindow), 0
	for count < min(records.Len(), perRound) && records.At(count).at+window < tx.now {
		count++
	}
	if count > 0 {
		tx.emit(s, &dedupExpired{s, count})
	}
	switch {
	case records.Len() == 0:
		return 0
	case count == perRound:
		return tx.now + 1
	}
	return max(records.At(0).at+window+1, tx.now+step)
}

func (r *dedupRecord) code(c *coder) {
	c.String(&r.id)
	number(c, &r.at)
	number(c, &r.first.Partition)
	number(c, &r.first.Offset)
	r.first.ID.Code(&c.Codec, message.ID{Ms: uint64(r.at)})
	c.Bool(&r.first.Delayed)
}

func (c *coder) dedup(s *stream) {
	next := dedupRecorded{stream: s}
	for i := range c.Count(s.dedup.records.Len()) {
		if !c.Decoding() {
			next.record = s.dedup.records.At(i)
		}
		if next.record.code(c); c.Decoding() {
			next.apply(c.state)
		}
		c.breathe()
	}
}

type dedupRecorded struct {
	stream *stream
	record dedupRecord
}

func (*dedupRecorded) kind() effectKind { return kindDedupRecorded }

func (e *dedupRecorded) code(c *coder) {
	c.stream(&e.stream)
	e.record.code(c)
}

func (e *dedupRecorded) apply(st *state) {
	d := &e.stream.dedup
	if d.byID == nil {
		d.byID = make(map[string]int)
	}
	d.byID[e.record.id] = d.forgotten + d.records.Len()
	d.records.Splice(d.records.Len(), 0, []dedupRecord{e.record})
	st.charge(e.stream, dedupCost(e.record.id))
}

type dedupExpired struct {
	stream *stream
	count  int
}

func (*dedupExpired) kind() effectKind { return kindDedupExpired }

func (e *dedupExpired) code(c *coder) {
	c.stream(&e.stream)
	number(c, &e.count)
	c.require(c.Err() == nil && e.count >= 0 && e.count <= e.stream.dedup.records.Len())
}

func (e *dedupExpired) apply(st *state) {
	d := &e.stream.dedup
	for i := range e.count {
		r := d.records.At(i)
		if d.byID[r.id] == d.forgotten { // or else it has been used again since
			delete(d.byID, r.id)
		}
		d.forgotten++
		st.charge(e.stream, -dedupCost(r.id))
	}
	if d.records.Splice(0, e.count, nil); d.records.Len() == 0 {
		*d = dedup{}
	}
}
