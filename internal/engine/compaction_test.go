package engine

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/disk/disktest"
	"github.com/sluice/sluice/internal/message"
)

func keysPerPass(keys int) Options {
	options := tiny()
	options.Tuning.CompactionKeys = keys
	return options
}

func awaitCompaction() {
	time.Sleep(2 * compactEvery) // on the simulated clock
	synctest.Wait()
}

// written is every record of a partition, by offset.
type written []string

func (w written) latest() string {
	last := make(map[string]int)
	for offset, text := range w {
		last[string(recordOf(text).Key)] = offset
	}
	var kept []string
	for offset, text := range w {
		if last[string(recordOf(text).Key)] == offset {
			kept = append(kept, fmt.Sprint(offset, ":", text))
		}
	}
	return strings.Join(kept, " ")
}

// extend writes at least count records to stream "s", in batches and singly.
func (w *written) extend(b broker, random *rand.Rand, keys, count int) {
	for goal := len(*w) + count; len(*w) < goal; {
		from := len(*w)
		for range pick(random, 1, 1, 3, 12) {
			text := fmt.Sprint("k", random.IntN(keys))
			if random.IntN(8) > 0 {
				text += fmt.Sprintf("=%020d", len(*w))
			}
			*w = append(*w, text)
		}
		if r := recordOf((*w)[from]); len(*w) == from+1 && r.Body != nil {
			must(b.t, errorOf(b.tryAdd("s", message.AppendParts(nil, &r.Parts))))
		} else {
			b.produce("s", strings.Join((*w)[from:], " "))
		}
	}
}

func TestCompactionFollowsModel(t *testing.T) {
	forSeeds(t, func(t *testing.T, seed uint64, random *rand.Rand) {
		const keys = 20
		d, w := disktest.New(seed), written{}
		b := start(t, d, keysPerPass([]int{0, 1, 7}[seed%3]))
		if b.configure("s", "retain all"); seed%2 == 0 {
			w.extend(b, random, keys, 100) // these batches stay packed
			b.checkpointNow()
		}
		b.configure("s", "retain latest")
		for range 2 {
			// Less than is there already would not start a round.
			if w.extend(b, random, keys, 3*keys); random.IntN(2) == 0 {
				b, d = b.afterPowerCut(d)
			}
			awaitCompaction()
			b.wantLog("s", w.latest())
			window := ask(b, func(tx *Tx) (Window, error) { return tx.Window(named("s")) })
			wantEqual(t, window.End, message.Offset(len(w)))
		}
		b, _ = b.afterPowerCut(d)
		b.wantLog("s", w.latest())
	})
}

func TestCompactionSpansPagesWithNoDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, w := start(t, nil, Options{}), written{}
		b.configure("s", "retain all")
		w.extend(b, rand.New(rand.NewPCG(1, 1)), 3000, 9000)
		b.configure("s", "retain latest")
		awaitCompaction()
		b.wantLog("s", w.latest())
	})
}

func TestCompactionTellsEmptyFromMissing(t *testing.T) {
	simulated(t, func(t *testing.T, d *disktest.Disk) {
		b := start(t, d, tiny())
		b.configure("s", "retain latest")
		b.add("s", "x")
		b.add("s", "y")
		b.produce("s", "=1 =2 a=1 a=")
		awaitCompaction()
		b.wantLog("s", "0:=x 1:=y 3:=2 5:a=")

		keyless := batchOf(t, anonymous(), -1, "a=2")
		keyless.Keyless = true
		wantError(t, errorOf(b.tryBatch("s", keyless)), batch.ErrInvalid)
	})
}

// churn writes enough to start a round of compaction, and leaves only a record of key z.
func (b broker) churn() {
	b.produce("s", strings.Repeat("z=0 ", 10))
	awaitCompaction()
}

