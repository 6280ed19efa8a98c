package kafka

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/bench/internal/load"
)

// recorder is a load.Link that keeps the last batch it was asked to encode.
type recorder struct {
	load.Link
	batch []byte
}

func (r *recorder) AppendPublish(dst []byte, _ int, bodies []byte) []byte {
	r.batch = encodeBatch(bodies, load.Shape{BodySize: load.BodySize})
	return append(dst, r.batch...)
}

func batchOf(t *testing.T, records int) []byte {
	var r recorder
	shape := load.Shape{Conns: 1, Depth: 1, Batch: records, BodySize: load.BodySize, Streams: 1}
	if _, err := load.NewProducers(shape, func() (load.Link, error) { return &r, nil }); err != nil {
		t.Fatal(err)
	}
	return r.batch
}

func TestDamageIsFound(t *testing.T) {
	const firstRecord = 61
	good := batchOf(t, 3)
	if n, _, err := checkBatch(good, 0, load.BodySize); n != 3 || err != nil {
		t.Fatalf("an intact batch gave %d records and %v", n, err)
	}
	for want, damage := range map[string]func([]byte){
		"is damaged":  func(b []byte) { b[len(b)-20]++ },
		"never sent":  func(b []byte) { b[len(b)-20]++; seal(b) },
		"starts at 1": func(b []byte) { b[lengthAt-1]++ },
		"claims 4":    func(b []byte) { b[firstRecord-1]++; seal(b) },
		"length of 0": func(b []byte) { b[firstRecord] = 0; seal(b) },
	} {
		batch := slices.Clone(good)
		damage(batch)
		if _, _, err := checkBatch(batch, 0, load.BodySize); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestPartOfABatchIsLeft(t *testing.T) {
	whole := batchOf(t, 2)
	for cut := range whole {
		first, rest := cutBatch(slices.Concat(whole, whole[:cut]))
		if second, _ := cutBatch(rest); !bytes.Equal(first, whole) || second != nil {
			t.Fatalf("with %d bytes more: batches of %d and %d bytes", cut, len(first), len(second))
		}
	}
}
