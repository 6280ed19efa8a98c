package batch

import (
	"encoding/binary"
	"math"

	"github.com/sluice/sluice/internal/message"
)

// Builder writes a series of batches. Those that it makes itself are not compressed.
type Builder struct {
	buf []byte
	// open is one more than where the batch being filled starts, or 0.
	open               int
	first, last        message.Offset
	firstTime, maxTime message.Millis
	count              int
	record             []byte
}

// Reset starts again, after what buf holds.
func (b *Builder) Reset(buf []byte) { b.buf, b.open = buf, 0 }

// Len counts all bytes so far.
func (b *Builder) Len() int { return len(b.buf) }

// Bytes ends the batch being filled, and returns everything.
func (b *Builder) Bytes() []byte {
	b.end()
	return b.buf
}

// AddBatch adds a stored batch as it is.
func (b *Builder) AddBatch(offset message.Offset, stored Batch) {
	b.buf = stored.AppendAt(b.Bytes(), offset)
}

// AddGap adds a batch with no records, which moves a consumer past [from, to).
func (b *Builder) AddGap(from, to message.Offset) {
	b.begin(from, -1)
	b.last = min(to-1, from+math.MaxInt32)
	b.end()
}

// Add adds a record. Offsets must rise.
func (b *Builder) Add(offset message.Offset, r *message.Record) {
	const maxBatch = 256 << 10
	if b.open == 0 || offset-b.first > math.MaxInt32 || len(b.buf)-b.open > maxBatch {
		b.begin(offset, r.Time)
	}
	record := binary.AppendVarint(append(b.record[:0], 0), int64(r.Time-b.firstTime))
	record = binary.AppendVarint(record, int64(offset-b.first))
	record = binary.AppendVarint(appendNullable(appendNullable(record, r.Key), r.Body), int64(len(r.Headers)))
	for _, h := range r.Headers {
		record = appendNullable(append(binary.AppendVarint(record, int64(len(h.Name))), h.Name...), h.Value)
	}
	b.buf, b.record = appendNullable(b.buf, record), record
	b.last, b.maxTime, b.count = offset, max(b.maxTime, r.Time), b.count+1
}

func appendNullable(buf, s []byte) []byte {
	if s == nil {
		return binary.AppendVarint(buf, -1)
	}
	return append(binary.AppendVarint(buf, int64(len(s))), s...)
}

func (b *Builder) begin(offset message.Offset, time message.Millis) {
	b.end()
	b.open, b.first, b.firstTime, b.maxTime, b.count = len(b.buf)+1, offset, time, time, 0
	b.buf = append(b.buf, make([]byte, HeaderSize)...)
}

func (b *Builder) end() {
	if b.open == 0 {
		return
	}
	made := b.buf[b.open-1:]
	be.PutUint64(made, uint64(b.first))
	be.PutUint32(made[atLength:], uint32(len(made)-atLeaderEpoch))
	made[atMagic] = magic
	be.PutUint32(made[atLastDelta:], uint32(b.last-b.first))
	be.PutUint64(made[atFirstTime:], uint64(b.firstTime))
	be.PutUint64(made[atMaxTime:], uint64(b.maxTime))
	for i := atProducer; i < atCount; i++ {
		made[i] = 0xff // no producer, epoch or sequence
	}
	be.PutUint32(made[atCount:], uint32(b.count))
	be.PutUint32(made[atChecksum:], checksum(made))
	b.open = 0
}
