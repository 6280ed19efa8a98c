package engine

import (
	"math"

	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/segment"
)

// loadForShedding fetches the blocks that drop-oldest will most likely need.
func (tx *Tx) loadForShedding(s *stream) error {
	for b := range s.backlogs {
		if over := b.total().Minus(s.options.bound()); over.Messages >= 0 || over.Bytes >= -int64(tx.engine.state.blockSize) {
			if _, _, err := tx.oldestWaiting(s, b.group); err != nil {
				return err
			}
		}
	}
	return nil
}

// shed brings a drop-oldest stream back within its capacity: each group that is
// over it skips its oldest waiting messages, and with no group they are removed.
func (tx *Tx) shed(s *stream) {
	if tx.mode == atomically && s.options.bounded() {
		tx.planned.room(s) // for the end of the step, after its acknowledgements
	} else {
		tx.shedNow(s)
	}
}

func (tx *Tx) shedNow(s *stream) {
	if s.options.Overflow != DropOldest || !s.options.bounded() || s.list != nil || tx.mode == rehearsing {
		return
	}
	tx.loader.Direct = true
	var most int64
	for b := range s.backlogs {
		var skipped int64
		for excess := b.total().Minus(s.options.bound()); excess.Messages > 0 || excess.Bytes > 0; {
			gone, err := tx.skipOldest(s, b.group, excess)
			if err != nil {
				tx.engine.options.Logger.Error("cannot drop the oldest messages", "error", err)
			}
			if gone.Messages == 0 {
				break
			}
			excess, skipped = excess.Minus(gone), skipped+gone.Messages
		}
		if most = max(most, skipped); skipped > 0 && b.group != nil {
			tx.emit(s, &groupCounted{stream: s, group: b.group, skipped: skipped})
		}
	}
	if most > 0 {
		tx.emit(s, &counted{stream: s, dropped: most})
	}
}

// unreadFrom is where a group, or the stream if that is nil, has yet to read a partition.
func (p *partition) unreadFrom(g *group) segment.Mark {
	switch {
	case g == nil:
		return p.log.Span().Start
	case g.lanes[p.index] == nil:
		return p.log.Span().End
	}
	return g.lanes[p.index].next
}

// oldestWaiting finds the partition with the oldest unread message, if any, and
// the time up to which its messages are older than those of all others.
func (tx *Tx) oldestWaiting(s *stream, g *group) (oldest *partition, through message.Millis, err error) {
	first, through := message.Millis(math.MaxInt64-1), math.MaxInt64-1
	for _, p := range s.partitions {
		m, span, err := p.log.Peek(&tx.loader, p.unreadFrom(g))
		if err != nil {
			return nil, 0, err
		}
		if span.Empty() {
			continue
		}
		if through = min(through, max(first, m.Time)); m.Time < first {
			oldest, first = p, m.Time
		}
	}
	return oldest, through, nil
}

func (tx *Tx) skipOldest(s *stream, g *group, excess amount) (gone amount, err error) {
	if g != nil {
		for _, l := range g.lanes {
			if l != nil && l.order.deferred().Messages > 0 {
				return tx.skipDeferred(l)
			}
		}
	}
	p, through, err := tx.oldestWaiting(s, g)
	if p == nil {
		return gone, err
	}
	span := segment.Span{Start: p.unreadFrom(g)}
	if span.End, err = p.log.SeekPast(&tx.loader, span.Start, excess); err != nil {
		return gone, err
	}
	if younger, err := p.log.SeekTime(&tx.loader, through+1); err != nil {
		return gone, err
	} else if younger.Offset < span.End.Offset {
		span.End = younger
	}
	gone = p.log.LiveIn(span)
	if g == nil {
		tx.remove(p, RemovedDropped, message.ID{}, span)
		return gone, nil
	}
	last, err := tx.lastBefore(p, span.End)
	if err != nil {
		return amount{}, err
	}
	l := g.lanes[p.index]
	floor := l.floor()
	tx.emit(s, &laneMoved{l, cursor{span.End, last.ID, UnknownCount}})
	tx.removeSettledFrom(l, floor)
	return gone, nil
}
