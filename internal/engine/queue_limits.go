package engine

import (
	"fmt"
	"math"

	"github.com/sluice/sluice/internal/engine/pending"
	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/segment"
)

func (o *QueueOptions) hasMaximum() bool { return o.MaxLength.Set || o.MaxBytes.Set }
func (o *QueueOptions) dropsHead() bool  { return o.hasMaximum() && o.Overflow == DropHead }
func (o *QueueOptions) refusesNew() bool { return o.hasMaximum() && o.Overflow != DropHead }
func (q *queue) expires() bool           { return q.group != nil && (q.TTL.Set || q.expiring) }
func (q *queue) watchesHead() bool       { return q.expires() || q.dropsHead() }

// ready is the messages that wait for a subscriber, for the first time or again. What may yet be aborted is not.
func (l *lane) ready() amount {
	ready := l.waiting().Plus(l.returned)
	if p := l.partition; len(p.open) > 0 {
		return ready.Minus(p.log.LiveIn(l.ahead().Within(segment.Span{Start: p.stable(), End: p.log.Span().End})))
	}
	return ready
}

func (q *queue) ready() (total amount) {
	if q.group == nil {
		return q.stream.contents()
	}
	for _, l := range q.group.lanes {
		total = total.Plus(l.ready())
	}
	return total
}

// returnedIDs lists the pending entries that are to be delivered again.
func (l *lane) returnedIDs() (ids []message.ID) {
	if l.returned.Messages > 0 {
		l.released.Scan(func(t turn) bool {
			if t.time < doomedAt {
				ids = append(ids, t.id)
			}
			return t.time < doomedAt
		})
	}
	return ids
}

// head is the message that a lane would deliver next. Its payload is nil if there is none.
type head struct {
	entry    pending.Entry
	message  message.Stored
	returned bool
}

// head finds none among those that keys have deferred, or after them: taking one out
// of the middle would make the search for a key's next message find it again.
func (tx *Tx) head(l *lane) (h head, err error) {
	p := l.partition
	for l.returned.Messages > 0 {
		tx.begin()
		first, _ := l.released.Min()
		if first.time > tx.now {
			break
		}
		if h.entry, h.returned = *l.pending.Get(first.id), true; p.log.IsLive(h.entry.At.Offset) {
			h.message, _, err = p.log.Get(&tx.loader, h.entry.At)
			return h, err
		}
		tx.dropPending(l, []message.ID{first.id})
	}
	if tx.begin(); l.order.deferred().Messages > 0 || !p.hasLiveFrom(l.next) {
		return head{}, nil
	}
	m, span, err := p.log.Get(&tx.loader, l.next)
	return head{pending.Entry{ID: m.ID, At: span.Start, Size: uint32(span.Amount().Bytes)}, m, false}, err
}

// deadline is when a message has waited too long.
func (q *queue) deadline(m *message.Stored) message.Millis {
	const never = math.MaxInt64 / 2
	life := message.Millis(never)
	if q.TTL.Set {
		life = min(life, message.Millis(q.TTL.N))
	}
	if own, ok := m.Payload.Expiration(); ok {
		life = min(life, own)
	}
	return m.Time + life
}

// unexpiredHead takes out the messages at the head whose time ends by then.
func (tx *Tx) unexpiredHead(l *lane, then message.Millis) (head, error) {
	q := l.group.queue
	for range queueRound {
		if err := tx.countBodies(l); err != nil {
			return head{}, err
		}
		h, err := tx.head(l)
		if err != nil || h.message.Payload == nil || q.deadline(&h.message) > then {
			return h, err
		}
		if err := tx.evict(l, &h, failedExpired); err != nil {
			return head{}, err
		}
	}
	return head{}, errAgain
}

// evict has the head buried. It keeps in step with the burying, or the doomed would fill the memory.
func (tx *Tx) evict(l *lane, h *head, cause failure) error {
	p, e, g := l.partition, h.entry, l.group
	if int64(l.releasedCount())-l.returned.Messages >= max(1, 2*queueRound/int64(len(g.lanes))) {
		if g.buryErr != nil {
			return errStuck
		}
		return errAgain
	}
	if l.tally.subtract(h); !h.returned {
		floor := l.floor()
		tx.emit(p.stream, &laneMoved{l, cursor{e.Span().End, e.ID, p.countRead(&l.cursor, e.ID, e.At.Offset)}})
		if to := p.addressed.addressee(e.At.Offset, h.message.Payload); to != nil && string(to) != l.group.name {
			tx.removeSettledFrom(l, floor)
			return nil
		}
	}
	tx.doom(l, e, cause, "")
	return nil
}

func (tx *Tx) enforceQueueLimits(q *queue) error {
	if q.expires() {
		for _, l := range q.group.lanes {
			h, err := tx.unexpiredHead(l, tx.now)
			if err != nil {
				return err
			}
			if at := q.deadline(&h.message); h.message.Payload != nil && at < doomedAt/2 {
				tx.schedule(&q.timer, at)
			}
		}
	}
	for dropped := 0; q.dropsHead(); dropped++ {
		if dropped == queueRound {
			return errAgain
		}
		if over, err := tx.overLength(q, amount{}); err != nil || !over {
			return err
		}
		if found, err := tx.dropHead(q); err != nil || !found {
			return err
		}
	}
	return nil
}

func (tx *Tx) dropHead(q *queue) (found bool, err error) {
	for i := range q.group.lanes {
		l := q.laneInTurn(i)
		h, err := tx.head(l)
		if err != nil {
			return false, err
		}
		if h.message.Payload != nil {
			q.nextLane = l.partition.index + 1
			return true, tx.evict(l, &h, failedOverLength)
		}
	}
	return false, nil
}

// overLength reports whether a queue would be over its maximum with some more messages and bodies.
func (tx *Tx) overLength(q *queue, adding amount) (bool, error) {
	ready := q.ready().Plus(adding)
	if over := q.MaxLength.exceededBy(ready.Messages); over || !q.MaxBytes.Set {
		return over, nil
	}
	bodies := adding.Bytes
	for _, l := range q.group.lanes {
		if err := tx.countBodies(l); err != nil {
			return false, err
		}
		bodies += l.tally.waiting.bodies + l.tally.returned.bodies
	}
	return q.MaxBytes.exceededBy(bodies), nil
}

// needLength is for a queue that refuses what would take it over its maximum.
func (tx *Tx) needLength(q *queue, adding amount) error {
	over, err := tx.overLength(q, adding.Plus(q.stream.delays.amount()))
	if over {
		return fmt.Errorf("%w: queue %.128q is at its maximum length", ErrFull, q.stream.key.Name)
	}
	return err
}
