package deque

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestFollowsSlice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var d Deque
	var want []string
	for step := range 20_000 {
		if random.IntN(20) == 0 {
			indexes := random.Perm(len(want))[:random.IntN(len(want)/2+1)]
			slices.Sort(indexes)
			d.Delete(indexes)
			for _, i := range slices.Backward(indexes) {
				want = slices.Delete(want, i, i+1)
			}
		}
		index := []int{0, len(want), random.IntN(len(want) + 1)}[random.IntN(3)]
		count, with := min(random.IntN(4), len(want)-index), make([]string, random.IntN(5))
		for i := range with {
			with[i] = strconv.Itoa(step + i)
		}
		d.Splice(index, count, with)
		want = slices.Replace(want, index, index+count, with...)
		// Slots that are not in use must be empty, or they would keep old elements alive.
		size := int64(len(strings.Join(want, "")))
		if !slices.Equal(d.Slice(0, d.Len()), want) || d.Bytes() != size || int64(len(strings.Join(d.ring, ""))) != size || len(d.ring) > 4*len(want)+2*minRing {
			t.Fatalf("step %d: the ring %q should hold %q", step, d.ring, want)
		}
	}
}
