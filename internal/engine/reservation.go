package engine

import (
	"math"

	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/segment"
)

// reservation is the offsets and IDs that an async partition may have handed
// out without syncing. After a crash they are skipped, so none is used twice.
// The zero value is no reservation.
type reservation struct {
	end    message.Offset
	lastID message.ID
}

// One reply waits for the disk each time that either of these runs out.
const (
	reservedOffsets = 1 << 22
	reservedMillis  = 5000
)

func (r *reservation) code(c *coder) {
	number(c, &r.end)
	r.lastID.Code(&c.Codec, message.ID{})
}

// reserve covers the next count messages, the last of which will have that ID.
func (tx *Tx) reserve(p *partition, count int, id message.ID) {
	offset := p.log.Span().End.Offset + message.Offset(count-1)
	if offset < p.reserved.end && !p.reserved.lastID.Less(id) {
		return
	}
	r := reservation{offset + reservedOffsets, message.ID{Ms: id.Ms + reservedMillis}}
	if id.Ms > math.MaxUint64-reservedMillis {
		r.lastID = id
	}
	tx.emitSynced(p.stream, &reserved{p, r})
}

// releaseReservation is safe at any time: if it survives, so does all before it.
func (tx *Tx) releaseReservation(p *partition) {
	if p.reserved != (reservation{}) {
		tx.emitSynced(p.stream, &reserved{partition: p})
	}
}

type reserved struct {
	partition *partition
	reservation
}

func (*reserved) kind() effectKind { return kindReserved }

func (e *reserved) code(c *coder) {
	c.partition(&e.partition)
	e.reservation.code(c)
}

func (e *reserved) apply(*state) { e.partition.reserved = e.reservation }

type reservationSkipped struct{ partition *partition }

func (*reservationSkipped) kind() effectKind { return kindReservationSkipped }

func (e *reservationSkipped) code(c *coder) { c.partition(&e.partition) }

func (e *reservationSkipped) apply(st *state) {
	p := e.partition
	end := p.log.Span().End
	p.log.SkipTo(p.reserved.end)
	for l := range p.lanes {
		l.deadAhead = l.deadAhead.Plus(segment.Span{Start: end, End: p.log.Span().End}.Amount())
	}
	if p.lastID.Less(p.reserved.lastID) {
		p.lastID = p.reserved.lastID
	}
	p.reserved = reservation{}
	st.chargeLog(p)
}
