package engine

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/engine/pending"
	"github.com/sluice/sluice/internal/message"
)

// failure is how a message's last attempt ended. The numbers are stored.
type failure uint8

const (
	failedNacked failure = iota
	failedAckWait
	failedRejected
	failedAbandoned // its consumer left, or another claimed it
	failedExpired
	failedOverLength
	failureKinds
)

func (f failure) String() string {
	return [...]string{"nack", "ack-wait", "rejected", "abandoned", "expired", "max-length"}[f]
}

// doomedAt, plus a failure, is the Time of a released entry that waits to become
// a dead letter. It thus never falls due, and sorts after all that will.
const doomedAt = message.Millis(math.MaxInt64 - 255)

// The headers that a dead letter gains, in this order, and the two that a redriven message does.
const (
	headerStream    = "dead-stream"
	headerPartition = "dead-partition"
	headerGroup     = "dead-group"
	headerID        = "dead-id"
	headerAttempts  = "dead-attempts"
	headerReason    = "dead-reason"
	headerError     = "dead-error"
	headerAddressee = "redriven-for"
	// headerOffset tells a redriven message from a copy of one that a consumer has forwarded.
	headerOffset = "redriven-offset"
)

// doom takes an entry out of circulation, and has it buried after the operation.
func (tx *Tx) doom(l *lane, e pending.Entry, cause failure, detail string) {
	const maxDetail = 1 << 10
	if tx.mode == rehearsing {
		return
	}
	e.Owner, e.Time = 0, doomedAt+message.Millis(cause)
	tx.setPending(l, []pending.Entry{e}, 0)
	tx.handsFreed(l)
	if detail != "" {
		l.lastError, l.lastErrorOf = strings.Clone(detail[:min(len(detail), maxDetail)]), e.ID
	}
	if !l.burying {
		l.burying, tx.burying = true, append(tx.burying, l)
	}
}

// bury moves doomed entries to the dead letters. Those that find no room stay
// pending, and are tried again. Its only errors are retries.
func (tx *Tx) bury(l *lane) error {
	const perRound, retryAfter, logEvery = 1024, 100, 60_000
	from, moved := turn{time: doomedAt}, false
	for range perRound {
		e := l.doomedFrom(from)
		if e == nil || !tx.engine.state.hasLane(l) {
			return nil
		}
		from = turn{time: e.Time, turn: e.Turn + 1}
		err := tx.buryOne(l, *e)
		if moved = moved || err == nil; err == nil {
			l.group.buryErr = nil
			continue
		} else if IsRetry(err) {
			return err
		}
		if e, g := tx.engine, l.group; tx.now >= g.buryLoggedAt+logEvery {
			g.buryLoggedAt = tx.now
			e.options.Logger.Warn("dead letters cannot be moved, and wait", "stream", l.partition.stream.key.Name, "group", g.name, "error", err)
		}
		l.group.buryErr = err
		tx.scheduleTending(l, tx.now+retryAfter)
		// These two are faults of the one letter, and need not hold up the next.
		if !errors.Is(err, ErrTooLarge) && !errors.Is(err, disk.ErrDamaged) {
			return nil
		}
	}
	if moved {
		return errAgain
	}
	return nil
}

func (l *lane) doomedFrom(from turn) (e *pending.Entry) {
	if l.releasedCount() > 0 {
		l.released.Ascend(from, func(t turn) bool {
			e = l.pending.Get(t.id)
			return false
		})
	}
	return e
}

func (tx *Tx) buryOne(l *lane, e pending.Entry) error {
	tx.begin()
	p, s, g := l.partition, l.partition.stream, l.group
	// Or else the search for the letter's target could find it expired, and delete it halfway.
	if expired(s.expiresAt, tx.now) {
		tx.deleteStream(s, RemovedExpired)
		return nil
	}
	if !p.log.IsLive(e.At.Offset) {
		tx.dropPending(l, []message.ID{e.ID})
		return nil
	}
	m, _, err := p.log.Get(&tx.loader, e.At)
	if err != nil {
		return err
	}
	if p.addressed.addressee(m.Offset, m.Payload) != nil {
		m.Payload, _ = m.Payload.CutAt(headerAddressee)
	}
	cause := min(failure(e.Time-doomedAt), failureKinds-1)
	target := Key{Namespace: s.key.Namespace, Name: g.options.deadLetter(s.key.Name)}
	// With no consumer in the way, a circle of queues would pass a message round for ever.
	if g.queue != nil && (g.queue.buriesItself() || cause >= failedExpired && diedIn(m.Payload, target.Name)) {
		return tx.buryInQueue(l, &e, m.Payload, cause)
	}
	headers := []message.Header{
		header(headerStream, s.key.Name), header(headerPartition, strconv.Itoa(p.index)), header(headerGroup, g.name),
		header(headerID, e.ID.String()), header(headerAttempts, strconv.FormatInt(e.Deliveries, 10)),
		header(headerReason, cause.String()),
	}
	if l.lastErrorOf == e.ID {
		headers = append(headers, header(headerError, l.lastError))
	}
	if to, _, _ := tx.find(target); to == s {
		return fmt.Errorf("%w: dead-letter names the stream itself", ErrOption)
	}
	if _, err := tx.Append(target, m.Payload.With(headers...), &AppendOptions{internal: true}); err != nil {
		return err
	}
	tx.ack(l, []message.ID{e.ID})
	tx.emit(s, &groupCounted{stream: s, group: g, deadLettered: 1})
	return nil
}

func diedIn(letter message.Payload, stream string) bool {
	for fields := letter.Fields(); fields.Len() > 0; {
		if name, value := fields.Next(); string(name) == headerStream && string(value) == stream {
			return true
		}
	}
	return false
}

func header(name, value string) message.Header {
	return message.Header{Name: name, Value: []byte(value)}
}
