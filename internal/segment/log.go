package segment

import (
	"math"
	"slices"
	"sort"

	"github.com/tidwall/btree"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/message"
)

// Log is one partition's messages. The zero value is empty.
type Log struct {
	// BlockSize, if set, replaces that of a flush. It is not stored.
	BlockSize int

	// span starts at a live message, unless it is empty.
	span Span
	// holes are the removed spans inside span, by end offset. No two touch.
	holes *btree.Map[message.Offset, Span]
	live  Amount
	// extents are shared with snapshots and selections: never edit one in place.
	extents []extent
	// hot blocks follow the extents and are not in a segment file yet.
	hot          []Block
	hotFootprint int64
	// sealed means that a flush has the last hot block, so it must not grow.
	sealed bool
	// usual is what a new hot block gets room for: a little more than the last ones held.
	usual Amount
	// largestPack is the most that any one of its batches has taken in a file, by estimate.
	largestPack int64
	lastTime    message.Millis
	rewinds     []rewind
}

// rewind is a removed span whose IDs may be used again. Searches pretend that
// all its messages had one ID, which keeps the IDs that they see in order.
type rewind struct {
	Span
	id message.ID
}

// Span runs from the oldest live message to the place of the next one.
func (l *Log) Span() Span { return l.span }

// Live is what has been appended and not removed.
func (l *Log) Live() Amount { return l.live }

// LastTime is the time of the newest message, removed or not.
func (l *Log) LastTime() message.Millis { return l.lastTime }

// Cold reports whether any message has to be read from a file.
func (l *Log) Cold() bool { return len(l.extents) > 0 }

// Rewound reports whether an ID may have named more than one message.
func (l *Log) Rewound() bool { return len(l.rewinds) > 0 }

// HotFootprint is the memory that a flush would free.
func (l *Log) HotFootprint() int64 { return l.hotFootprint }

// IndexFootprint is the memory that the log needs besides its hot blocks.
func (l *Log) IndexFootprint() int64 {
	const holeSize = 64
	size := int64(len(l.extents)) * extentSize
	if l.holes != nil {
		size += int64(l.holes.Len()) * holeSize
	}
	return size
}

// blockFor returns the hot block that is to take size more bytes. A block takes no
// more once that would bring it past blockSize.
func (l *Log) blockFor(size, blockSize int) *Block {
	n := len(l.hot)
	if size > blockSize/2 {
		l.addHot(Amount{}) // appending it to nothing spares clearing room for it
	} else if n == 0 || l.sealed || l.hot[n-1].endOffset() != l.span.End.Offset {
		l.addHot(l.usual)
	} else if full := &l.hot[n-1]; full.size()+size > blockSize {
		// A busy partition will fill the next block too: spare it the regrowing.
		l.addHot(Amount{int64(min(full.Len(), blockSize/entrySize)), int64(min(len(full.payloads), blockSize))})
	} else if len(full.payloads) >= 1<<10 && len(full.payloads)+size > cap(full.payloads) {
		// Regrowing would copy it, and leave many quiet partitions with much unused room.
		held := Span{l.hot[0].start, l.span.End}.Amount()
		if sizeInFile(held) < int64(blockSize)/4 {
			l.addHot(Amount{held.Messages/2 + 1, max(held.Bytes/2, int64(size))})
		}
	}
	l.sealed = false
	return &l.hot[len(l.hot)-1]
}

func (l *Log) addHot(room Amount) {
	l.hot = append(l.hot, newBlock(l.span.End, room))
	l.hotFootprint += l.hot[len(l.hot)-1].footprint()
}

func newBlock(start Mark, room Amount) Block {
	return Block{start: start, entries: make([]entry, 0, room.Messages), payloads: make([]byte, 0, room.Bytes)}
}

// Append copies a message to the end.
func (l *Log) Append(id message.ID, time message.Millis, payload []byte, blockSize int) {
	b := l.blockFor(len(payload), blockSize)
	before := b.footprint()
	b.add(stamp{id, time}, payload)
	l.hotFootprint += b.footprint() - before
	l.span.End = SpanOf(l.span.End, len(payload)).End
	l.live = l.live.Plus(Amount{1, int64(len(payload))})
	l.lastTime = time
}

