// Package batch reads and writes Kafka's record batches, in format 2. They are
// also how the broker stores what Kafka clients send. It imports only package message.
package batch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"

	"github.com/sluice/sluice/internal/message"
)

// The ways in which a batch can be refused.
var (
	ErrCorrupt   = errors.New("corrupt record batch")
	ErrInvalid   = errors.New("invalid record batch")
	ErrTooLarge  = errors.New("record batch too large")
	ErrOldFormat = errors.New("only record format 2 is supported")
)

// Batch is at least a whole header.
type Batch []byte

// Where the fields of the header are.
const (
	atLength      = 8
	atLeaderEpoch = 12
	atMagic       = 16
	atChecksum    = 17
	atAttributes  = 21
	atLastDelta   = 23
	atFirstTime   = 27
	atMaxTime     = 35
	atProducer    = 43
	atEpoch       = 51
	atSequence    = 53
	atCount       = 57
	// HeaderSize is where the records start.
	HeaderSize = 61
)

const (
	magic = 2

	codecBits         = 0x07
	appendTimeBit     = 0x08
	transactionalBit  = 0x10
	controlBit        = 0x20
	maxRecordsInBatch = 1 << 20
)

var be = binary.BigEndian

func (b Batch) attributes() uint16 { return be.Uint16(b[atAttributes:]) }

// Count is the number of records.
func (b Batch) Count() int { return int(int32(be.Uint32(b[atCount:]))) }

// Producer is negative unless the producer is idempotent.
func (b Batch) Producer() int64 { return int64(be.Uint64(b[atProducer:])) }

// Epoch is the producer's.
func (b Batch) Epoch() int16 { return int16(be.Uint16(b[atEpoch:])) }

// Sequence is the producer's number for the first record.
func (b Batch) Sequence() int32 { return int32(be.Uint32(b[atSequence:])) }

// Transactional reports whether the batch is part of a transaction.
func (b Batch) Transactional() bool { return b.attributes()&transactionalBit != 0 }

// AppendAt appends a copy that starts at an offset. The checksum does not cover that.
func (b Batch) AppendAt(buf []byte, offset message.Offset) []byte {
	start := len(buf)
	buf = append(buf, b...)
	be.PutUint64(buf[start:], uint64(offset))
	be.PutUint32(buf[start+atLeaderEpoch:], 0)
	return buf
}

func checksum(b []byte) uint32 {
	return crc32.Checksum(b[atAttributes:], crc32.MakeTable(crc32.Castagnoli))
}

// Checked is a batch that a producer may store.
type Checked struct {
	Batch
	// MaxTime is the latest of its records' timestamps, whatever its header says.
	MaxTime message.Millis
	// Keyless means that some record has no key.
	Keyless bool
}

// Check reads the whole of one batch, which may take up to limit bytes, before and after decompression.
func Check(data []byte, limit int) (Checked, error) {
	switch {
	case len(data) > limit:
		return Checked{}, fmt.Errorf("%w: %d bytes are over max-message-size, %d", ErrTooLarge, len(data), limit)
	case len(data) > atMagic && data[atMagic] < magic:
		return Checked{}, ErrOldFormat
	case len(data) < HeaderSize || data[atMagic] != magic || int64(be.Uint32(data[atLength:])) > int64(len(data)-atLeaderEpoch):
		return Checked{}, fmt.Errorf("%w: it is cut short, or of an unknown format", ErrInvalid)
	case int(be.Uint32(data[atLength:])) < len(data)-atLeaderEpoch:
		return Checked{}, fmt.Errorf("%w: a request takes one batch for each partition", ErrInvalid)
	case be.Uint32(data[atChecksum:]) != checksum(data):
		return Checked{}, fmt.Errorf("%w: checksum mismatch", ErrCorrupt)
	}
	c := Checked{Batch: data, MaxTime: math.MinInt64}
	switch count := c.Count(); {
	case count < 1 || int(int32(be.Uint32(data[atLastDelta:]))) != count-1:
		return c, fmt.Errorf("%w: its count of records and its last offset disagree", ErrInvalid)
	case count > maxRecordsInBatch:
		return c, fmt.Errorf("%w: %d records are over the limit of %d", ErrTooLarge, count, maxRecordsInBatch)
	case c.attributes()&(controlBit|appendTimeBit) != 0:
		return c, fmt.Errorf("%w: only a broker may write markers or its own timestamps", ErrInvalid)
	case c.Producer() >= 0 && (c.Sequence() < 0 || c.Epoch() < 0), c.Producer() < 0 && c.Transactional():
		return c, fmt.Errorf("%w: it needs a producer ID, an epoch and a sequence number", ErrInvalid)
	}
	err := c.each(limit, false, func(r *message.Record) {
		c.MaxTime, c.Keyless = max(c.MaxTime, r.Time), c.Keyless || r.Key == nil
	})
	return c, err
}

