package batch

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

type codec uint8

const (
	codecNone codec = iota
	codecGzip
	codecSnappy
	codecLZ4
	codecZstd
)

// decompressor keeps what is costly to make. Each part is made when first needed.
type decompressor struct {
	out  []byte
	in   bytes.Reader
	gzip gzip.Reader
	lz4  *lz4.Reader
	zstd *zstd.Decoder
}

var decompressors = sync.Pool{New: func() any { return new(decompressor) }}

// decompress returns bytes that are valid until done is called.
func decompress(c codec, data []byte, limit int) (plain []byte, done func(), err error) {
	if c == codecNone {
		return data, func() {}, nil
	}
	d := decompressors.Get().(*decompressor)
	done = func() {
		const maxKept = 2 << 20
		if d.in.Reset(nil); cap(d.out) <= maxKept {
			decompressors.Put(d)
		}
	}
	d.out = d.out[:0]
	switch err = d.run(c, data, limit); {
	case err == nil:
		return d.out, done, nil
	case errors.Is(err, ErrTooLarge):
		return nil, nil, fmt.Errorf("%w: it decompresses to more than max-message-size, %d", err, limit)
	}
	return nil, nil, fmt.Errorf("%w: cannot decompress it: %w", ErrCorrupt, err)
}

func (d *decompressor) run(c codec, data []byte, limit int) (err error) {
	d.in.Reset(data)
	var from io.Reader
	switch c {
	case codecSnappy:
		return d.unsnap(data, limit)
	case codecGzip:
		from, err = &d.gzip, d.gzip.Reset(&d.in)
	case codecLZ4:
		if d.lz4 == nil {
			d.lz4 = lz4.NewReader(nil)
		}
		d.lz4.Reset(&d.in)
		from = d.lz4
	case codecZstd:
		return d.unzstd(data, limit)
	default:
		err = fmt.Errorf("codec %d is unknown", c)
	}
	if err != nil {
		return err
	}
	out := bytes.NewBuffer(d.out)
	_, err = out.ReadFrom(io.LimitReader(from, int64(limit)+1))
	if d.out = out.Bytes(); len(d.out) > limit {
		return ErrTooLarge
	}
	return err
}

// unzstd does not stream, since that would allocate whatever window the frame asks for.
func (d *decompressor) unzstd(data []byte, limit int) (err error) {
	if d.zstd == nil {
		if d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)); err != nil {
			return err
		}
	}
	for room := max(cap(d.out), 8*len(data)); ; room *= 4 {
		room = min(room, limit)
		plain, err := d.zstd.DecodeAll(data, slices.Grow(d.out, room)[:0:room])
		if !errors.Is(err, zstd.ErrDecoderSizeExceeded) {
			d.out = plain
			return err
		} else if room == limit {
			return ErrTooLarge
		}
	}
}

// unsnap takes one bare block, or the blocks of the Java client's framing.
func (d *decompressor) unsnap(data []byte, limit int) error {
	const framing, framingSize = "\x82SNAPPY\x00", 16
	if len(data) < framingSize || string(data[:len(framing)]) != framing {
		return d.unsnapBlock(data, limit)
	}
	for data = data[framingSize:]; len(data) > 0; {
		if len(data) < 4 || int64(be.Uint32(data)) > int64(len(data)-4) {
			return io.ErrUnexpectedEOF
		}
		end := 4 + int(be.Uint32(data))
		if err := d.unsnapBlock(data[4:end], limit); err != nil {
			return err
		}
		data = data[end:]
	}
	return nil
}

func (d *decompressor) unsnapBlock(block []byte, limit int) error {
	size, err := snappy.DecodedLen(block)
	if err != nil {
		return err
	}
	start := len(d.out)
	if size > limit-start {
		return ErrTooLarge
	}
	d.out = slices.Grow(d.out, size)[:start+size]
	_, err = snappy.Decode(d.out[start:], block)
	return err
}
