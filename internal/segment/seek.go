package segment

import (
	"errors"
	"sort"

	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/message"
)

// goal tells the messages before a place from those at or after it.
type goal struct {
	by       goalKind
	stamp    stamp
	mark     Mark
	rewinds  []rewind
	logStart message.Offset
}

type goalKind uint8

const (
	byOffset goalKind = iota
	byBytes
	byID
	byTime
)

func (g *goal) reached(at Mark, s stamp) bool {
	switch g.by {
	case byOffset:
		return at.Offset >= g.mark.Offset
	case byBytes:
		return at.Bytes >= g.mark.Bytes
	case byTime:
		return s.time >= g.stamp.time
	}
	// Before the log's start, a block may still hold IDs of a forgotten rewind.
	if at.Offset < g.logStart {
		return false
	}
	for _, r := range g.rewinds {
		if r.Start.Offset <= at.Offset && at.Offset < r.End.Offset {
			s.id = r.id
		}
	}
	return !s.id.Less(g.stamp.id)
}

// lastBefore finds the last of n ordered bounds that starts before the goal, or -1.
func (g *goal) lastBefore(n int, at func(int) bounds) int {
	return sort.Search(n, func(i int) bool {
		b := at(i)
		return g.reached(b.Start, b.first)
	}) - 1
}

// seek finds a place with no live message of the goal before it, and no other
// live message after it.
func (l *Log) seek(loader *Loader, g goal) (Mark, error) {
	var block *Block
	if i := g.lastBefore(len(l.hot), func(i int) bounds { return l.hot[i].bounds() }); i >= 0 {
		block = &l.hot[i]
	} else if i := g.lastBefore(len(l.extents), func(i int) bounds { return l.extents[i].bounds }); i >= 0 {
		index, err := loader.index(&l.extents[i])
		if err != nil {
			return l.shortOf(l.extents[i].Start, &g, err)
		}
		ref := &index[max(0, g.lastBefore(len(index), func(i int) bounds { return index[i].bounds }))]
		if !l.anyLive(ref.Span) {
			return later(ref.End, l.span.Start), nil
		}
		if block, err = loader.block(ref); err != nil {
			return l.shortOf(ref.Start, &g, err)
		}
	} else {
		return l.span.Start, nil
	}
	i := sort.Search(block.Len(), func(i int) bool { return g.reached(block.Mark(i), block.entries[i].stamp) })
	return later(block.Mark(i), l.span.Start), nil
}

// shortOf ends a search at the start of what it could not read, if that is damaged.
// A read from there reports the damage, while a retention limit waits until it can
// remove the whole of it. An ID names one message, so its search has to fail.
func (l *Log) shortOf(start Mark, g *goal, err error) (Mark, error) {
	if g.by != byID && errors.Is(err, disk.ErrDamaged) {
		return later(start, l.span.Start), nil
	}
	return Mark{}, err
}

// SeekID is the place before the live messages with that ID or a greater one.
func (l *Log) SeekID(loader *Loader, id message.ID) (Mark, error) {
	return l.seek(loader, goal{by: byID, stamp: stamp{id: id}, rewinds: l.rewinds, logStart: l.span.Start.Offset})
}

// SeekTime is the place before the live messages of that time or later.
func (l *Log) SeekTime(loader *Loader, time message.Millis) (Mark, error) {
	if time > l.lastTime {
		return l.span.End, nil
	}
	return l.seek(loader, goal{by: byTime, stamp: stamp{time: time}})
}

// SeekOffset is the place before the live messages at that offset or later.
func (l *Log) SeekOffset(loader *Loader, offset message.Offset) (Mark, error) {
	if offset >= l.span.End.Offset {
		return l.span.End, nil
	}
	return l.seek(loader, goal{by: byOffset, mark: Mark{Offset: offset}})
}

// SeekBytes is the place before the live messages that start at that count of bytes or later.
func (l *Log) SeekBytes(loader *Loader, bytes int64) (Mark, error) {
	if bytes >= l.span.End.Bytes {
		return l.span.End, nil
	}
	return l.seek(loader, goal{by: byBytes, mark: Mark{Bytes: bytes}})
}

