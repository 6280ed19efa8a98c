// Package codec is the binary encoding of everything that the broker stores.
// A type lists its fields once, and that one function both writes and reads
// them, so the two directions cannot drift apart. It imports nothing from this
// module.
package codec

import (
	"encoding/binary"
	"errors"
)

// ErrMalformed means that the input is not something that an encoder wrote.
var ErrMalformed = errors.New("malformed encoding")

// Codec encodes or decodes. The zero value is an empty encoder. After an error,
// decoding yields zero values, so callers check Err once, at the end.
type Codec struct {
	buf      []byte
	decoding bool
	err      error
}

// Encoder appends to buf.
func Encoder(buf []byte) Codec { return Codec{buf: buf} }

// Decoder reads from buf.
func Decoder(buf []byte) Codec { return Codec{buf: buf, decoding: true} }

// Decoding reports the direction.
func (c *Codec) Decoding() bool { return c.decoding }

// Buffer is what has been encoded, or what is left to decode.
func (c *Codec) Buffer() []byte { return c.buf }

// Err is the first failure.
func (c *Codec) Err() error { return c.err }

// Fail stops decoding.
func (c *Codec) Fail(err error) {
	if c.err == nil {
		c.err = err
	}
	c.buf = nil
}

// Finish is Err, and also fails if a decoder has input left.
func (c *Codec) Finish() error {
	if c.decoding && len(c.buf) > 0 {
		c.Fail(ErrMalformed)
	}
	return c.err
}

// Integer is any type that Number can code.
type Integer interface {
	~int | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint32 | ~uint64
}

// Number codes an integer as a varint. A negative one takes ten bytes.
func Number[T Integer](c *Codec, v *T) {
	if c.decoding {
		*v = T(c.next())
		return
	}
	c.buf = binary.AppendUvarint(c.buf, uint64(*v))
}

// Delta codes v as its distance from base, which is short for rising numbers.
func Delta[T Integer](c *Codec, v *T, base T) {
	if c.decoding {
		*v = base + T(c.next())
		return
	}
	c.buf = binary.AppendUvarint(c.buf, uint64(*v-base))
}

func (c *Codec) next() uint64 {
	if len(c.buf) > 0 && c.buf[0] < 0x80 {
		v := c.buf[0]
		c.buf = c.buf[1:]
		return uint64(v)
	}
	v, n := binary.Uvarint(c.buf)
	if n <= 0 {
		c.Fail(ErrMalformed)
		return 0
	}
	c.buf = c.buf[n:]
	return v
}

// Bool codes a flag.
func (c *Codec) Bool(v *bool) {
	var n uint8
	if *v {
		n = 1
	}
	Number(c, &n)
	if c.decoding {
		*v = n != 0
	}
}

// Count codes the length of something whose items take at least a byte each,
// so that a wrong length is refused before anything is allocated for it.
func (c *Codec) Count(n int) int {
	Number(c, &n)
	if c.decoding && (n < 0 || n > len(c.buf)) {
		c.Fail(ErrMalformed)
		return 0
	}
	return n
}

// Bytes codes a byte string. A decoded one aliases the input.
func (c *Codec) Bytes(v *[]byte) {
	n := c.Count(len(*v))
	if c.decoding {
		*v, c.buf = c.buf[:n:n], c.buf[n:]
		return
	}
	c.buf = append(c.buf, *v...)
}

// String codes a string.
func (c *Codec) String(v *string) {
	n := c.Count(len(*v))
	if c.decoding {
		*v, c.buf = string(c.buf[:n]), c.buf[n:]
		return
	}
	c.buf = append(c.buf, *v...)
}

// Slice codes the length of a slice and returns it for the caller to code each
// item. A decoder first makes the slice.
func Slice[T any](c *Codec, items *[]T) []T {
	n := c.Count(len(*items))
	if c.decoding {
		*items = make([]T, n)
	}
	return *items
}
