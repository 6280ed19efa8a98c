package engine

import (
	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/segment"
)

// References says what removal does about groups that still hold a message.
type References uint8

// The ways to treat a message that some group has not acknowledged.
const (
	KeepReferences   References = iota // remove it; pending entries stay, with no contents
	DeleteReferences                   // remove it and its pending entries
	OnlyAcknowledged                   // leave it
)

// TrimBy says which field of a Trim counts.
type TrimBy uint8

// The ways to trim.
const (
	TrimNothing TrimBy = iota
	TrimToLength
	TrimBelowID
)

// Trim removes the oldest messages.
type Trim struct {
	By     TrimBy
	MaxLen int64
	MinID  message.ID
	// Limit is the most to remove, or 0 for any number.
	Limit      int64
	References References
}

// Trim removes messages from a partition, or from each of a stream's, and counts them.
func (tx *Tx) Trim(key Key, trim Trim) (int64, error) {
	partitions, err := tx.openPartitions(key)
	if err != nil {
		return 0, err
	}
	for _, p := range partitions {
		if _, err := tx.trimSpans(p, &trim, 0); err != nil {
			return 0, err
		}
	}
	var total int64
	for _, p := range partitions {
		n, err := tx.trim(p, &trim)
		if total += n; err != nil {
			return total, err
		}
	}
	return total, nil
}

func (tx *Tx) trim(p *partition, trim *Trim) (int64, error) {
	spans, err := tx.trimSpans(p, trim, 0)
	if err != nil || len(spans) == 0 {
		return 0, err
	}
	if trim.References == DeleteReferences {
		for l := range p.lanes {
			tx.dropPending(l, l.livePendingBefore(spans[len(spans)-1].End))
		}
	}
	return tx.remove(p, RemovedTrimmed, message.ID{}, spans...), nil
}

// trimSpans is what a trim would remove after some more messages are added, as
// far as it exists yet. The result is valid until the next call.
func (tx *Tx) trimSpans(p *partition, trim *Trim, adding int64) (spans []segment.Span, err error) {
	var excess int64
	within := p.log.Span()
	switch trim.By {
	case TrimNothing:
		return nil, nil
	case TrimToLength:
		excess = p.stableWith(amount{Messages: adding}).Messages - trim.MaxLen
	case TrimBelowID:
		excess = p.length()
		if within.End, err = tx.seekID(p, trim.MinID); err != nil {
			return nil, err
		}
	}
	if trim.Limit > 0 {
		excess = min(excess, trim.Limit)
	}
	if excess <= 0 {
		return nil, nil
	}
	spans = tx.scratch.spans[:0]
	take := func(run segment.Span) bool {
		if end := run.Start.Offset + message.Offset(excess); end < run.End.Offset {
			run.End, err = p.log.SeekOffset(&tx.loader, end)
		}
		spans = append(spans, run)
		excess -= int64(run.End.Offset - run.Start.Offset)
		return err == nil && excess > 0
	}
	if trim.References == OnlyAcknowledged {
		p.settled(within, message.ID{}, take)
	} else {
		p.log.LiveSpans(within)(take)
	}
	tx.scratch.spans = reusable(spans)
	return spans, err
}

// reusable keeps a scratch slice, unless it has grown large.
func reusable[T any](scratch []T) []T {
	if cap(scratch) > 1<<14 {
		return nil
	}
	return scratch[:0]
}

func (l *lane) livePendingBefore(end segment.Mark) (ids []message.ID) {
	for e := range l.pending.From(message.ID{}) {
		if l.partition.log.IsLive(e.At.Offset) {
			if e.At.Offset >= end.Offset {
				break
			}
			ids = append(ids, e.ID)
		}
	}
	return ids
}

// loadForTrims fetches what the removals that follow an append will need.
func (tx *Tx) loadForTrims(p *partition, trim *Trim, adding amount) error {
	if !p.log.Cold() {
		return nil
	}
	if _, err := tx.trimSpans(p, trim, adding.Messages); err != nil {
		return err
	}
	_, err := tx.limitCut(p, &p.stream.options, adding)
	return err
}

// remove takes out spans and counts the messages that were live in them.
func (tx *Tx) remove(p *partition, reason Removal, deletedID message.ID, spans ...segment.Span) int64 {
	if len(spans) == 0 {
		return 0
	}
	floorRose, oldFloor := false, place{}
	for l := range p.lanes {
		if reason != RemovedAcknowledged && l.order.deferred().Messages > 0 && tx.mode != rehearsing {
			floor := l.floor()
			if tx.forgetDeferred(l, spans); l.floor() != floor && (!floorRose || floor.at.Offset < oldFloor.at.Offset) {
				floorRose, oldFloor = true, floor
			}
		}
	}
	before := p.log.Live().Messages
	e := &tx.scratch.removed
	*e = removed{p, reason, append(reusable(e.spans), spans...), deletedID}
	tx.emit(p.stream, e)
	n := before - p.log.Live().Messages
	if n > 0 {
		tx.report(p.stream, p)
	}
	if floorRose {
		tx.removeSettledIn(p, oldFloor)
	}
	return n
}

// Outcome is what happened to a message that was to be deleted.
type Outcome int8

// The outcomes of a deletion.
const (
	NotFound  Outcome = -1
	Deleted   Outcome = 1
	StillHeld Outcome = 2
)

// DeleteMessages removes messages by ID.
func (tx *Tx) DeleteMessages(key Key, ids []message.ID, references References) ([]Outcome, error) {
	p, err := tx.openPartition(key)
	if err != nil {
		return nil, err
	}
	spans, err := tx.locateAll(p, ids)
	if err != nil {
		return nil, err
	}
	outcomes := make([]Outcome, len(ids))
	for i, id := range ids {
		outcomes[i] = tx.deleteMessage(p, id, spans[i], references)
	}
	return outcomes, nil
}

// AckAndDelete acknowledges messages in a group, and removes those that were pending there.
func (tx *Tx) AckAndDelete(key Key, group string, ids []message.ID, references References) ([]Outcome, error) {
	l, err := tx.openLane(key, group)
	if err != nil {
		return nil, err
	}
	outcomes := make([]Outcome, len(ids))
	for i, id := range ids {
		entry := l.pending.Get(id)
		if entry == nil {
			outcomes[i] = NotFound
			continue
		}
		span := entry.Span()
		if tx.dropPending(l, ids[i:i+1]); tx.mode != rehearsing {
			tx.engine.state.traffic.Acknowledged++
		}
		outcomes[i] = max(Deleted, tx.deleteMessage(l.partition, id, span, references))
	}
	return outcomes, nil
}

func (tx *Tx) deleteMessage(p *partition, id message.ID, span segment.Span, references References) Outcome {
	if references == OnlyAcknowledged && p.held(id) {
		return StillHeld
	}
	if references == DeleteReferences {
		tx.dropReferences(p, id)
	}
	if span.Empty() || !p.log.IsLive(span.Start.Offset) {
		return NotFound
	}
	tx.remove(p, RemovedDeleted, id, span)
	return Deleted
}
