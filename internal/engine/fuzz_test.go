package engine

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/disk/disktest"
	"github.com/sluice/sluice/internal/segment"
)

// samples returns what random steps write: their records, joined, and the body of a checkpoint.
func samples(f *testing.F, seed uint64) (records, checkpointBody []byte) {
	steps, b := stepper{Rand: rand.New(rand.NewPCG(seed, 2)), model: model{}}, start(f, disktest.New(seed), Options{})
	for range 40 {
		next := steps.next()
		b.do(func(tx *Tx) error {
			defer func() { records = append(records, tx.record.Buffer()...) }()
			return next(tx)
		})
	}
	must(f, b.Close())
	c := coder{Codec: codec.Encoder(nil)}
	b.freeze().code(&c)
	return records, c.Buffer()
}

// Checksums catch damage. Decoders must survive whatever gets past them anyway.
func FuzzRecord(f *testing.F) {
	for seed := range uint64(4) {
		records, _ := samples(f, seed)
		st := newState(tiny().Tuning)
		must(f, st.replay(records))
		f.Add(records)
	}
	f.Fuzz(func(_ *testing.T, record []byte) {
		st := newState(tiny().Tuning)
		_ = st.replay(record)
	})
}

func FuzzCheckpoint(f *testing.F) {
	decode := func(body []byte) error {
		data := binary.LittleEndian.AppendUint32([]byte(checkpointMagic), checkpointVersion)
		data = append(binary.LittleEndian.AppendUint32(data, checkpointSum(0, body)), body...)
		st, cp := newState(tiny().Tuning), checkpoint{manifest: segment.Manifest{}}
		return errorOf(cp.decode(data, &st))
	}
	for seed := range uint64(4) {
		_, body := samples(f, seed)
		must(f, decode(body))
		f.Add(body)
	}
	f.Fuzz(func(_ *testing.T, body []byte) { _ = decode(body) })
}
