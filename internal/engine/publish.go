package engine

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/auth"
	"github.com/sluice/sluice/internal/message"
)

// Publication is a letter on its way to an exchange.
type Publication struct {
	Payload message.Payload
	// Blind is routing keys that the letter does not show.
	Blind [][]byte
	Delay time.Duration
	// Number and Mandatory are the publisher's own.
	Number    uint64
	Mandatory bool
	// Unroutable is set once the letter has been found to have no queue.
	Unroutable bool
}

// Step is one publication or, if Atomic, any number with settlements, of which
// all take effect or none.
type Step struct {
	Publications []Publication
	Settlements  []Settlement
	Atomic       bool
}

// target is a stream that a publication is for.
type target struct {
	*Publication
	stream *stream
	// replaces means that a message leaves the stream as this one comes, so it needs no room.
	replaces bool
}

// Perform takes a step. ErrFull means that some queue has refused a message. ErrMustWait
// means that the engine has kept a copy of the step, and will report on it in an Event.
// Steps keep their order in each stream, and may otherwise pass those that wait.
func (tx *Tx) Perform(ch *Channel, step *Step) error {
	patience := tx.Patience
	tx.Patience = Patience{Forever: true}
	targets, err := tx.targetsOf(ch.session, step)
	if err == nil && len(ch.lines) > 0 && tx.joinLine(ch, step, targets) {
		err = ErrMustWait
	} else if err == nil {
		if err = tx.perform(ch.session, step, targets); err != nil && tx.mayPass(err) {
			err = tx.startLine(ch, step, targets, err)
		}
	}
	clear(targets)
	tx.Patience = patience
	return err
}

// targetsOf is valid until the next call.
func (tx *Tx) targetsOf(session *Session, step *Step) (targets []target, err error) {
	tx.begin()
	if err := tx.checkCurrent(session.user); err != nil {
		return nil, err
	}
	targets = reusable(tx.scratch.targets)
	var size int64
	for i := range step.Publications {
		p := &step.Publications[i]
		letter := p.Payload.Letter("")
		if err := tx.CheckPublish(session, borrowed(letter.Exchange)); err != nil {
			return nil, err
		}
		streams := tx.route(session.Namespace, &letter, true, p.Blind)
		for _, s := range streams {
			if err := s.checkWriter(session.user); err != nil {
				return nil, err
			}
			targets = append(targets, target{Publication: p, stream: s})
		}
		p.Unroutable, size = len(streams) == 0, size+int64(len(streams)*len(p.Payload))
		if len(targets) > 1 {
			if err := tx.engine.CheckBatchSize(len(targets), size); err != nil {
				return nil, fmt.Errorf("counting a copy for each queue: %w", err)
			}
		}
	}
	tx.scratch.targets = targets
	return targets, nil
}

// CheckPublish fails unless an exchange takes messages from the session.
func (tx *Tx) CheckPublish(session *Session, exchange string) error {
	if exchange == "" {
		return nil
	}
	if err := session.user.Check(auth.Write, session.Namespace, exchange); err != nil {
		return err
	}
	info, err := tx.Exchange(Key{Namespace: session.Namespace, Name: exchange})
	if info.Internal {
		return ErrInternalExchange
	}
	return err
}

func (tx *Tx) perform(session *Session, step *Step, targets []target) error {
	accepting, refusal := tx.withinLengths(targets)
	if refusal != nil && (step.Atomic || !errors.Is(refusal, ErrFull)) {
		return refusal
	}
	if err := tx.appendToAll(targets[:accepting], step.Settlements, false); err != nil {
		return err
	}
	for _, t := range targets[accepting:] {
		if t.stream.flow.rejected++; t.stream.queue.Overflow == RefuseAndDeadLetter {
			// The publisher hears of the refusal, so nothing is lost if this fails too.
			_, _ = tx.deadLetter(t.stream.queue, t.Payload, message.DiedOverLength)
		}
	}
	for i := range step.Publications {
		if p := &step.Publications[i]; p.Unroutable {
			tx.countUnroutable(session.Namespace, p.Payload.Letter("").Exchange)
		}
	}
	return refusal
}

// withinLengths moves to the front, and counts, the targets that do not refuse for their
// maximum length. With a step of several publications, that order is not to be used.
func (tx *Tx) withinLengths(targets []target) (accepting int, refusal error) {
	var adding map[*queue]amount
	for i, t := range targets {
		var err error
		if q := t.stream.queue; q != nil && q.refusesNew() {
			total := adding[q].Plus(sized(len(t.Payload.Body())))
			if err = tx.needLength(q, total); errors.Is(err, ErrFull) {
				// Earlier messages of this transaction may have subscribers waiting.
				if err = tx.dispatch(q); err == nil {
					err = tx.needLength(q, total)
				}
			}
			if len(targets) > 1 {
				if adding == nil {
					adding = make(map[*queue]amount)
				}
				adding[q] = total
			}
		}
		if err != nil && !errors.Is(err, ErrFull) {
			return 0, err
		}
		if refusal = cmp.Or(refusal, err); err == nil {
			targets[accepting], targets[i] = t, targets[accepting]
			accepting++
		}
	}
	return accepting, refusal
}

// appendToAll finds room in every target, or in none.
func (tx *Tx) appendToAll(targets []target, settlements []Settlement, internal bool) error {
	if len(targets) == 1 && len(settlements) == 0 {
		return tx.appendTo(targets[0], internal)
	}
	return tx.AllOrNone(func(note func(error)) {
		for _, s := range settlements {
			tx.Settle(s)
		}
		for _, t := range targets {
			note(tx.appendTo(t, internal))
		}
	})
}

func (tx *Tx) appendTo(t target, internal bool) error {
	s := t.stream
	tx.begin()
	tx.depends = max(tx.depends, s.syncedAt)
	err := tx.appendFound(s.key, s, nil, t.Payload, &AppendOptions{Delay: t.Delay, internal: internal, routed: true, replaces: t.replaces}, new(Appended))
	if q := s.queue; err == nil && q != nil && !q.expiring {
		if _, expires := t.Payload.Expiration(); expires {
			record := q.queueRecord
			record.expiring = true
			tx.emitAddition(s, &queueSet{s, record})
			tx.signalQueue(q)
		}
	}
	return err
}
