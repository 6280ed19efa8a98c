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
	var d Deque[string]
	var want, wantFrozen []string
	var frozen Deque[string]
	for step := range 20_000 {
		if random.IntN(50) == 0 {
			if !slices.Equal(frozen.Slice(0, frozen.Len()), wantFrozen) {
				t.Fatalf("step %d: a change reached the snapshot", step)
			}
			frozen, wantFrozen = d.Snapshot(), slices.Clone(want)
		}
		// The list grows through many pages in some phases, and all but empties in the others.
		if random.IntN([]int{5, 400}[step/2000%2]) == 0 {
			indexes := random.Perm(len(want))[:random.IntN(len(want)/2+1)]
			slices.Sort(indexes)
			d.Delete(indexes)
			for _, i := range slices.Backward(indexes) {
				want = slices.Delete(want, i, i+1)
			}
		}
		index := []int{0, len(want), random.IntN(len(want) + 1)}[random.IntN(3)]
		count, with := min(random.IntN(4), len(want)-index), make([]string, random.IntN(5))
		if random.IntN(200) == 0 {
			count = random.IntN(len(want) - index + 1)
		}
		for i := range with {
			with[i] = strconv.Itoa(step + i)
		}
		d.Splice(index, count, with)
		want = slices.Replace(want, index, index+count, with...)
		// Slots that are not in use must be empty, or they would keep old elements alive.
		size := int64(len(strings.Join(want, "")))
		var held int64
		for _, p := range d.ring {
			if p != nil {
				held += int64(len(strings.Join(p.slots[:], "")))
			}
		}
		if got := d.Slice(0, d.Len()); !slices.Equal(got, want) || held != size || len(d.ring) > 4*(len(want)/pageSize+2) {
			t.Fatalf("step %d: %d pages hold %d bytes and %q, and should hold %q", step, len(d.ring), held, got, want)
		}
	}
}
