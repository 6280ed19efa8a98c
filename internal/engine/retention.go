package engine

import (
	"time"

	"github.com/sluice/sluice/internal/engine/pending"
	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/segment"
)

func millis(d time.Duration) message.Millis { return message.Millis(d.Milliseconds()) }

// limitCut is where max-len and max-bytes would have a partition start, after
// some more messages are added. What may yet be aborted pushes nothing out.
func (tx *Tx) limitCut(p *partition, options *StreamOptions, adding amount) (segment.Mark, error) {
	var excess amount
	total := p.stableWith(adding)
	if options.MaxLen > 0 {
		excess.Messages = total.Messages - options.MaxLen
	}
	if options.MaxBytes > 0 {
		excess.Bytes = total.Bytes - int64(options.MaxBytes)
	}
	return p.log.SeekPast(&tx.loader, segment.Mark{}, excess)
}

func (tx *Tx) enforceLimits(p *partition) error {
	options := &p.stream.options
	if options.MaxLen == 0 && options.MaxBytes == 0 {
		return nil
	}
	cut, err := tx.limitCut(p, options, amount{})
	if err == nil {
		tx.removeBefore(p, cut, RemovedOverLimit)
	}
	return err
}

func (tx *Tx) removeBefore(p *partition, cut segment.Mark, reason Removal) {
	if span := (segment.Span{Start: p.log.Span().Start, End: cut}); !span.Empty() {
		tx.remove(p, reason, message.ID{}, span)
	}
}

// enforceMaxAge removes old messages, and says when the next will be old, or 0.
func (tx *Tx) enforceMaxAge(p *partition) (message.Millis, error) {
	// Removing in steps keeps a busy stream from causing a sync every millisecond.
	const step = 50
	maxAge := millis(p.stream.options.MaxAge)
	if maxAge == 0 {
		return 0, nil
	}
	cut, err := p.log.SeekTime(&tx.loader, tx.now-maxAge+1)
	if err != nil {
		return 0, err
	}
	next, span, err := p.log.Peek(&tx.loader, cut)
	if err != nil {
		return 0, err
	}
	if tx.removeBefore(p, cut, RemovedExpired); span.Empty() {
		return 0, nil
	}
	return max(next.Time+maxAge, tx.now+step), nil
}

// held reports whether some group has yet to acknowledge a message.
func (p *partition) held(id message.ID) bool {
	for l := range p.lanes {
		if l.holds(id) {
			return true
		}
	}
	return false
}

// settled yields the runs of live messages in a span that every group has
// acknowledged, oldest first. None of them has an ID below least.
func (p *partition) settled(within segment.Span, least message.ID, yield func(segment.Span) bool) {
	for l := range p.lanes {
		if within = within.Within(segment.Span{End: l.floor().at}); within.Empty() {
			return
		}
	}
	var cursors []pending.Cursor
	for l := range p.lanes {
		if l.pending.Len() > 0 {
			cursors = append(cursors, l.pending.Seek(least))
		}
	}
	// Unless an ID has been used twice, entries are in the order of their offsets, and can be passed in runs.
	ordered := !p.log.Rewound()
	for !within.Empty() {
		held := segment.Span{Start: within.End, End: within.End}
		for i := range cursors {
			c := &cursors[i]
			if ordered {
				c.SkipTo(within.Start.Offset)
			}
			e := c.Entry()
			for ; e != nil && (e.At.Offset < within.Start.Offset || !p.log.IsLive(e.At.Offset)); e = c.Entry() {
				c.Advance()
			}
			if e != nil && e.At.Offset < held.Start.Offset {
				if held = e.Span(); ordered {
					held.End = c.RunEnd()
				}
			}
		}
		for run := range p.log.LiveSpans(segment.Span{Start: within.Start, End: held.Start}) {
			if !yield(run) {
				return
			}
		}
		within.Start = held.End
	}
}

// isQueue reports whether messages go once they are acknowledged.
func (p *partition) isQueue() bool {
	if p.stream.options.Retain == RetainUnacked {
		for range p.lanes {
			return true
		}
	}
	return false
}

// removeSettled looks through a whole queue for messages that no group holds. It
// follows the rare changes that can free any of them.
func (tx *Tx) removeSettled(p *partition) { tx.removeSettledIn(p, place{}) }

// removeSettledFrom follows a rise of a lane's floor that leaves no pending entries behind.
func (tx *Tx) removeSettledFrom(l *lane, oldFloor place) {
	if l.floor().at != oldFloor.at {
		tx.removeSettledIn(l.partition, oldFloor)
	}
}

func (tx *Tx) removeSettledIn(p *partition, from place) {
	tx.removeSettledAs(p, from, RemovedAcknowledged)
}

func (tx *Tx) removeSettledAs(p *partition, from place, reason Removal) {
	if !p.isQueue() {
		return
	}
	if p.log.Rewound() {
		from.id = message.ID{}
	}
	var spans []segment.Span
	p.settled(p.log.Span().Within(segment.Span{Start: from.at, End: p.log.Span().End}), from.id, func(run segment.Span) bool {
		spans = append(spans, run)
		return true
	})
	tx.remove(p, reason, message.ID{}, spans...)
}

// heldByOthers reports whether a message would still be held if l acknowledged it.
func (l *lane) heldByOthers(id message.ID) bool {
	if l.unread(id) {
		return true
	}
	for other := range l.partition.lanes {
		if other != l && other.holds(id) {
			return true
		}
	}
	return false
}