// SeekPast is the place after the fewest live messages, from a place on, that
// make up both parts of an amount.
func (l *Log) SeekPast(loader *Loader, from Mark, skip Amount) (Mark, error) {
	if skip.Messages <= 0 && skip.Bytes <= 0 {
		return later(from, l.span.Start), nil
	}
	for run := range l.LiveSpans(Span{from, l.span.End}) {
		if left := skip.Minus(run.Amount()); left.Messages > 0 || left.Bytes > 0 {
			skip = left
			continue
		}
		mark, err := run.Start, error(nil)
		if skip.Messages > 0 {
			mark, err = l.SeekOffset(loader, run.Start.Offset+message.Offset(skip.Messages))
		}
		if bytes := run.Start.Bytes + skip.Bytes; err == nil && mark.Bytes < bytes {
			return l.SeekBytes(loader, bytes)
		}
		return mark, err
	}
	return l.span.End, nil
}

// hotAt is the hot block that holds a live offset, or nil.
func (l *Log) hotAt(offset message.Offset) *Block {
	if len(l.hot) == 0 || offset < l.hot[0].start.Offset {
		return nil
	}
	return &l.hot[sort.Search(len(l.hot)-1, func(i int) bool { return l.hot[i].endOffset() > offset })]
}

func (l *Log) extentAt(offset message.Offset) *extent {
	return &l.extents[sort.Search(len(l.extents)-1, func(i int) bool { return l.extents[i].End.Offset > offset })]
}

// blockAt returns the block that holds a live offset, and its span. If only
// the block itself is cold, the span is still given.
func (l *Log) blockAt(loader *Loader, offset message.Offset) (*Block, Span, error) {
	if b := l.hotAt(offset); b != nil {
		return b, b.bounds().Span, nil
	}
	return loader.blockAt(l.extentAt(offset), offset)
}

// Get returns the first live message at or after a place, and its span, which
// is empty if there is none.
func (l *Log) Get(loader *Loader, from Mark) (message.Stored, Span, error) {
	b, i, err := l.find(loader, from)
	if b == nil {
		return message.Stored{}, Span{}, err
	}
	m := b.stored(i)
	m.Payload, err = loader.Payload(b, i)
	return m, b.Span(i), err
}

// Peek is Get without the payload, so it never has to decompress.
func (l *Log) Peek(loader *Loader, from Mark) (message.Stored, Span, error) {
	b, i, err := l.find(loader, from)
	if b == nil {
		return message.Stored{}, Span{}, err
	}
	return b.stored(i), b.Span(i), nil
}

func (l *Log) find(loader *Loader, from Mark) (*Block, int, error) {
	run := l.FirstLive(Span{from, l.span.End})
	if run.Empty() {
		return nil, 0, nil
	}
	b, _, err := l.blockAt(loader, run.Start.Offset)
	if err != nil {
		return nil, 0, err
	}
	return b, b.index(run.Start.Offset), nil
}

// Scan visits the live messages from a place on, as the runs [from, to) of
// blocks, until it has seen limit.Messages of them or passed limit.Bytes, or
// visit returns false. If it fails, the runs that it visited are incomplete.
func (l *Log) Scan(loader *Loader, start Mark, limit Amount, visit func(b *Block, from, to int) bool) error {
	var cold error
	for limit.Messages > 0 && limit.Bytes > 0 {
		run := l.FirstLive(Span{start, l.span.End})
		if run.Empty() {
			break
		}
		b, span, err := l.blockAt(loader, run.Start.Offset)
		run = run.Within(span)
		switch {
		case errors.Is(err, ErrCold) && !span.Empty():
			// Walk on, so that one round of loading fetches all that is needed.
			cold = err
		case err != nil:
			return err
		case cold == nil:
			from := b.index(run.Start.Offset)
			if !visit(b, from, from+int(min(run.Amount().Messages, limit.Messages))) {
				return nil
			}
		}
		start, limit = run.End, limit.Minus(run.Amount())
	}
	return cold
}
