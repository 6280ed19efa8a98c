package engine

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/internal/disk/disktest"
	"github.com/sluice/sluice/internal/journal"
)

var seeds = flag.Uint64("seeds", 12, "how many seeds each random test runs")

func forSeeds(t *testing.T, run func(t *testing.T, seed uint64, random *rand.Rand)) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { run(t, seed, rand.New(rand.NewPCG(seed, 1))) })
		})
	}
}

func TestEngineFollowsModel(t *testing.T) {
	forSeeds(t, func(t *testing.T, seed uint64, random *rand.Rand) {
		steps, d := stepper{Rand: random, model: model{}}, disktest.New(seed)
		inMemory, onDisk := start(t, nil, tiny()), start(t, d, tiny())
		for i := range 500 {
			next := steps.next()
			inMemory.do(next)
			onDisk.do(next)
			if random.IntN(60) == 0 {
				must(t, onDisk.Close())
				wantEqual(t, d.OpenFiles(), 0)
				d = d.AfterPowerCut()
				onDisk = start(t, d, tiny())
			}
			if i%5 == 0 {
				wantEqual(t, inMemory.picture(), steps.model.picture())
				wantEqual(t, onDisk.picture(), steps.model.picture())
			}
		}
	})
}

// history is the states that a crash may leave: the last acknowledged one, and all after it.
type history struct {
	models    []model
	positions []journal.Position
}

func (h *history) add(m model, at journal.Position) {
	h.models, h.positions = append(h.models, m.clone()), append(h.positions, at)
}

func (h *history) acknowledge(committed journal.Position) {
	for len(h.models) > 1 && h.positions[1] <= committed {
		h.models, h.positions = h.models[1:], h.positions[1:]
	}
}

// runUntilFailure keeps several steps in flight, as a pipeline does.
func runUntilFailure(b broker, steps *stepper, limit int) *history {
	const never = ^journal.Position(0)
	h := new(history)
	h.add(steps.model, 0)
	for range limit {
		at, err := b.Do(b.t.Context(), steps.next())
		if err != nil {
			if !errors.Is(err, ErrFailed) && !errors.Is(err, disktest.ErrPowerCut) && !errors.Is(err, errInjected) {
				b.t.Fatal(err)
			}
			h.add(steps.model, never)
			break
		}
		h.add(steps.model, max(at, h.positions[len(h.positions)-1]))
		if steps.IntN(3) == 0 && b.Await(b.t.Context(), at) != nil {
			break
		}
		if steps.IntN(100) == 0 {
			time.Sleep(reclaimEvery) // on the simulated clock
		}
	}
	h.acknowledge(b.Journal().Committed())
	return h
}

// recoverFrom crashes a disk, perhaps again during recovery, and checks what is left.
func recoverFrom(t *testing.T, old broker, d *disktest.Disk, steps *stepper, h *history) (broker, *disktest.Disk) {
	crash := func() { d = pick(steps.Rand, d.AfterPowerCut, d.AfterPowerCut, d.AfterKill)() }
	crash()
	_ = old.Close()
	for steps.IntN(3) == 0 {
		d.CutPowerAfter(1 + steps.IntN(12))
		e, err := Open(d, tiny())
		if crash(); err == nil {
			_ = e.Close()
		} else {
			wantError(t, err, disktest.ErrPowerCut)
		}
	}
	b := start(t, d, tiny())
	got := b.picture()
	i := slices.IndexFunc(h.models, func(m model) bool { return m.picture() == got })
	if i < 0 {
		t.Fatalf("recovered:%s\n\nlast acknowledged:%s", got, h.models[0].picture())
	}
	steps.model = h.models[i]
	return b, d
}

func TestCrashKeepsWhatWasAcknowledged(t *testing.T) {
	forSeeds(t, func(t *testing.T, seed uint64, random *rand.Rand) {
		steps, d := &stepper{Rand: random, model: model{}}, disktest.New(seed)
		b := start(t, d, tiny())
		for range 20 {
			d.CutPowerAfter(1 + random.IntN(90))
			b, d = recoverFrom(t, b, d, steps, runUntilFailure(b, steps, 300))
		}
	})
}

var errInjected = errors.New("injected fault")

// Random cuts mostly hit commits, so this aims at each call of a flush and a checkpoint.
func TestEveryStageCanFail(t *testing.T) {
	stages := []struct {
		op   disktest.Op
		file string
	}{
		{disktest.OpWrite, ".journal"}, {disktest.OpCreate, ".segment"}, {disktest.OpWrite, ".segment"}, {disktest.OpSync, ".segment"},
		{disktest.OpCreate, ".draft"}, {disktest.OpWrite, ".draft"}, {disktest.OpSync, ".draft"}, {disktest.OpRename, ".draft"},
		{disktest.OpSyncDir, ""}, {disktest.OpRemove, ".segment"}, {disktest.OpRename, ".journal"},
	}
	for _, stage := range stages {
		for _, cut := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s %s, power cut %t", stage.op, stage.file, cut), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					steps, d := &stepper{Rand: rand.New(rand.NewPCG(7, 7)), model: model{}}, disktest.New(7)
					b := start(t, d, tiny())
					var reached atomic.Int32
					for range 3 {
						var calls atomic.Int32
						faulty := d
						d.SetFault(func(op disktest.Op, name string) error {
							if op != stage.op || !strings.HasSuffix(name, stage.file) || calls.Add(1) != 2 {
								return nil
							}
							if reached.Add(1); cut {
								faulty.CutPowerAfter(1)
								return nil
							}
							return errInjected
						})
						b, d = recoverFrom(t, b, d, steps, runUntilFailure(b, steps, 250))
					}
					if reached.Load() == 0 {
						t.Fatal("the stage was never reached")
					}
				})
			})
		}
	}
}