func TestTombstoneStaysForItsLife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := start(t, nil, tiny())
		b.configure("s", "retain latest")
		b.produce("s", "a=1 b=1 a c=")
		must(t, errorOf(b.tryAdd("s", message.AppendParts(nil, &message.Parts{Key: []byte("d")}))))
		awaitCompaction()
		time.Sleep(TombstoneLife - time.Minute)
		b.churn()
		b.wantLog("s", "1:b=1 2:a 3:c= 4:d= 14:z=0")
		time.Sleep(time.Minute)
		b.churn()
		b.wantLog("s", "1:b=1 3:c= 4:d= 24:z=0")
	})
}

func TestOldTombstoneOutlastsThePassThatRemovesItsValue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := start(t, nil, tiny())
		b.configure("s", "retain all")
		b.produce("s", "a=1 b=1 a")
		time.Sleep(2 * TombstoneLife)
		b.configure("s", "retain latest")
		awaitCompaction()
		b.wantLog("s", "1:b=1 2:a")
		b.churn()
		b.wantLog("s", "1:b=1 12:z=0")
	})
}

func TestCompactionWaitsForATransaction(t *testing.T) {
	for commit, want := range map[bool]string{true: "6:a=4 8:b=3", false: "3:a=2 8:b=3"} {
		t.Run(fmt.Sprint("commit ", commit), func(t *testing.T) {
			forRecoveries(t, func(t *testing.T, b broker, restart func() broker) {
				b.configure("s", "retain latest")
				b.produce("s", "a=0 b=0 a=1 a=2 b=1")
				who := b.beginTransaction("t", "s")
				b.send("s", who, 0, "a=3 a=4")
				b.produce("s", "b=2 b=3")
				b = restart()
				awaitCompaction()
				wantEqual(t, b.fetched("s", true), "3:a=2 4:b=1 5:a=3 6:a=4 7:b=2 8:b=3")
				must(t, b.tryEnd(&who, commit, false))
				awaitCompaction()
				b.wantLog("s", want)
			})
		})
	}
}

func TestCompactionGivesSpaceBack(t *testing.T) {
	for _, retain := range []string{"retain all", "retain latest"} {
		t.Run("written under "+retain, func(t *testing.T) {
			simulated(t, func(t *testing.T, d *disktest.Disk) {
				b, w := start(t, d, tiny()), written{}
				b.configure("s", retain)
				for i := range 200 {
					w = append(w, fmt.Sprintf("k%d=%01000d", i%4, i))
					if i%40 == 0 { // so that no file dies whole
						w = append(w, fmt.Sprint("once", i, "=1"))
						b.produce("s", strings.Join(w[len(w)-2:], " "))
					} else {
						b.produce("s", w[len(w)-1])
					}
				}
				b.checkpointNow()
				before := b.store.Size()
				b.configure("s", "retain latest")
				awaitCompaction()
				time.Sleep(10 * reclaimEvery)
				b.wantLog("s", w.latest())
				if after := b.store.Size(); before < 200_000 || after > before/5 {
					t.Fatalf("segments went from %d to %d bytes", before, after)
				}
			})
		})
	}
}

func TestPowerCutDuringCompactionLosesNoLatestValue(t *testing.T) {
	forEveryCut(t, 10, func(t *testing.T, d *disktest.Disk, cut int) bool {
		b, w, random := start(t, d, keysPerPass(3)), written{}, rand.New(rand.NewPCG(1, 1))
		b.configure("s", "retain all")
		w.extend(b, random, 8, 30)
		b.checkpointNow()
		b.configure("s", "retain latest")
		w.extend(b, random, 8, 20)
		d.CutPowerAfter(cut)
		awaitCompaction()
		time.Sleep(2 * reclaimEvery)
		reached := isCut(d)

		b, _ = b.afterPowerCut(d)
		left := " " + b.fetched("s", false) + " "
		for record := range strings.FieldsSeq(w.latest()) {
			if !strings.Contains(left, " "+record+" ") {
				t.Fatalf("%s is not among%s", record, left)
			}
		}
		w.extend(b, random, 2, 50)
		awaitCompaction()
		b.wantLog("s", w.latest())
		return reached
	})
}
