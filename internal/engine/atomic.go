package engine

import (
	"cmp"
	"fmt"

	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/segment"
	"github.com/sluice/sluice/internal/units"
)

// plan adds up what a rehearsal would have needed.
type plan struct {
	// entries counts changes to pending entries.
	entries      int64
	memory, disk int64
	share        share
	// refusal fails the whole step.
	refusal error
	// rooms is in the order of first use, and byStream has the same.
	rooms    []*roomPlan
	byStream map[*stream]*roomPlan
	created  map[Key]struct{}
	acked    map[laneID]struct{}
}

// roomPlan is what an atomic step does to the backlog of a bounded stream.
type roomPlan struct {
	stream *stream
	adding amount
	// freed is by group. A list has the nil group.
	freed map[*group]amount
	// popped counts the elements taken from each end of a list, until the step has
	// stirred it in some other way.
	popped  [2]int
	stirred bool
	// void means that the step deletes the stream.
	void bool
	// dropping means that the additions do not fit and the policy is drop-new.
	dropping bool
}

type laneID struct {
	lane *lane
	id   message.ID
}

func (p *plan) room(s *stream) *roomPlan {
	if p.byStream[s] == nil {
		if p.byStream == nil {
			p.byStream = make(map[*stream]*roomPlan)
		}
		p.byStream[s] = &roomPlan{stream: s, freed: make(map[*group]amount)}
		p.rooms = append(p.rooms, p.byStream[s])
	}
	return p.byStream[s]
}

// create reports whether this is the step's first try at making a stream.
func (p *plan) create(key Key) bool {
	if _, repeated := p.created[key]; repeated {
		return false
	}
	if p.created == nil {
		p.created = make(map[Key]struct{})
	}
	p.created[key] = struct{}{}
	return true
}

// Atomically runs operations so that none of them retries, or is refused for
// lack of room, after another has taken effect. Capacity is checked as a whole,
// net of the step's own acknowledgements. A full stream gives ErrMustWait only if
// the transaction's patience is Forever.
//
// rehearse must call the same operations as run, and do nothing else. There they
// change nothing and their results mean nothing; they only show what to load and
// how much room to find. If Atomically returns an error, run was not called.
func (tx *Tx) Atomically(rehearse, run func()) error {
	tx.begin()
	tx.mode, tx.planned = rehearsing, plan{share: shareConsumers}
	defer func() { tx.planned = plan{} }()
	rehearse()
	tx.mode = separate
	if err := tx.admitPlan(); err != nil {
		return err
	}
	// An operation can need a block that the rehearsal could not foresee, because
	// of an earlier one. That rare read is made under the lock.
	tx.mode, tx.loader.Direct = atomically, true
	run()
	tx.mode = separate
	for _, r := range tx.planned.rooms {
		if !r.stream.deleted {
			tx.shed(r.stream)
		}
	}
	return nil
}

// AllOrNone is Atomically for operations that are not to happen if any one of them
// fails. They pass their errors to note.
func (tx *Tx) AllOrNone(operations func(note func(error))) error {
	var failure error
	run := func() {
		operations(func(err error) {
			if tx.Insist(err); tx.mode != rehearsing {
				failure = cmp.Or(failure, err)
			}
		})
	}
	if err := tx.Atomically(run, run); err != nil {
		return err
	}
	return failure
}

// Insist makes an operation's failure in a rehearsal fail the whole step.
func (tx *Tx) Insist(err error) {
	if err != errRehearsed && !IsRetry(err) {
		_ = tx.refuse(err)
	}
}

func (tx *Tx) admitPlan() error {
	p := &tx.planned
	if p.refusal != nil {
		return p.refusal
	}
	const perEntry = 32
	if size := p.disk + p.entries*perEntry; size > maxPlannedRecord {
		return fmt.Errorf("%w: a transaction that changes about %v is over the limit of %v", ErrTooLarge, units.Size(size), units.Size(maxPlannedRecord))
	}
	if tx.loader.Missing() > 0 {
		return segment.ErrCold
	}
	if p.disk > 0 {
		if err := tx.needDisk(p.disk); err != nil {
			return err
		}
	}
	if p.memory > 0 {
		if err := tx.needMemory(p.share, p.memory); err != nil {
			return err
		}
	}
	for _, r := range p.rooms {
		if r.void || r.adding == (amount{}) || r.stream.options.Overflow == DropOldest {
			continue
		}
		var err error
		if r.dropping, err = tx.findRoom(r.stream, roomRequest{adding: r.adding, freed: r.freed, whole: true}); err != nil {
			return err
		}
	}
	return nil
}

// planAck counts acknowledgements towards the room of a rehearsed step.
func (tx *Tx) planAck(l *lane, ids []message.ID) {
	p := &tx.planned
	if p.acked == nil {
		p.acked = make(map[laneID]struct{})
	}
	for _, id := range ids {
		e := l.pending.Get(id)
		if _, repeated := p.acked[laneID{l, id}]; repeated || e == nil {
			continue
		}
		p.acked[laneID{l, id}] = struct{}{}
		if r := tx.rehearsedRoom(l.partition.stream); r != nil {
			r.freed[l.group] = r.freed[l.group].Plus(sized(int(e.Size)))
		}
	}
}

// rehearsedRoom is nil unless this is a rehearsal, and the stream is bounded.
func (tx *Tx) rehearsedRoom(s *stream) *roomPlan {
	if tx.mode != rehearsing || !s.options.bounded() {
		return nil
	}
	return tx.planned.room(s)
}
