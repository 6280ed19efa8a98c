package engine

import (
	"errors"
	"slices"
	"sort"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/segment"
)

// Window is the offsets of a partition that a reader may ask for.
type Window struct {
	// Start moves only when the oldest messages are given up, and not over a gap
	// that deleting, compaction or an aborted transaction has left.
	Start message.Offset
	// Stable is the first offset of an open transaction, or else End.
	Stable, End message.Offset
	// Signal is a key whose waiters hear of this partition alone.
	Signal Key
}

func (p *partition) window() Window {
	w := Window{p.start, p.stable().Offset, p.log.Span().End.Offset, p.stream.key}
	if w.Stable = max(w.Stable, w.Start); p.name != "" {
		w.Signal.Name = p.name
	}
	return w
}

// Window describes a partition's offsets.
func (tx *Tx) Window(key Key) (Window, error) {
	p, err := tx.openPartition(key)
	if err != nil {
		return Window{}, err
	}
	return p.window(), nil
}

// Fetched is messages from an offset on.
type Fetched struct {
	Window
	Messages Selection
	// Bytes estimates their size.
	Bytes int64
	// Through, if set, is an offset below which there are no others.
	Through message.Offset
}

// ErrOutOfRange is an offset outside a partition's Window.
var ErrOutOfRange = errors.New("the offset is out of range")

// Fetch selects well over some bytes of messages, if there are that many, without
// reading any. It takes those of open transactions only if uncommitted is set.
func (tx *Tx) Fetch(key Key, from message.Offset, bytes int64, uncommitted bool) (f Fetched, err error) {
	// This is enough to reach the end of nearly any batch.
	const slack = 16 << 10
	p, err := tx.openPartition(key)
	if err != nil {
		return f, err
	}
	if f.Window = p.window(); from < f.Start || from > f.End {
		return f, ErrOutOfRange
	}
	if f.Through = f.Stable; uncommitted {
		f.Through = f.End
	}
	if live := p.log.Live(); bytes <= 0 {
		f.Through = 0
	} else if from < f.Through && live.Messages > 0 {
		each := max(1, live.Bytes/live.Messages)
		limit := int(bytes/each) + slack
		f.Messages.Select(&p.log, tx.engine.store, segment.Span{Start: markAt(from), End: markAt(f.Through)}, limit)
		if f.Bytes = each * int64(f.Messages.Len()); f.Messages.Len() == limit {
			f.Through = 0
		}
	}
	return f, nil
}

// DeleteBefore removes the messages below an offset, and starts the Window there.
func (tx *Tx) DeleteBefore(key Key, offset message.Offset) (Window, error) {
	p, err := tx.openPartition(key)
	if err != nil {
		return Window{}, err
	}
	if offset > p.log.Span().End.Offset {
		return Window{}, ErrOutOfRange
	}
	cut, err := p.log.SeekOffset(&tx.loader, offset)
	if err == nil && offset > p.start {
		tx.removeBefore(p, cut, RemovedTrimmed)
		tx.emit(p.stream, &startMoved{p, offset})
	}
	return p.window(), err
}

type startMoved struct {
	partition *partition
	to        message.Offset
}

func (*startMoved) kind() effectKind { return kindStartMoved }

func (e *startMoved) code(c *coder) {
	c.partition(&e.partition)
	number(c, &e.to)
}

func (e *startMoved) apply(*state) { e.partition.start = e.to }

// timeIndex bounds the search for a timestamp, which producers set and need not rise.
type timeIndex struct {
	latest message.Millis
	// marks are shared with snapshots: never edit one in place.
	marks []timeMark
}

// timeMark says that no message before a place is later than a time.
type timeMark struct {
	at     segment.Mark
	latest message.Millis
}

// note follows an append.
func (x *timeIndex) note(log *segment.Log, time message.Millis) {
	const markEvery = 1 << 20
	x.latest = max(x.latest, time)
	var last int64
	if n := len(x.marks); n > 0 {
		last = x.marks[n-1].at.Bytes
	}
	if span := log.Span(); span.End.Bytes-last >= markEvery {
		for len(x.marks) > 0 && x.marks[0].at.Offset <= span.Start.Offset {
			x.marks = x.marks[1:]
		}
		x.marks = append(slices.Grow(x.marks, 1), timeMark{span.End, x.latest})
	}
}

func (x *timeIndex) code(c *coder) {
	number(c, &x.latest)
	var previous timeMark
	for i := range codec.Slice(&c.Codec, &x.marks) {
		x.marks[i].at.Code(&c.Codec, previous.at)
		codec.Delta(&c.Codec, &x.marks[i].latest, previous.latest)
		previous = x.marks[i]
	}
}

// SearchFrom returns an offset below which all timestamps are before time, and
// the latest timestamp that the partition has ever had.
func (tx *Tx) SearchFrom(key Key, time message.Millis) (from message.Offset, latest message.Millis, err error) {
	p, err := tx.openPartition(key)
	if err != nil {
		return 0, 0, err
	}
	marks := p.times.marks
	if time > p.times.latest {
		from = p.log.Span().End.Offset
	} else if i := sort.Search(len(marks), func(i int) bool { return marks[i].latest >= time }); i > 0 {
		from = marks[i-1].at.Offset
	}
	return max(from, p.start), p.times.latest, nil
}
