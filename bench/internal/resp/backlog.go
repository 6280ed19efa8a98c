package resp

import (
	"fmt"
	"strconv"

	"github.com/sluice/sluice/bench/internal/load"
	"github.com/sluice/sluice/bench/internal/meter"
)

// Span is a run of messages in the session's first stream.
type Span struct {
	after, last string // IDs
	messages    int
}

// BacklogShape is the load that builds a backlog.
func BacklogShape() load.Shape {
	return load.Shape{Conns: 4, Depth: 512, BodySize: load.BodySize, Streams: 1}
}

// AddBacklog fills the first stream with total messages, and returns them as
// so many consecutive spans.
func (s *Session) AddBacklog(total, parts int) ([]Span, error) {
	producers, err := s.Producers(BacklogShape())
	if err != nil {
		return nil, err
	}
	spans := make([]Span, parts)
	after, remaining := "0-0", total
	for i := range spans {
		messages := remaining / (parts - i)
		if _, err := meter.Run(s.ctx, meter.Window{}, meter.Unknown, producers.WorkersFor(messages)...); err != nil {
			return nil, fmt.Errorf("adding the backlog: %w", err)
		}
		newest, err := s.Do("XREVRANGE", s.Key(0), "+", "-", "COUNT", "1")
		if err != nil {
			return nil, err
		}
		if len(newest) == 0 {
			return nil, fmt.Errorf("the stream is empty after %d messages were acknowledged", messages)
		}
		spans[i] = Span{after: after, last: newest[0], messages: messages}
		after, remaining = newest[0], remaining-messages
	}
	return spans, s.CheckLengths([]int{total})
}

// RangeReaders connects a worker for each span, which reads it once with XRANGE.
// Latency is that of a page.
func (s *Session) RangeReaders(spans []Span, pageSize int) ([]meter.Worker, error) {
	workers := make([]meter.Worker, len(spans))
	key := s.Key(0)
	for i, span := range spans {
		c, err := s.Dial()
		if err != nil {
			return nil, err
		}
		workers[i] = func(t *meter.Tally) error { return span.read(t, c, key, pageSize) }
	}
	return workers, nil
}

func (span Span) read(t *meter.Tally, c Conn, key string, pageSize int) error {
	var (
		entries page
		request []byte
		seen    int
	)
	for after := span.after; after != span.last && seen < span.messages; after = string(entries.lastID) {
		asked := t.Now()
		request = AppendCommand(request[:0], "XRANGE", key, "("+after, span.last, "COUNT", strconv.Itoa(pageSize))
		if err := c.Send(request); err != nil {
			return err
		}
		if err := entries.readEntries(c); err != nil {
			return err
		}
		if entries.len() == 0 {
			break
		}
		t.Record(entries.len(), t.Now()-asked)
		seen += entries.len()
	}
	if seen != span.messages || string(entries.lastID) != span.last {
		return fmt.Errorf("XRANGE returned %d messages up to %q, not %d up to %q", seen, entries.lastID, span.messages, span.last)
	}
	return nil
}