// Unpack returns the records of a batch that has passed Check, each as a payload.
func (b Batch) Unpack() ([]message.Payload, error) {
	if len(b) < HeaderSize || b.Count() < 0 || b.Count() > maxRecordsInBatch {
		return nil, ErrCorrupt
	}
	buf, ends := make([]byte, 0, len(b)+len(b)/4), make([]int, 0, b.Count())
	err := b.each(math.MaxInt32, true, func(r *message.Record) {
		buf = message.AppendRecord(buf, r)
		ends = append(ends, len(buf))
	})
	payloads, start := make([]message.Payload, len(ends)), 0
	for i, end := range ends {
		payloads[i], start = buf[start:end:end], end
	}
	return payloads, err
}

// each passes a record that is valid only during the call.
func (b Batch) each(limit int, withHeaders bool, visit func(*message.Record)) error {
	data, done, err := decompress(codec(b.attributes()&codecBits), b[HeaderSize:], limit)
	if err != nil {
		return err
	}
	defer done()
	all, first := reader{data: data}, int64(be.Uint64(b[atFirstTime:]))
	var record message.Record
	for i := range b.Count() {
		r := reader{data: all.bytes()}
		r.take(1) // attributes, of which there are none
		record.Time = message.Millis(first + r.number())
		delta := r.number()
		record.Key, record.Body, record.Headers = r.bytes(), r.bytes(), record.Headers[:0]
		headers := r.number()
		for n := headers; n > 0 && !r.bad; n-- {
			name, value := r.bytes(), r.bytes()
			if r.bad = r.bad || name == nil; withHeaders {
				record.Headers = append(record.Headers, message.Header{Name: string(name), Value: value})
			}
		}
		if r.bad || len(r.data) > 0 || headers < 0 || delta != int64(i) {
			return fmt.Errorf("%w: record %d is malformed", ErrInvalid, i)
		}
		visit(&record)
	}
	if len(all.data) > 0 {
		return fmt.Errorf("%w: it has more records than it says", ErrInvalid)
	}
	return nil
}

type reader struct {
	data []byte
	bad  bool
}

func (r *reader) number() int64 {
	if len(r.data) > 0 && r.data[0] < 0x80 {
		n := int64(r.data[0])
		r.data = r.data[1:]
		return n>>1 ^ -(n & 1)
	}
	n, size := binary.Varint(r.data)
	if size <= 0 {
		r.data, r.bad = nil, true
		return 0
	}
	r.data = r.data[size:]
	return n
}

func (r *reader) take(n int64) (taken []byte) {
	if n > int64(len(r.data)) {
		r.data, r.bad = nil, true
		return nil
	}
	taken, r.data = r.data[:n], r.data[n:]
	return taken
}

// bytes is nil for a null string.
func (r *reader) bytes() []byte {
	if n := r.number(); n >= 0 {
		return r.take(n)
	}
	return nil
}
