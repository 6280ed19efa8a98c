package engine

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/disk/disktest"
	"github.com/sluice/sluice/internal/message"
)

func keyed(key, text string) message.Payload {
	parts := message.Parts{Body: []byte(text)}
	if key != "" {
		parts.Key = []byte(key)
	}
	return message.AppendParts(nil, &parts)
}

func (b broker) configureGroup(stream, group, options string) {
	b.t.Helper()
	b.do(func(tx *Tx) error { return tx.ConfigureGroup(named(stream), group, settings(options)) })
}

func (b broker) totals(stream, group string) GroupTotals {
	b.t.Helper()
	return ask(b, func(tx *Tx) (GroupTotals, error) { return tx.GroupTotals(named(stream), group) })
}

// orderModel is a group with order key: what it has yet to be given, and what it holds.
type orderModel struct{ waiting, pending []message.Stored }

func keyOf(m message.Stored) string { return string(m.Payload.Key()) }

func (o *orderModel) eligible(i int) bool {
	key := keyOf(o.waiting[i])
	same := func(m message.Stored) bool { return keyOf(m) == key }
	return key == "" || !slices.ContainsFunc(o.pending, same) && !slices.ContainsFunc(o.waiting[:i], same)
}

func (o *orderModel) check(t *testing.T, delivered []message.Stored) {
	for _, m := range delivered {
		i := slices.IndexFunc(o.waiting, func(w message.Stored) bool { return w.ID == m.ID })
		if i < 0 || !o.eligible(i) {
			t.Fatalf("%v with key %q was delivered out of turn", m.ID, keyOf(m))
		}
		o.waiting, o.pending = slices.Delete(o.waiting, i, i+1), append(o.pending, m)
	}
	for i := 0; len(delivered) == 0 && i < len(o.waiting); i++ {
		if o.eligible(i) {
			t.Fatalf("%v with key %q was held up", o.waiting[i].ID, keyOf(o.waiting[i]))
		}
	}
}

func TestKeyOrderFollowsModel(t *testing.T) {
	forSeeds(t, func(t *testing.T, seed uint64, random *rand.Rand) {
		d := disktest.New(seed)
		b, groups, keys := start(t, d, tiny()), []*orderModel{{}, {}}, pick(random, 2, 5, 40)
		b.configure("s", pick(random, "retain all", "retain unacked"))
		b.configureGroup("s", "0", "order key")
		b.configureGroup("s", "1", "order key")
		forget := func(gone func(message.Stored) bool) {
			for _, g := range groups {
				g.waiting = slices.DeleteFunc(g.waiting, gone)
			}
		}
		for step := 0; step < 900 || len(groups[0].waiting)+len(groups[0].pending)+len(groups[1].waiting)+len(groups[1].pending) > 0; step++ {
			i := random.IntN(2)
			g, name := groups[i], fmt.Sprint(i)
			switch roll := random.IntN(100); {
			case roll < 50 && step < 900:
				payload := keyed(strings.Repeat("k", random.IntN(keys+1)), strings.Repeat(".", random.IntN(200)))
				added, err := b.tryAdd("s", payload)
				must(t, err)
				for _, g := range groups {
					g.waiting = append(g.waiting, message.Stored{ID: added.ID, Payload: payload})
				}
			case roll < 73:
				g.check(t, b.deliver("s", name, 1+random.IntN(6)))
			case roll < 95:
				random.Shuffle(len(g.pending), func(i, j int) { g.pending[i], g.pending[j] = g.pending[j], g.pending[i] })
				kept := random.IntN(len(g.pending)/2 + 1)
				b.ack("s", name, g.pending[kept:]...)
				g.pending = g.pending[:kept]
			case roll < 98 && len(g.waiting) > 0:
				id := g.waiting[random.IntN(len(g.waiting)/8+1)].ID
				if random.IntN(3) > 0 {
					b.do(func(tx *Tx) error { return errorOf(tx.DeleteMessages(named("s"), []message.ID{id}, KeepReferences)) })
					forget(func(m message.Stored) bool { return m.ID == id })
				} else {
					b.do(func(tx *Tx) error { return errorOf(tx.Trim(named("s"), Trim{By: TrimBelowID, MinID: id})) })
					forget(func(m message.Stored) bool { return m.ID.Less(id) })
				}
			case roll >= 98:
				d = d.AfterPowerCut()
				_ = b.Close()
				b = start(t, d, tiny())
			}
			totals := b.totals("s", name)
			wantEqual(t, [2]int64{totals.Waiting, totals.Pending}, [2]int64{int64(len(g.waiting)), int64(len(g.pending))})
		}
		if info := b.info("s"); info.Options.Retain == RetainUnacked {
			wantEqual(t, info.Length, 0)
		}
	})
}

func TestStuckKeyCostsNothingPerMessage(t *testing.T) {
	simulated(t, func(t *testing.T, d *disktest.Disk) {
		const pairs = 20_000
		b := start(t, d, Options{})
		b.configure("s", "retain unacked")
		b.configureGroup("s", "g", "order key")
		payloads := slices.Repeat([]message.Payload{keyed("stuck", "x"), keyed("", "free")}, pairs)
		payloads = append(payloads, slices.Repeat(payloads[:1], pairs)...)
		payloads = append(payloads, keyed("other", "last"))
		b.do(func(tx *Tx) error {
			return tx.AppendAll(named("s"), payloads, &AppendOptions{}, make([]Appended, len(payloads)))
		})
		stuck, before := b.deliver("s", "g", 1), b.Memory().Used()
		for done := 0; done <= pairs; {
			batch := b.deliver("s", "g", 1000)
			if done += len(batch); len(batch) == 0 {
				t.Fatalf("only %d messages got past the stuck key", done)
			}
			b.ack("s", "g", batch...)
		}
		if grown := b.Memory().Used() - before; grown > 4<<10 {
			t.Fatalf("the messages behind one key took %d bytes", grown)
		}
		wantEqual(t, b.totals("s", "g").Deferred, 2*pairs-1)
		b.ack("s", "g", stuck...)
		wantEqual(t, b.deliver("s", "g", 10)[0].Offset, 2)
	})
}