// AppendAll is Append for messages whose IDs count up from first, within its millisecond.
func (l *Log) AppendAll(first message.ID, time message.Millis, payloads []message.Payload, blockSize int) {
	for len(payloads) > 0 {
		l.Append(first, time, payloads[0], blockSize)
		first.Seq, payloads = first.Seq+1, payloads[1:]
		b := &l.hot[len(l.hot)-1]
		room, count, size := blockSize-b.size(), 0, 0
		for ; count < len(payloads) && size+count*entrySize+len(payloads[count]) <= room; count++ {
			size += len(payloads[count])
		}
		before, bytes, entries := b.footprint(), slices.Grow(b.payloads, size), slices.Grow(b.entries, count)
		for _, payload := range payloads[:count] {
			bytes, entries = append(bytes, payload...), entries[:len(entries)+1]
			e := &entries[len(entries)-1]
			e.id.Ms, e.id.Seq, e.time, e.end = first.Ms, first.Seq, time, uint32(len(bytes))
			first.Seq++
		}
		b.payloads, b.entries, payloads = bytes, entries, payloads[count:]
		l.hotFootprint += b.footprint() - before
		l.span.End, l.live = b.Mark(b.Len()), l.live.Plus(Amount{int64(count), int64(size)})
	}
}

// SkipTo leaves the offsets up to end unused.
func (l *Log) SkipTo(end message.Offset) {
	gap := Span{l.span.End, Mark{end, l.span.End.Bytes}}
	if !gap.Empty() {
		l.span.End, l.live = gap.End, l.live.Plus(gap.Amount())
		l.Remove(gap)
	}
}

// Rewind allows IDs after id to be used again. No live message may have one.
func (l *Log) Rewind(id message.ID) {
	dead := Span{l.span.Start, l.span.End}
	for last := range l.LiveSpansBackward(l.span) {
		dead.Start = last.End
		break
	}
	kept := slices.DeleteFunc(slices.Clone(l.rewinds), func(r rewind) bool {
		return r.End.Offset <= l.span.Start.Offset || r.Start.Offset >= dead.Start.Offset
	})
	l.rewinds = append(kept, rewind{dead, id})
}

// Remove takes out whatever is live in s, and returns how much that was.
func (l *Log) Remove(s Span) Amount {
	if s = s.Within(l.span); s.Empty() {
		return Amount{}
	}
	var wasGone Amount
	for l.holes != nil && l.holes.Len() > 0 {
		hole, ok := l.holeEndingFrom(s.Start.Offset)
		if !ok || hole.Start.Offset > s.End.Offset {
			break
		}
		l.holes.Delete(hole.End.Offset)
		wasGone = wasGone.Plus(hole.Amount())
		s = Span{earlier(s.Start, hole.Start), later(s.End, hole.End)}
	}
	if s.Start == l.span.Start {
		l.span.Start = s.End
		l.dropWithin(Span{End: s.End})
	} else {
		if l.holes == nil {
			l.holes = new(btree.Map[message.Offset, Span])
		}
		l.holes.Set(s.End.Offset, s)
		l.dropWithin(s)
	}
	removed := s.Amount().Minus(wasGone)
	l.live = l.live.Minus(removed)
	return removed
}

// dropWithin forgets the extents and hot blocks that lie wholly in a dead span.
func (l *Log) dropWithin(dead Span) {
	from, to := covered(dead, len(l.extents), func(i int) Span { return l.extents[i].Span })
	if from == 0 {
		l.extents = l.extents[to:]
	} else if from < to {
		l.extents = slices.Concat(l.extents[:from], l.extents[to:])
	}
	l.dropHot(covered(dead, len(l.hot), func(i int) Span { return l.hot[i].bounds().Span }))
}

// covered finds which of n ordered spans lie wholly in s.
func covered(s Span, n int, at func(int) Span) (from, to int) {
	if s.Start.Offset > 0 {
		from = sort.Search(n, func(i int) bool { return at(i).Start.Offset >= s.Start.Offset })
	}
	for to = from; to < n && at(to).End.Offset <= s.End.Offset; {
		to++
	}
	return from, to
}

