package engine

import (
	"strings"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/message"
)

// dedup is the IDs that a stream's producers have used within its dedup-window.
type dedup struct {
	// records is oldest first. Snapshots share it: never edit it in place.
	records []dedupRecord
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
	if !found || d.records[i-d.forgotten].at+millis(s.options.DedupWindow) < tx.now {
		return first, false
	}
	tx.emit(s, &counted{stream: s, duplicates: 1})
	first = d.records[i-d.forgotten].first
	first.Duplicate = true
	return first, true
}

func (tx *Tx) recordDedup(s *stream, id string, first Appended) {
	if id != "" {
		tx.emitAddition(s, &dedupRecorded{s, dedupRecord{strings.Clone(id), tx.now, first}})
		tx.scheduleUpkeep(s, tx.now+millis(s.options.DedupWindow)+1)
	}
}

// expireDedup forgets old IDs, and says when to look again, or 0.
func (tx *Tx) expireDedup(s *stream) message.Millis {
	const perRound, step = 16 << 10, 250
	records, window, count := s.dedup.records, millis(s.options.DedupWindow), 0
	for count < min(len(records), perRound) && records[count].at+window < tx.now {
		count++
	}
	if count > 0 {
		tx.emit(s, &dedupExpired{s, count})
	}
	switch count {
	case len(records):
		return 0
	case perRound:
		return tx.now + 1
	}
	return max(records[count].at+window+1, tx.now+step)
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
	records := s.dedup.records
	for i := range codec.Slice(&c.Codec, &records) {
		c.breathe()
		if records[i].code(c); c.Decoding() {
			(&dedupRecorded{s, records[i]}).apply(c.state)
		}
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
	d.byID[e.record.id], d.records = d.forgotten+len(d.records), append(d.records, e.record)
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
	c.require(c.Err() == nil && e.count >= 0 && e.count <= len(e.stream.dedup.records))
}

func (e *dedupExpired) apply(st *state) {
	d := &e.stream.dedup
	for _, r := range d.records[:e.count] {
		if d.byID[r.id] == d.forgotten { // or else it has been used again since
			delete(d.byID, r.id)
		}
		d.forgotten++
		st.charge(e.stream, -dedupCost(r.id))
	}
	if d.records = d.records[e.count:]; len(d.records) == 0 {
		*d = dedup{}
	}
}
