package segment

import (
	"slices"
	"sort"

	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/message"
)

// pack is the messages [from, to) of a block, which came as one batch and stay
// so, compressed as they were. Each counts for an equal share of its bytes, and
// they are copied all together for as long as one is live.
type pack struct{ from, to uint32 }

// packAt is the pack that has the ith message, if any does.
func (b *Block) packAt(i int) (pack, bool) {
	p := b.packFrom(i)
	return p, int(p.from) <= i
}

// packFrom is the first pack that ends after the ith message, or an empty one at the block's end.
func (b *Block) packFrom(i int) pack {
	if n := sort.Search(len(b.packs), func(n int) bool { return int(b.packs[n].to) > i }); n < len(b.packs) {
		return b.packs[n]
	}
	return pack{uint32(b.Len()), uint32(b.Len())}
}

func (b *Block) batchOf(p pack) batch.Batch {
	return b.payloads[b.position(int(p.from)):b.position(int(p.to))]
}

// widen grows a run of messages, which must not be empty, to the edges of packs.
func (b *Block) widen(from, to int) (int, int) {
	if p, ok := b.packAt(from); ok {
		from = int(p.from)
	}
	if p, ok := b.packAt(to - 1); ok {
		to = int(p.to)
	}
	return from, to
}

// keptRuns yields the runs of b that a copy needs: what is live, in whole packs.
func (l *Log) keptRuns(b *Block, yield func(from, to int)) {
	done := 0
	for run := range l.LiveSpans(b.bounds().Span) {
		if from, to := b.widen(b.index(run.Start.Offset), b.index(run.End.Offset)); to > done {
			yield(max(from, done), to)
			done = to
		}
	}
}

func (b *Block) codePacks(c *codec.Codec) {
	var end uint32
	for i := range codec.Slice(c, &b.packs) {
		p := &b.packs[i]
		codec.Delta(c, &p.from, end)
		codec.Delta(c, &p.to, p.from)
		if p.from < end || p.to <= p.from || int(p.to) > b.Len() || c.Err() == nil && len(b.batchOf(*p)) < batch.HeaderSize {
			c.Fail(codec.ErrMalformed)
			return
		}
		end = p.to
	}
	if end == 0 { // a block with none has another format
		c.Fail(codec.ErrMalformed)
	}
}

// AppendBatch is AppendAll for the records of a checked batch.
func (l *Log) AppendBatch(first message.ID, time message.Millis, packed batch.Batch, blockSize int) {
	count := packed.Count()
	b := l.blockFor(len(packed)+count*entrySize, blockSize)
	before, from, start := b.footprint(), b.Len(), len(b.payloads)
	b.payloads, b.entries = append(b.payloads, packed...), slices.Grow(b.entries, count)
	share, extra, end := len(packed)/count, len(packed)%count, start
	for i := range count {
		if end += share; i < extra {
			end++
		}
		b.entries = append(b.entries, entry{stamp{message.ID{Ms: first.Ms, Seq: first.Seq + uint64(i)}, time}, uint32(end)})
	}
	b.packs = append(b.packs, pack{uint32(from), uint32(from + count)})
	l.hotFootprint += b.footprint() - before
	added := Amount{int64(count), int64(len(packed))}
	l.span.End, l.live = b.Mark(b.Len()), l.live.Plus(added)
	l.lastTime, l.largestPack = time, max(l.largestPack, sizeInFile(added))
}

// unpacker remembers the last batch that it decoded.
type unpacker struct {
	first    *byte
	payloads []message.Payload
}

func (u *unpacker) payload(b *Block, i int) (message.Payload, error) {
	if len(b.packs) == 0 {
		return b.payload(i), nil
	}
	p, ok := b.packAt(i)
	if !ok {
		return b.payload(i), nil
	}
	if packed := b.batchOf(p); u.first != &packed[0] {
		payloads, err := packed.Unpack()
		if err == nil && len(payloads) != int(p.to-p.from) {
			err = codec.ErrMalformed
		}
		if err != nil {
			return nil, err
		}
		u.first, u.payloads = &packed[0], payloads
	}
	return u.payloads[i-int(p.from)], nil
}

// Payload is that of the ith message of a block. It may have to decompress a batch.
func (l *Loader) Payload(b *Block, i int) (message.Payload, error) { return l.unpacker.payload(b, i) }

// Batch is the batch that the run ends, as it came, and the offset of its first
// message. It is nil if the run ends none.
func (r Run) Batch() (batch.Batch, message.Offset) {
	if p, ok := r.packAt(r.From); ok && int(p.to) == r.To {
		return r.batchOf(p), r.Mark(int(p.from)).Offset
	}
	return nil, 0
}

// Packed reports whether the run is of one batch. If not, it has no part of any.
func (r Run) Packed() bool {
	_, ok := r.packAt(r.From)
	return ok
}

// packBoundary is the first edge of a pack after the ith message.
func (b *Block) packBoundary(i int) int {
	p := b.packFrom(i)
	if int(p.from) > i {
		return int(p.from)
	}
	return int(p.to)
}
