package segment

import (
	"math"
	"unsafe"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/message"
)

// Block is a run of messages with consecutive offsets. It is never empty.
type Block struct {
	start    Mark
	entries  []entry
	payloads []byte
	packs    []pack
}

type entry struct {
	stamp
	end uint32 // of its payload in Block.payloads
}

// stamp is what a message can be searched by, besides its place.
type stamp struct {
	id   message.ID
	time message.Millis
}

func (s *stamp) code(c *codec.Codec, base stamp) {
	s.id.Code(c, base.id)
	codec.Delta(c, &s.time, base.time)
}

const entrySize = int(unsafe.Sizeof(entry{}))

// Len is the number of messages.
func (b *Block) Len() int { return len(b.entries) }

// ID is the ID of the ith message.
func (b *Block) ID(i int) message.ID { return b.entries[i].id }

// Mark is the place before the ith message; i may be Len.
func (b *Block) Mark(i int) Mark {
	return Mark{b.start.Offset + message.Offset(i), b.start.Bytes + int64(b.position(i))}
}

// payload is that of the ith message, unless that is in a pack.
func (b *Block) payload(i int) message.Payload {
	end := b.entries[i].end
	return b.payloads[b.position(i):end:end]
}

// Time is that of the ith message.
func (b *Block) Time(i int) message.Millis { return b.entries[i].time }

// Size is that of the ith message's payload.
func (b *Block) Size(i int) uint32 { return b.entries[i].end - b.position(i) }

// Span covers the ith message.
func (b *Block) Span(i int) Span { return Span{b.Mark(i), b.Mark(i + 1)} }

// stored is the ith message, without its payload.
func (b *Block) stored(i int) message.Stored {
	return message.Stored{Offset: b.start.Offset + message.Offset(i), ID: b.entries[i].id, Time: b.entries[i].time}
}

func (b *Block) position(i int) uint32 {
	if i == 0 {
		return 0
	}
	return b.entries[i-1].end
}

func (b *Block) bounds() bounds {
	return bounds{Span{b.start, b.Mark(b.Len())}, b.entries[0].stamp}
}

func (b *Block) endOffset() message.Offset { return b.start.Offset + message.Offset(b.Len()) }

func (b *Block) index(at message.Offset) int { return int(at - b.start.Offset) }

func (b *Block) add(s stamp, payload []byte) {
	b.payloads = append(b.payloads, payload...)
	b.entries = append(b.entries, entry{s, uint32(len(b.payloads))})
}

// addRun appends the messages [from, to) of another block, which must split no pack.
func (b *Block) addRun(other *Block, from, to int) {
	for p := other.packFrom(from); int(p.from) < to; p = other.packFrom(int(p.to)) {
		b.packs = append(b.packs, pack{p.from + uint32(b.Len()-from), p.to + uint32(b.Len()-from)})
	}
	shift := uint32(len(b.payloads)) - other.position(from)
	b.payloads = append(b.payloads, other.payloads[other.position(from):other.position(to)]...)
	for _, e := range other.entries[from:to] {
		b.entries = append(b.entries, entry{e.stamp, e.end + shift})
	}
}

func (b *Block) size() int { return len(b.payloads) + len(b.entries)*entrySize }

func (b *Block) footprint() int64 {
	return int64(cap(b.payloads) + cap(b.entries)*entrySize + cap(b.packs)*8 + int(unsafe.Sizeof(*b)))
}

func (b *Block) code(c *codec.Codec) {
	b.start.Code(c, Mark{})
	var previous entry
	for i := range codec.Slice(c, &b.entries) {
		e := &b.entries[i]
		e.code(c, previous.stamp)
		codec.Delta(c, &e.end, previous.end)
		if e.end < previous.end {
			c.Fail(codec.ErrMalformed)
		}
		previous = *e
	}
	c.Bytes(&b.payloads)
	if b.Len() == 0 || int64(previous.end) != int64(len(b.payloads)) || b.start.Offset > math.MaxInt64 {
		c.Fail(codec.ErrMalformed)
	}
}

// bounds is enough of a block or an extent to search without reading it.
type bounds struct {
	Span
	first stamp
}

func (b *bounds) code(c *codec.Codec, base bounds) {
	b.Code(c, base.End)
	b.first.code(c, base.first)
}
