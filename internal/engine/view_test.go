package engine

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sluice/sluice/internal/codec"
)

// encoded has the hot messages' bounds too, as part of each log.
func (v *view) encoded() []byte {
	c := coder{Codec: codec.Encoder(nil)}
	v.code(&c)
	// Maps are stored in any order.
	return slices.Sorted(slices.Values(c.Buffer()))
}

func TestChangesWhileAViewIsTakenStayOutOfIt(t *testing.T) {
	for seed := range uint64(10) {
		steps, b := stepper{Rand: rand.New(rand.NewPCG(seed, 3)), model: model{}}, start(t, nil, Options{})
		run := func() {
			for range 1 + steps.IntN(20) {
				b.do(steps.next())
			}
		}
		for round := range 40 {
			run()
			want := b.freeze().encoded()
			for _, s := range b.state.streams {
				s.frozen = nil // or else the view would only have to reuse the copies
			}
			begun := b.beginFreezing()
			run()
			if !bytes.Equal(b.finishFreezing(begun).encoded(), want) {
				t.Fatalf("seed %d, round %d: the view has changes from after its position", seed, round)
			}
		}
	}
}
