package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"reflect"
	"testing"
)

type record struct {
	signed  int64
	narrow  int32
	rising  uint64
	flag    bool
	name    string
	body    []byte
	numbers []uint32
}

func (r *record) code(c *Codec) {
	Number(c, &r.signed)
	Number(c, &r.narrow)
	Delta(c, &r.rising, 1000)
	c.Bool(&r.flag)
	c.String(&r.name)
	c.Bytes(&r.body)
	for i := range Slice(c, &r.numbers) {
		Number(c, &r.numbers[i])
	}
}

func (r record) encode() []byte {
	var c Codec
	r.code(&c)
	return c.Buffer()
}

func decode(data []byte) (r record, err error) {
	c := Decoder(data)
	r.code(&c)
	return r, c.Finish()
}

func TestOnlyTheWholeEncodingDecodes(t *testing.T) {
	for _, want := range []record{
		{body: []byte{}, numbers: []uint32{}},
		{127, 128, 1001, true, "é", []byte{0, 0xff}, []uint32{0, math.MaxUint32}},
		{math.MinInt64, math.MinInt32, 999, false, "", make([]byte, 200), []uint32{1}},
		{math.MaxInt64, -1, math.MaxUint64, true, "a", []byte{1}, []uint32{1}},
	} {
		data := want.encode()
		if got, err := decode(data); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
		for n := range data {
			if _, err := decode(data[:n]); !errors.Is(err, ErrMalformed) {
				t.Errorf("%d bytes of %x: %v", n, data, err)
			}
		}
		if _, err := decode(append(data, 0)); !errors.Is(err, ErrMalformed) {
			t.Errorf("a byte after %x: %v", data, err)
		}
	}
}

// Files on users' disks depend on these bytes.
func TestEncodingIsStable(t *testing.T) {
	got := record{300, 1, 1002, true, "a", []byte("bc"), []uint32{7}}.encode()
	if want := []byte{0xac, 2, 1, 2, 1, 1, 'a', 2, 'b', 'c', 1, 7}; !bytes.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}

func TestImpossibleLengthIsRefusedBeforeAllocating(t *testing.T) {
	for _, length := range []uint64{3, 1 << 40, 1 << 63, math.MaxUint64} {
		c := Decoder(append(binary.AppendUvarint(nil, length), 1, 2))
		if items := Slice(&c, new([]int)); len(items) > 0 || !errors.Is(c.Err(), ErrMalformed) {
			t.Errorf("length %d: %d items, %v", length, len(items), c.Err())
		}
	}
}

func TestFirstFailureStopsDecoding(t *testing.T) {
	first, n := errors.New("first"), 9
	c := Decoder([]byte{5})
	c.Fail(first)
	Number(&c, &n)
	if err := c.Finish(); n != 0 || !errors.Is(err, first) {
		t.Errorf("got %d, %v", n, err)
	}
}

func TestAppendingToDecodedBytesSparesTheInput(t *testing.T) {
	c := Decoder([]byte{1, 'a', 1, 'b'})
	var first, second []byte
	c.Bytes(&first)
	first = append(first, 0, 0)
	if c.Bytes(&second); string(first) != "a\x00\x00" || string(second) != "b" {
		t.Errorf("got %q and %q", first, second)
	}
}
