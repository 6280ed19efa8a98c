package segment

import (
	"bytes"
	"encoding/binary"
	"errors"
	"reflect"
	"testing"

	"github.com/sluice/sluice/internal/codec"
)

// variedLog has holes, a rewind, and extents with and without an index.
func variedLog(t testing.TB) (*fixture, *modelled) {
	f, m := newFixture(t, 100, 0), newModelled(100)
	m.append(8, 5)
	m.remove(t, 6, 8)
	m.rewind()
	f.flush(nil, m)
	m.skip(2)
	m.append(1, 5)
	m.remove(t, 0, 1)
	f.flush(nil, m)
	return f, m
}

func encodeLog(l *Log) []byte {
	var c codec.Codec
	l.Code(&c)
	return c.Buffer()
}

func decodeLog(data []byte) (*Log, error) {
	l, c := new(Log), codec.Decoder(data)
	l.Code(&c)
	return l, c.Finish()
}

func TestEnvelopeOpensOnlyWhereItWasWritten(t *testing.T) {
	var p piece
	p.block.add(stamp{}, []byte("payload"))
	data, at := p.appendEnvelope(nil, 1, 100)
	for _, c := range []struct {
		at   place
		want error
	}{{at, nil}, {place{2, 100, at.size}, errChecksum}, {place{1, 101, at.size}, errChecksum}} {
		if _, err := openEnvelope(c.at, data); !errors.Is(err, c.want) {
			t.Errorf("at %v: %v, want %v", c.at, err, c.want)
		}
	}
}

func TestLogWhoseExtentsMissLiveMessagesDoesNotDecode(t *testing.T) {
	_, m := variedLog(t)
	first, second := m.log.extents[0], m.log.extents[1]
	for _, m.log.extents = range [][]extent{nil, {first}, {second}, {second, first}} {
		if _, err := decodeLog(encodeLog(&m.log)); !errors.Is(err, codec.ErrMalformed) {
			t.Errorf("extents %v: %v", m.log.extents, err)
		}
	}
}

func FuzzEnvelope(f *testing.F) {
	fixture, m := variedLog(f)
	for _, at := range []place{m.log.extents[0].indexPlace(), m.log.extents[1].place} {
		p, err := fixture.store.read(at)
		must(f, err)
		data, _ := p.appendEnvelope(nil, at.file, at.position)
		f.Add(data[4:])
	}
	f.Add([]byte("\x0300\x01000\x05\x0500000\x00")) // packed, with no packs
	f.Fuzz(func(t *testing.T, contents []byte) {
		// A valid checksum lets the input reach the decoder.
		at := place{file: firstFile}
		p, err := openEnvelope(at, append(binary.LittleEndian.AppendUint32(nil, checksum(at, contents)), contents...))
		if err != nil {
			return
		}
		var payloads []byte
		for i := range p.block.Len() {
			payloads = append(payloads, p.block.payload(i)...)
		}
		if !bytes.Equal(payloads, p.block.payloads) {
			t.Errorf("messages hold %x of %x", payloads, p.block.payloads)
		}
		data, _ := p.appendEnvelope(nil, at.file, at.position)
		if again, err := openEnvelope(at, data); err != nil || !reflect.DeepEqual(again, p) {
			t.Errorf("%v comes back as %v, %v", p, again, err)
		}
	})
}

func FuzzLogCode(f *testing.F) {
	fixture, m := variedLog(f)
	f.Add(encodeLog(new(Log)))
	f.Add(encodeLog(&m.log))
	f.Add([]byte("000100\x01\x00\x0000\x020000000000000000000000\x01000000")) // a hole of all its offsets and not all its bytes
	f.Fuzz(func(t *testing.T, data []byte) {
		l, err := decodeLog(data)
		if err != nil {
			return
		}
		encoded := encodeLog(l)
		if again, err := decodeLog(encoded); err != nil || again.Live() != l.Live() || !bytes.Equal(encodeLog(again), encoded) {
			t.Fatalf("%+v comes back as %+v, %v", l, again, err)
		}
		// Whatever the log claims, reading ends, in an error or in messages that were stored.
		var s Selection
		s.Select(l, fixture.store, l.Span(), 20)
		defer s.Release()
		got, _ := drain(&s)
		for _, message := range got {
			if !bytes.Equal(message.Payload, bytes.Repeat([]byte{byte(message.Offset)}, 5)) {
				t.Errorf("served %v", message)
			}
		}
	})
}
