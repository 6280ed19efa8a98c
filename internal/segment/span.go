package segment

import (
	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/message"
)

// Mark is the place just before a message. It counts bytes as well as offsets,
// so that the size of any span is known without reading it.
type Mark struct {
	Offset message.Offset
	// Bytes is the total size of all payloads before Offset, removed ones too.
	Bytes int64
}

// Code stores the mark, most briefly if it is a little after base.
func (m *Mark) Code(c *codec.Codec, base Mark) {
	codec.Delta(c, &m.Offset, base.Offset)
	codec.Delta(c, &m.Bytes, base.Bytes)
}

// Span is the messages from Start up to, but without, End.
type Span struct {
	Start, End Mark
}

// SpanOf is the span of one message.
func SpanOf(at Mark, size int) Span {
	return Span{at, Mark{at.Offset + 1, at.Bytes + int64(size)}}
}

// Empty reports whether the span has no offsets.
func (s Span) Empty() bool { return s.Start.Offset >= s.End.Offset }

// Code stores the span, most briefly if it is a little after base.
func (s *Span) Code(c *codec.Codec, base Mark) {
	s.Start.Code(c, base)
	s.End.Code(c, s.Start)
}

// AppendSpan adds s to a list, extending the last span if s follows it.
func AppendSpan(spans []Span, s Span) []Span {
	if n := len(spans); n > 0 && spans[n-1].End == s.Start {
		spans[n-1].End = s.End
		return spans
	}
	return append(spans, s)
}

// Within is the part of s that is also in limit.
func (s Span) Within(limit Span) Span {
	return Span{later(s.Start, limit.Start), earlier(s.End, limit.End)}
}

// Amount is all that the span covers, live or not.
func (s Span) Amount() Amount {
	if s.Empty() {
		return Amount{}
	}
	return Amount{int64(s.End.Offset - s.Start.Offset), s.End.Bytes - s.Start.Bytes}
}

func earlier(a, b Mark) Mark {
	if b.Offset < a.Offset {
		return b
	}
	return a
}

func later(a, b Mark) Mark {
	if b.Offset > a.Offset {
		return b
	}
	return a
}

// Amount is a number of messages and the size of their payloads.
type Amount struct {
	Messages, Bytes int64
}

// Plus is the sum.
func (a Amount) Plus(b Amount) Amount { return Amount{a.Messages + b.Messages, a.Bytes + b.Bytes} }

// Minus is the difference.
func (a Amount) Minus(b Amount) Amount { return Amount{a.Messages - b.Messages, a.Bytes - b.Bytes} }
