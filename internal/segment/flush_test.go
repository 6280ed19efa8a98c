package segment

import (
	"errors"
	"testing"

	"github.com/sluice/sluice/internal/disk/disktest"
)

func TestMostlyDeadFileIsRewrittenWhenFoundSoTwice(t *testing.T) {
	f, m := newFixture(t, 512, 0), newModelled(512)
	m.append(200, 100)
	f.flush(nil, m)
	full := f.disk.Used()
	m.remove(t, 3, 197)
	if _, result := f.flush(nil, m); !result.MoreToFree || f.disk.Used() != full {
		t.Fatalf("at first sight: MoreToFree %t, %d of %d bytes", result.MoreToFree, f.disk.Used(), full)
	}
	f.options.RewriteBudget = 0
	if _, result := f.flush(nil, m); !result.MoreToFree || f.disk.Used() != full {
		t.Fatalf("with no budget: MoreToFree %t, %d of %d bytes", result.MoreToFree, f.disk.Used(), full)
	}
	f.options.RewriteBudget = 1
	if _, result := f.flush(nil, m); result.MoreToFree || f.disk.Used() > full/10 || f.store.Size() != f.disk.Used() {
		t.Fatalf("with a budget: MoreToFree %t, %d of %d bytes", result.MoreToFree, f.disk.Used(), full)
	}
	f.requireAll(m)
}

func TestSmallExtentsAreMerged(t *testing.T) {
	f, m := newFixture(t, 4096, 0), newModelled(4096)
	for range 50 {
		m.append(1, 10)
		if f.flush(nil, m); len(m.log.extents) > 17 || f.store.Files() > 17 {
			t.Fatalf("%d extents in %d files", len(m.log.extents), f.store.Files())
		}
	}
	f.requireAll(m)
}

func TestMergingStopsAtTheBudget(t *testing.T) {
	f, m := newFixture(t, 4096, 0), newModelled(4096)
	f.options.RewriteBudget = 0
	for range 40 {
		m.append(1, 10)
		f.flush(nil, m)
	}
	f.options.RewriteBudget = 1
	if f.flush(nil, m); len(m.log.extents) != 40-16+1 {
		t.Errorf("%d extents are left, want only the shortest run merged", len(m.log.extents))
	}
	f.requireAll(m)
}

// Each run between holes is a block, so these extents are small but full.
func TestExtentsThatCannotMergeAreLeftAlone(t *testing.T) {
	f, m := newFixture(t, 64<<10, 0), newModelled(64<<10)
	for range 33 * blocksPerExtent {
		m.append(1, 10)
		m.skip(1)
	}
	f.flush(nil, m)
	if _, result := f.flush(nil, m); len(result.Changed) > 0 {
		t.Errorf("%d extents were written again for nothing", len(m.log.extents))
	}
}

func TestFlushLargerThanOneWrite(t *testing.T) {
	f, m := newFixture(t, 64<<10, 0), newModelled(64<<10)
	m.append(5, writeSize/4)
	stored, _ := f.flush(nil, m)
	f.restart(stored...)
	f.requireAll(stored[0])
}

func TestFailedFlushLeavesNothingAndCanBeRetried(t *testing.T) {
	injected := errors.New("injected")
	for failing, final := range map[disktest.Op]bool{
		disktest.OpCreate: false, disktest.OpWrite: false, disktest.OpSync: true, disktest.OpSyncDir: true,
	} {
		f, m := newFixture(t, 100, 0), newModelled(100)
		m.append(10, 10)
		f.disk.SetFault(func(op disktest.Op, _ string) error {
			if op == failing {
				return injected
			}
			return nil
		})
		_, err := f.store.Flush([]*Log{&m.snapshot().log}, f.options)
		if !errors.Is(err, injected) || errors.Is(err, ErrSyncFailed) != final || f.disk.Used() > 0 || f.disk.OpenFiles() > 0 {
			t.Errorf("failed %s: %v, leaving %d bytes and %d open files", failing, err, f.disk.Used(), f.disk.OpenFiles())
		}
		f.disk.SetFault(nil)
		f.flush(nil, m)
		f.requireAll(m)
	}
}
