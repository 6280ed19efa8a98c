package message

import (
	"cmp"
	"math"
	"testing"

	"github.com/sluice/sluice/internal/codec"
)

func TestIDsCompareAndCodeAgainstAnyOther(t *testing.T) {
	rising := []ID{{}, {0, 1}, {0, math.MaxUint64}, {1, 0}, {1 << 63, 5}, MaxID()}
	for i, a := range rising {
		for j, b := range rising {
			if a.Compare(b) != cmp.Compare(i, j) || a.Less(b) != (i < j) {
				t.Errorf("%v and %v are out of order", a, b)
			}
			var encoder codec.Codec
			a.Code(&encoder, b)
			got, decoder := ID{}, codec.Decoder(encoder.Buffer())
			if got.Code(&decoder, b); got != a || decoder.Finish() != nil {
				t.Errorf("%v after %v comes back as %v", a, b, got)
			}
		}
	}
}

func TestIDNeighbours(t *testing.T) {
	for before, after := range map[ID]ID{{}: {0, 1}, {4, math.MaxUint64}: {5, 0}} {
		if got, ok := before.Next(); !ok || got != after {
			t.Errorf("after %v: %v, %t", before, got, ok)
		}
		if got, ok := after.Previous(); !ok || got != before {
			t.Errorf("before %v: %v, %t", after, got, ok)
		}
	}
	if id, ok := MaxID().Next(); ok {
		t.Errorf("%v follows the greatest ID", id)
	}
	if id, ok := (ID{}).Previous(); ok {
		t.Errorf("%v precedes the zero ID", id)
	}
}

func TestIDText(t *testing.T) {
	if got := (ID{12, math.MaxUint64}).String(); got != "12-18446744073709551615" {
		t.Error(got)
	}
}
