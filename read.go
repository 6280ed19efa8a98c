package sluice

import (
	"context"
	"errors"
	"iter"
	"math"
	"time"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/message"
)

// Start is where to begin in each partition. It includes the message that it names.
type Start struct{ at engine.Start }

// Oldest starts at the first message that the stream still has.
func Oldest() Start { return Start{} }

// New starts after the messages that are there now.
func New() Start { return Last(0) }

// Last starts at the newest n messages.
func Last(n int) Start { return Start{engine.Start{From: engine.FromLast, Count: int64(max(n, 0))}} }

// FromOffset starts at an offset.
func FromOffset(offset Offset) Start {
	return Start{engine.Start{From: engine.FromOffset, Offset: offset}}
}

// FromID starts at an ID.
func FromID(id ID) Start { return Start{engine.Start{From: engine.FromID, ID: id}} }

// FromTime starts at the messages that the broker accepted in that millisecond or later.
func FromTime(t time.Time) Start {
	return Start{engine.Start{From: engine.FromTime, Time: message.Millis(t.UnixMilli())}}
}

// Read yields the messages from a start up to those that are there when it
// begins. Each partition's come in order. An error is the last thing yielded.
func (s *Stream) Read(ctx context.Context, from Start) iter.Seq2[*Record, error] {
	return s.records(ctx, from, false)
}

// Follow is Read that waits for new messages, and for the stream to exist,
// until ctx ends. It remembers nothing between calls: use a [Group] for that.
func (s *Stream) Follow(ctx context.Context, from Start) iter.Seq2[*Record, error] {
	return s.records(ctx, from, true)
}

func (s *Stream) records(ctx context.Context, from Start, follow bool) iter.Seq2[*Record, error] {
	return func(yield func(*Record, error) bool) {
		r := reader{stream: s, start: from.at, follow: follow}
		defer func() { r.page.Release() }()
		if err := r.run(ctx, yield); err != nil {
			yield(nil, s.named(err))
		}
	}
}

// reader is one pass over a stream.
type reader struct {
	stream *Stream
	start  engine.Start
	follow bool

	layout engine.Layout
	// unread is what is left of each partition, once the stream has been found.
	unread []offsets
	// page is from unread[turn].
	page engine.Selection
	turn int
}

type offsets struct{ next, end Offset }

func (r *reader) run(ctx context.Context, yield func(*Record, error) bool) error {
	for {
		if err := r.stream.broker.commitWhen(ctx, r.stream.key, engine.Waiter{Try: r.nextPage}); err != nil || r.page.Len() == 0 {
			return err
		}
		left, records := &r.unread[r.turn], make([]Record, r.page.Len())
		count, unreadable := unpack(&r.page, r.layout.First+r.turn, func(i int) *Record { return &records[i] })
		r.page.Release()
		for i := range count {
			record := &records[i]
			if err := ctx.Err(); err != nil {
				return err
			}
			if left.next = record.Offset + 1; record.Offset >= left.end {
				break
			}
			// A start in the future is ahead of messages that come after the search for it.
			early := record.ID.Less(r.start.ID) || record.Time.UnixMilli() < int64(r.start.Time)
			if !early && !yield(record, nil) {
				return nil
			}
		}
		if unreadable != nil {
			return unreadable
		}
	}
}

func (r *reader) nextPage(tx *engine.Tx) (done bool, err error) {
	const pageSize, pageBytes = 256, 1 << 20
	if err := r.locate(tx); err != nil {
		if r.follow && r.unread == nil && errors.Is(err, ErrNoStream) {
			if r.start.From == engine.FromLast {
				r.start = engine.Start{} // all that it ever has will be new
			}
			return false, nil
		}
		return false, err
	}
	for range r.unread {
		r.turn = (r.turn + 1) % len(r.unread)
		if left := r.unread[r.turn]; left.next < left.end {
			if r.page, err = tx.Read(r.partition(r.turn), left.next, pageSize, pageBytes); err != nil || r.page.Len() > 0 {
				return true, err
			}
		}
	}
	return !r.follow, nil
}

func (r *reader) partition(i int) engine.Key { return r.layout.Stream.Partition(r.layout.First + i) }

// locate finds the start at the first call, and later any new partitions.
func (r *reader) locate(tx *engine.Tx) error {
	layout, err := tx.Layout(r.stream.key)
	if err != nil {
		return err
	}
	if r.unread != nil {
		if layout.Identity != r.layout.Identity {
			return ErrNoStream
		}
		for r.follow && len(r.unread) < layout.Count {
			r.unread = append(r.unread, offsets{0, math.MaxUint64})
		}
		return nil
	}
	r.layout = layout
	unread := make([]offsets, layout.Count)
	for i := range unread {
		left := &unread[i]
		if left.next, err = tx.Seek(r.partition(i), r.start); err != nil {
			return err
		}
		if left.end = math.MaxUint64; !r.follow {
			if left.end, err = tx.Seek(r.partition(i), New().at); err != nil {
				return err
			}
		}
	}
	r.unread, r.turn = unread, len(unread)-1
	return nil
}
