package wire

import (
	"encoding/binary"
	"errors"

	"github.com/sluice/sluice/internal/table"
)

// ErrShort is returned for a method frame that ends before its arguments do.
var ErrShort = errors.New("method frame is cut short")

// Reader takes a method's arguments from its frame. After an error every read
// returns zero, so a handler reads them all and then looks at Err once.
// Adjacent bits share an Octet, the first in the lowest place.
type Reader struct {
	rest []byte
	err  error
}

// NewReader returns a Reader at the start of payload.
func NewReader(payload []byte) Reader { return Reader{rest: payload} }

// Err returns the first error.
func (r *Reader) Err() error { return r.err }

// Method reads the class and method IDs that start a method frame.
func (r *Reader) Method() Method { return Method(r.Long()) }

// Octet reads 8 bits.
func (r *Reader) Octet() byte {
	if b := r.take(1); len(b) == 1 {
		return b[0]
	}
	return 0
}

// Short reads 16 bits.
func (r *Reader) Short() uint16 {
	if b := r.take(2); len(b) == 2 {
		return binary.BigEndian.Uint16(b)
	}
	return 0
}

// Long reads 32 bits.
func (r *Reader) Long() uint32 {
	if b := r.take(4); len(b) == 4 {
		return binary.BigEndian.Uint32(b)
	}
	return 0
}

// LongLong reads 64 bits.
func (r *Reader) LongLong() uint64 {
	if b := r.take(8); len(b) == 8 {
		return binary.BigEndian.Uint64(b)
	}
	return 0
}

// ShortString reads a string with a 1-byte length.
func (r *Reader) ShortString() []byte { return r.take(uint32(r.Octet())) }

// LongString reads a string with a 4-byte length.
func (r *Reader) LongString() []byte { return r.take(r.Long()) }

// Table reads a field table and checks it.
func (r *Reader) Table() table.Table {
	t := table.Table(r.LongString())
	if err := t.Check(); err != nil {
		r.rest, r.err = nil, err
		return nil
	}
	return t
}

func (r *Reader) take(n uint32) []byte {
	if uint64(n) > uint64(len(r.rest)) {
		if r.err == nil {
			r.rest, r.err = nil, ErrShort
		}
		return nil
	}
	b := r.rest[:n:n]
	r.rest = r.rest[n:]
	return b
}
