package segment

import (
	"iter"

	"github.com/sluice/sluice/internal/message"
)

// holeEndingFrom is the first hole that ends at or after offset.
func (l *Log) holeEndingFrom(offset message.Offset) (hole Span, found bool) {
	if l.holes != nil && l.holes.Len() > 0 {
		l.holes.Ascend(offset, func(_ message.Offset, s Span) bool {
			hole, found = s, true
			return false
		})
	}
	return hole, found
}

// FirstLive is the first run of live messages in s, or an empty span.
func (l *Log) FirstLive(s Span) Span {
	s = s.Within(l.span)
	hole, ok := l.holeEndingFrom(s.Start.Offset + 1)
	if ok && hole.Start.Offset <= s.Start.Offset {
		s.Start = hole.End
		hole, ok = l.holeEndingFrom(s.Start.Offset + 1)
	}
	if ok {
		s.End = earlier(s.End, hole.Start)
	}
	return s
}

func (l *Log) anyLive(s Span) bool { return !l.FirstLive(s).Empty() }

// IsLive reports whether the message at offset exists and has not been removed.
func (l *Log) IsLive(offset message.Offset) bool {
	return l.anyLive(SpanOf(Mark{Offset: offset}, 0))
}

// LiveSpans yields the runs of live messages in s, oldest first.
func (l *Log) LiveSpans(s Span) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		for run := l.FirstLive(s); !run.Empty() && yield(run); {
			run = l.FirstLive(Span{run.End, s.End})
		}
	}
}

// LiveSpansBackward yields the runs of live messages in s, newest first.
func (l *Log) LiveSpansBackward(s Span) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		s := s.Within(l.span)
		if hole, ok := l.holeEndingFrom(s.End.Offset); ok {
			s.End = earlier(s.End, hole.Start)
		}
		if l.holes != nil {
			l.holes.Descend(s.End.Offset, func(_ message.Offset, hole Span) bool {
				if hole.End.Offset <= s.Start.Offset {
					return false
				}
				more := yield(Span{hole.End, s.End})
				if s.End = hole.Start; !more {
					s.End = s.Start
				}
				return more
			})
		}
		if !s.Empty() {
			yield(s)
		}
	}
}

// LiveIn is how much of s is live.
func (l *Log) LiveIn(s Span) Amount {
	var total Amount
	for run := range l.LiveSpans(s) {
		total = total.Plus(run.Amount())
	}
	return total
}
