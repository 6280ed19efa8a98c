package journal

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/internal/disk/disktest"
)

// history is one journal's life over many crashes.
type history struct {
	t      *testing.T
	name   string
	random *rand.Rand
	disk   *disktest.Disk

	mu         sync.Mutex
	records    model
	promised   Position // committed or replayed, so it may never be lost
	checkpoint Position
	exists     bool
}

// run recovers, then appends from several goroutines until they finish or the
// power fails. It reports whether the power stayed on.
func (h *history) run(recordsEach int) bool {
	j, err := h.records.open(h.disk, Options{FileSize: smallFile, Spares: 2, MustExist: h.exists}, h.checkpoint)
	if err != nil {
		return h.survived(err)
	}
	if j.Committed() < h.promised {
		h.t.Fatalf("%s: recovered through %d, but %d was promised", h.name, j.Committed(), h.promised)
	}
	h.promised, h.exists = j.Committed(), true
	var writers sync.WaitGroup
	for range 3 {
		random := rand.New(rand.NewPCG(h.random.Uint64(), 0))
		writers.Go(func() {
			for range recordsEach {
				h.write(j, random)
			}
		})
	}
	writers.Wait()
	err = j.Close()
	if open := h.disk.OpenFiles(); open != 0 {
		h.t.Fatalf("%s: %d files are still open", h.name, open)
	}
	return h.survived(err)
}

func (h *history) survived(err error) bool {
	if err != nil {
		requireIs(h.t, fmt.Errorf("%s: %w", h.name, err), disktest.ErrPowerCut)
	}
	return err == nil
}

func (h *history) write(j Journal, random *rand.Rand) {
	size := random.IntN([]int{2, 300, 300, 5000, 20_000}[random.IntN(5)])
	h.mu.Lock()
	at := h.records.append(j, size)
	h.mu.Unlock()
	if Wait(h.t.Context(), j, at) != nil {
		return
	}
	h.mu.Lock()
	h.promised = max(h.promised, at)
	if random.IntN(4) == 0 {
		h.checkpoint = max(h.checkpoint, at)
		j.Release(at)
	}
	h.mu.Unlock()
	if random.IntN(6) == 0 {
		<-time.After(2 * witnessDelay)
	}
}

func (h *history) crash() {
	if h.random.IntN(2) == 0 {
		h.disk = h.disk.AfterKill()
	} else {
		h.disk = h.disk.AfterPowerCut()
	}
}

// The seed fixes the workload and the disk's choices; the scheduler adds the
// interleaving, and the model must hold under all of them.
func TestCrashAtEveryCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for seed := range uint64(20) {
			for call, finished := 1, false; !finished; call++ {
				h := &history{
					t: t, name: fmt.Sprintf("seed %d, call %d", seed, call),
					random: rand.New(rand.NewPCG(seed, 0)), disk: disktest.New(seed<<32 | uint64(call)),
				}
				h.disk.CutPowerAfter(call)
				finished = h.run(6)
				// Crash again, during recovery or soon after it.
				h.random = rand.New(rand.NewPCG(seed, uint64(call)))
				for range 3 {
					h.crash()
					h.disk.CutPowerAfter(1 + h.random.IntN(30))
					h.run(h.random.IntN(3))
				}
				h.crash()
				if !h.run(0) {
					t.Fatalf("%s: the last recovery failed", h.name)
				}
			}
		}
	})
}

func TestRestartsPileNothingUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for call := 1; call <= 16; call++ {
			d, m := sample(t)
			h := &history{t: t, random: rand.New(rand.NewPCG(1, 0)), disk: d, records: m, promised: 6, exists: true}
			for round := range 25 {
				h.name = fmt.Sprintf("call %d, round %d", call, round)
				h.disk.CutPowerAfter(call)
				h.run(0)
				h.crash()
				if journals, spares := countFiles(h.disk, journalSuffix), countFiles(h.disk, spareSuffix); journals > 6 || spares > 3 {
					t.Fatalf("%s: %d journal files and %d spares", h.name, journals, spares)
				}
			}
			h.records.requireAll(t, h.disk, small, 0)
		}
	})
}

// A frame that a killed process left unsynced must not be replayed and then lost.
func TestReplayedRecordsSurviveALaterPowerCut(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			d, m := disktest.New(seed), model{}
			j := must(m.open(d, small, 0))
			m.commit(t, j, 10)
			synctest.Wait()
			d.CutPowerAfter(1)
			m.append(j, 3000)
			requireIs(t, j.Close(), disktest.ErrPowerCut)
			d = d.AfterKill()
			m.requireAll(t, d, small, 0)
			m.requireAll(t, d.AfterPowerCut(), small, 0)
		})
	}
}

// Recovery removes files, and random histories seldom reach the states in which
// the order of that matters.
func TestKillThenPowerCutDuringRecovery(t *testing.T) {
	for name, arrange := range map[string]func(*disktest.Disk, *model){
		"two files with no frames": func(d *disktest.Disk, _ *model) {
			flipFrame(4, 1)(d)
			flipFrame(4, 2)(d)
		},
		"everything released": func(d *disktest.Disk, m *model) {
			j := must(m.open(d, small, 6))
			j.Release(6)
			check(j.Close())
		},
	} {
		t.Run(name, func(t *testing.T) {
			start, m := sample(t)
			arrange(start, &m)
			const calls, seeds = 12, 8
			for i := range calls * calls * seeds {
				h := &history{
					t: t, name: fmt.Sprint("attempt ", i), disk: start.AfterKill(),
					random: rand.New(rand.NewPCG(1, 0)), records: m, checkpoint: 6, exists: true,
				}
				h.disk.CutPowerAfter(1 + i%calls)
				h.run(0)
				h.disk = h.disk.AfterKill()
				h.disk.CutPowerAfter(1 + i/calls%calls)
				h.run(0)
				h.disk = h.disk.AfterPowerCut()
				h.records.requireAll(t, h.disk, Options{FileSize: smallFile, MustExist: true}, 6)
			}
		})
	}
}
