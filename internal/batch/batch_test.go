package batch

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/sluice/sluice/internal/message"
)

const testLimit = 1 << 20

func sampleRecords() []message.Record {
	return []message.Record{
		{Time: 500, Parts: message.Parts{Key: []byte("k"), Body: bytes.Repeat([]byte("v"), 70_000)}},
		{Time: 900, Parts: message.Parts{Key: []byte{}, Headers: []message.Header{{Name: "null"}, {Name: "", Value: []byte{}}}}},
		{Time: -1, Parts: message.Parts{Body: []byte{}}},
	}
}

func build(records ...message.Record) []byte {
	var b Builder
	for i := range records {
		b.Add(message.Offset(i), &records[i])
	}
	return b.Bytes()
}

func reseal(b []byte) []byte {
	be.PutUint32(b[atLength:], uint32(len(b)-atLeaderEpoch))
	be.PutUint32(b[atChecksum:], checksum(b))
	return b
}

// compressed returns a plain batch in each way that clients compress one.
func compressed(t testing.TB, plain []byte) map[string][]byte {
	records := plain[HeaderSize:]
	streamed := func(open func(io.Writer) io.WriteCloser) []byte {
		var out bytes.Buffer
		w := open(&out)
		if _, err := w.Write(records); errors.Join(err, w.Close()) != nil {
			t.Fatal("cannot compress")
		}
		return out.Bytes()
	}
	framed := []byte("\x82SNAPPY\x00\x00\x00\x00\x01\x00\x00\x00\x01")
	for part := range slices.Chunk(records, 32<<10) {
		block := snappy.Encode(nil, part)
		framed = append(be.AppendUint32(framed, uint32(len(block))), block...)
	}
	with := func(c codec, data []byte) []byte {
		b := slices.Concat(plain[:HeaderSize], data)
		b[atAttributes+1] |= byte(c)
		return reseal(b)
	}
	return map[string][]byte{
		"none":          plain,
		"gzip":          with(codecGzip, streamed(func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) })),
		"lz4":           with(codecLZ4, streamed(func(w io.Writer) io.WriteCloser { return lz4.NewWriter(w) })),
		"snappy":        with(codecSnappy, snappy.Encode(nil, records)),
		"framed snappy": with(codecSnappy, framed),
		"zstd": with(codecZstd, streamed(func(w io.Writer) io.WriteCloser {
			encoder, _ := zstd.NewWriter(w, zstd.WithEncoderConcurrency(1))
			return encoder
		})),
	}
}

func TestRecordsComeBackExactly(t *testing.T) {
	for name, data := range compressed(t, build(sampleRecords()...)) {
		checked, err := Check(data, testLimit)
		if err != nil || checked.MaxTime != 900 || !checked.Keyless {
			t.Fatalf("%s: Check = %v, %v, %v", name, checked.MaxTime, checked.Keyless, err)
		}
		payloads, err := checked.Unpack()
		var got []message.Record
		for _, payload := range payloads {
			got = append(got, (&message.Stored{Payload: payload}).Record())
		}
		if err != nil || !reflect.DeepEqual(got, sampleRecords()) {
			t.Errorf("%s: the records changed, or: %v", name, err)
		}
	}
}

func TestTheLimitHoldsAfterDecompression(t *testing.T) {
	for name, data := range compressed(t, build(message.Record{Parts: message.Parts{Body: make([]byte, testLimit)}})) {
		if _, err := Check(data, testLimit); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s: %v", name, err)
		}
		if _, err := Check(data, testLimit+100); err != nil {
			t.Errorf("%s, under the limit: %v", name, err)
		}
	}
}

func TestAZstdWindowIsNotAllocated(t *testing.T) {
	plain := build(message.Record{})
	records := plain[HeaderSize:]
	const window128MiB, lastRawBlock = 17 << 3, 1
	data := slices.Concat(plain[:HeaderSize], []byte{0x28, 0xb5, 0x2f, 0xfd, 0, window128MiB, byte(len(records)<<3 | lastRawBlock), 0, 0}, records)
	data[atAttributes+1] |= byte(codecZstd)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := Check(reseal(data), testLimit)
	if runtime.ReadMemStats(&after); err != nil || after.TotalAlloc-before.TotalAlloc > testLimit {
		t.Errorf("allocated %d bytes: %v", after.TotalAlloc-before.TotalAlloc, err)
	}
}

func TestFaultyBatchesAreRefused(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func([]byte) []byte
		want  error
	}{
		"a flipped bit":    {func(b []byte) []byte { b[100] ^= 1; return b }, ErrCorrupt},
		"cut short":        {func(b []byte) []byte { return b[:len(b)-1] }, ErrInvalid},
		"two batches":      {func(b []byte) []byte { return append(b, b...) }, ErrInvalid},
		"format 1":         {func(b []byte) []byte { b[atMagic] = 1; return b }, ErrOldFormat},
		"a marker":         {func(b []byte) []byte { b[atAttributes+1] |= controlBit; return reseal(b) }, ErrInvalid},
		"an unknown codec": {func(b []byte) []byte { b[atAttributes+1] |= 5; return reseal(b) }, ErrCorrupt},
		"no producer":      {func(b []byte) []byte { b[atAttributes+1] |= transactionalBit; return reseal(b) }, ErrInvalid},
		"a record missing": {func(b []byte) []byte { b[atCount+3]++; b[atLastDelta+3]++; return reseal(b) }, ErrInvalid},
		"a record extra":   {func(b []byte) []byte { b[atCount+3]--; b[atLastDelta+3]--; return reseal(b) }, ErrInvalid},
	} {
		if _, err := Check(c.spoil(build(sampleRecords()...)), testLimit); !errors.Is(err, c.want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// Whatever is accepted has to be readable later.
func FuzzCheck(f *testing.F) {
	for _, data := range compressed(f, build(sampleRecords()[1:]...)) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if data = slices.Clone(data); len(data) >= HeaderSize {
			reseal(data)
		}
		checked, err := Check(data, testLimit)
		if err != nil {
			return
		}
		if payloads, err := checked.Unpack(); err != nil || len(payloads) != checked.Count() {
			t.Fatalf("unpacked %d of %d records: %v", len(payloads), checked.Count(), err)
		}
	})
}

func TestCompressibleBatchesOfAnySize(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 12 {
		var body []byte
		for size, words := random.IntN(testLimit/2), 1+random.IntN(4); len(body) < size; {
			body = append(body, bytes.Repeat([]byte{byte(random.IntN(words)), 'x'}, 1+random.IntN(200))...)
		}
		plain := build(message.Record{Parts: message.Parts{Body: body}})
		for name, data := range compressed(t, plain) {
			d, c := new(decompressor), codec(Batch(data).attributes()&codecBits)
			if c != codecNone && (d.run(c, data[HeaderSize:], len(plain)-HeaderSize) != nil || !bytes.Equal(d.out, plain[HeaderSize:])) {
				t.Fatalf("%s: %d bytes did not come back", name, len(body))
			}
		}
	}
}