// expect sizes the next hot block after some others, unless they were large: a quiet
// partition must not take much for one message.
func (l *Log) expect(blocks []Block) {
	const maxUsual = 8 << 10
	last := &blocks[len(blocks)-1]
	held := Span{blocks[0].start, last.Mark(last.Len())}.Amount()
	if l.usual = (Amount{}); sizeInFile(held) <= maxUsual {
		l.usual = Amount{held.Messages * 9 / 8, held.Bytes * 9 / 8}
	}
}

func (l *Log) dropHot(from, to int) {
	if from < to && to == len(l.hot) {
		l.expect(l.hot[from:to])
	}
	for i := from; i < to; i++ {
		l.hotFootprint -= l.hot[i].footprint()
	}
	if gone := to - from; gone > 0 && from < len(l.hot)-to { // move the shorter side
		copy(l.hot[gone:], l.hot[:from])
		clear(l.hot[:gone])
		l.hot = l.hot[gone:]
	} else {
		l.hot = slices.Delete(l.hot, from, to)
	}
}

// Compact copies what is live out of the hot blocks that are mostly dead. It is
// for a log that is never flushed.
func (l *Log) Compact() {
	if l.live == l.span.Amount() {
		return
	}
	var hot []Block
	for i := range l.hot {
		b := &l.hot[i]
		if span := b.bounds().Span; l.LiveIn(span).Bytes*2 > span.Amount().Bytes {
			hot = append(hot, *b)
			continue
		}
		l.hotFootprint -= b.footprint()
		l.keptRuns(b, func(from, to int) {
			kept := newBlock(b.Mark(from), Span{b.Mark(from), b.Mark(to)}.Amount())
			kept.addRun(b, from, to)
			hot, l.hotFootprint = append(hot, kept), l.hotFootprint+kept.footprint()
		})
	}
	l.hot = hot
}

// Snapshot is a copy that later changes to l do not reach.
func (l *Log) Snapshot() Log {
	snapshot := *l
	if l.sealed = true; len(l.hot) > 0 {
		l.expect(l.hot)
	}
	snapshot.hot = slices.Clone(l.hot)
	if l.holes != nil {
		snapshot.holes = l.holes.Copy()
	}
	return snapshot
}

// Adopt switches l to the files that a snapshot of it was flushed to.
func (l *Log) Adopt(flushed *Log) {
	l.dropHot(covered(Span{End: flushed.span.End}, len(l.hot), func(i int) Span { return l.hot[i].bounds().Span }))
	l.extents = flushed.extents
	dead := func(e extent) bool { return !l.anyLive(e.Span) }
	if l.live.Minus(l.LiveIn(Span{flushed.span.End, l.span.End})) != flushed.live {
		l.extents = slices.DeleteFunc(slices.Clone(l.extents), dead)
	}
}

// Code stores a log that has no hot blocks.
func (l *Log) Code(c *codec.Codec) {
	l.span.Code(c, Mark{})
	codec.Number(c, &l.lastTime)
	codec.Number(c, &l.largestPack)
	var holes []Span
	if l.holes != nil {
		holes = l.holes.Values()
	}
	base := l.span.Start
	for i := range codec.Slice(c, &holes) {
		holes[i].Code(c, base)
		base = holes[i].End
	}
	if c.Decoding() {
		l.live = l.span.Amount()
		for _, hole := range holes {
			l.Remove(hole)
		}
		if l.span.Empty() {
			l.live = Amount{}
		}
	}
	var previous bounds
	for i := range codec.Slice(c, &l.extents) {
		l.extents[i].code(c, previous)
		previous = l.extents[i].bounds
	}
	for i := range codec.Slice(c, &l.rewinds) {
		l.rewinds[i].Code(c, Mark{})
		l.rewinds[i].id.Code(c, message.ID{})
	}
	if c.Decoding() && !l.extentsHoldAllLive() {
		c.Fail(codec.ErrMalformed)
	}
}

// extentsHoldAllLive is what reads of a log with no hot blocks take for granted.
func (l *Log) extentsHoldAllLive() bool {
	if l.span.Start.Offset > l.span.End.Offset || l.span.End.Offset > math.MaxInt64 {
		return false
	}
	var end message.Offset
	var held int64
	for i := range l.extents {
		e := &l.extents[i]
		if e.Empty() || e.Start.Offset < end {
			return false
		}
		end, held = e.End.Offset, held+l.LiveIn(e.Span).Messages
	}
	return held == l.live.Messages
}
