package pending

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/segment"
)

// modelled is a set and the sorted slice that it must equal.
type modelled struct {
	set  Set
	want []Entry
}

func nthID(n int) message.ID { return message.ID{Ms: uint64(n / 50), Seq: uint64(n % 50)} }

func (m *modelled) find(id message.ID) (int, bool) {
	return slices.BinarySearchFunc(m.want, id, func(e Entry, id message.ID) int { return e.ID.Compare(id) })
}

func (m *modelled) store(e Entry) {
	if i, found := m.find(e.ID); found {
		m.set.Replace(&e)
		m.want[i] = e
	} else {
		m.set.Put(&e)
		m.want = slices.Insert(m.want, i, e)
	}
}

// remove also takes up to two entries that follow id.
func (m *modelled) remove(t *testing.T, id message.ID) {
	i, found := m.find(id)
	ids := []message.ID{id}
	for j := i + 1; j < min(len(m.want), i+1+i%3); j++ {
		ids = append(ids, m.want[j].ID)
	}
	run := m.set.Run(ids)
	if len(run) > 0 != found || !slices.Equal(run, m.want[i:i+len(run)]) {
		t.Fatalf("the run of %v is %v", ids, run)
	}
	if found {
		m.want = slices.Delete(m.want, i, i+len(run))
		m.set.Remove(run)
	}
}

func collect(entries iter.Seq[*Entry]) (all []Entry) {
	for e := range entries {
		all = append(all, *e)
	}
	return all
}

func (m *modelled) check(t *testing.T, from message.ID, owner Owner) {
	t.Helper()
	n := len(m.want)
	if last := m.set.Last(); m.set.Len() != n || (last != nil) != (n > 0) || n > 0 && *last != m.want[n-1] {
		t.Fatalf("%d entries end in %v, want %d", m.set.Len(), last, n)
	}
	i, found := m.find(from)
	if got := m.set.Get(from); (got != nil) != found || found && *got != m.want[i] {
		t.Fatalf("Get(%v) = %v", from, got)
	}
	if got := collect(m.set.From(from)); !slices.Equal(got, m.want[i:]) {
		t.Fatalf("From(%v) = %v, want %v", from, got, m.want[i:])
	}
	owned := slices.DeleteFunc(slices.Clone(m.want[i:]), func(e Entry) bool { return e.Owner != owner })
	if got := collect(m.set.OwnedFrom(owner, from)); !slices.Equal(got, owned) {
		t.Fatalf("OwnedFrom(%d, %v) = %v, want %v", owner, from, got, owned)
	}
}

func TestSetMatchesASortedSlice(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			var m modelled
			var snapshots []modelled
			end := 1
			for step := range 200 {
				// Owners are many, so that pages lack some and some share a bit.
				owner, length, from := Owner(random.IntN(130)), random.IntN(2*pageSize), max(0, end-random.IntN(8*pageSize))
				entry := func(n int) Entry { return Entry{ID: nthID(n), Owner: owner, Turn: random.Uint64()} }
				switch random.IntN(8) {
				case 0, 1:
					for stride := 1 + random.IntN(2); length > 0; length, end = length-1, end+stride {
						m.store(entry(end))
					}
				case 2:
					for n := from; n < min(from+length, end); n += 1 + random.IntN(3) {
						m.store(entry(n))
					}
				case 3, 4:
					for n := from; n < from+2*length; n++ {
						if random.IntN(20) > 0 { // leaves stragglers
							m.remove(t, nthID(n))
						}
					}
				case 5:
					for range min(2*length, len(m.want)) {
						m.remove(t, m.want[0].ID)
					}
				case 6:
					for range min(length/4, len(m.want)) {
						m.remove(t, m.want[len(m.want)-1].ID)
					}
				case 7:
					snapshots = append(snapshots, modelled{m.set.Snapshot(), slices.Clone(m.want)})
				}
				if step%2 == 0 {
					from = 0
				}
				m.check(t, nthID(from), owner)
			}
			for _, snapshot := range snapshots {
				snapshot.check(t, message.ID{}, 1)
			}
		})
	}
}

func TestStragglersDoNotHoldWholePages(t *testing.T) {
	const count, every = 100 * pageSize, 100
	var s Set
	for n := range count {
		s.Put(&Entry{ID: nthID(n)})
	}
	for n := range count {
		if n%every > 0 {
			s.Remove(s.Run([]message.ID{nthID(n)}))
		}
	}
	room := 0
	for _, p := range s.pages {
		room += cap(p.buf)
	}
	if s.Len() != count/every || room > 4*s.Len()+2*pageSize {
		t.Errorf("%d entries hold room for %d", s.Len(), room)
	}
}

func TestEntryCodesAgainstAnyBase(t *testing.T) {
	entries := []Entry{
		{},
		{nthID(51), segment.Mark{Offset: 2, Bytes: 3}, 4, 5, 6, 7, 8, 9},
		{message.MaxID(), segment.Mark{Offset: 1 << 60, Bytes: 1 << 61}, 1 << 31, 1 << 30, -1, 1 << 40, 1 << 63, 1<<64 - 1},
	}
	for _, want := range entries {
		for _, base := range entries {
			var encoder codec.Codec
			want.Code(&encoder, &base)
			got, decoder := Entry{}, codec.Decoder(encoder.Buffer())
			if got.Code(&decoder, &base); got != want || decoder.Finish() != nil {
				t.Errorf("%v after %v comes back as %v", want, base, got)
			}
		}
	}
}
