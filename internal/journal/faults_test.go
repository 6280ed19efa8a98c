package journal

import (
	"errors"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/disk/disktest"
)

func TestFailureIsFinal(t *testing.T) {
	cases := []struct {
		name   string
		op     disktest.Op
		suffix string
		err    error
	}{
		{"frame write", disktest.OpWrite, journalSuffix, syscall.EIO},
		{"frame write on a full disk", disktest.OpWrite, journalSuffix, disk.ErrNoSpace},
		{"fill", disktest.OpWrite, spareSuffix, syscall.EIO},
		{"rename", disktest.OpRename, "", syscall.EIO},
		{"directory sync", disktest.OpSyncDir, "", syscall.EIO},
		{"directory sync on a full disk", disktest.OpSyncDir, "", disk.ErrNoSpace},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d, m := disktest.New(1), model{}
				j := must(m.open(d, small, 0))
				m.commit(t, j, 10)
				failOn(d, c.op, c.suffix, c.err)
				requireIs(t, Wait(t.Context(), j, m.append(j, 4*smallFile)), c.err)
				requireIs(t, j.Err(), c.err)

				synctest.Wait()
				d.SetFault(nil)
				calls := d.Calls()
				requireIs(t, Wait(t.Context(), j, m.append(j, 10)), c.err)
				requireIs(t, <-notify(j, 1), nil)
				requireIs(t, j.Close(), c.err)
				if j.Committed() != 1 || d.Calls() != calls || d.OpenFiles() != 0 {
					t.Fatalf("after failing: committed %d, %d more calls, %d open files", j.Committed(), d.Calls()-calls, d.OpenFiles())
				}
				m = m[:1]
				m.requireAll(t, d.AfterPowerCut(), small, 0)
			})
		})
	}
}

func TestFailedSyncStopsRecovery(t *testing.T) {
	d, m := sample(t)
	failOn(d, disktest.OpSync, journalSuffix, syscall.EIO)
	_, err := m.open(d, small, 0)
	requireIs(t, err, syscall.EIO)
}

// stall fills a disk that has room for two files, and leaves record 5 waiting.
func stall(t *testing.T) (*disktest.Disk, *model, Journal, channelWaiter) {
	d, m := disktest.New(1), &model{}
	d.SetCapacity(2*smallFile + blockSize)
	var alarms atomic.Int32
	j := must(m.open(d, Options{FileSize: smallFile, OnNoSpace: func() { alarms.Add(1) }}, 0))
	m.commit(t, j, 10, 10, 10, 10)
	outcome := notify(j, m.append(j, 10))
	<-time.After(time.Second)
	synctest.Wait()
	if len(outcome) != 0 || j.Err() != nil || alarms.Load() == 0 || countFiles(d, spareSuffix) != 0 {
		t.Fatalf("on a full disk: %d outcomes, error %v, %d alarms, files %q", len(outcome), j.Err(), alarms.Load(), must(d.List()))
	}
	return d, m, j, outcome
}

func TestFullDisk(t *testing.T) {
	run := func(name string, test func(*testing.T)) {
		t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
	}
	run("resumes when space appears", func(t *testing.T) {
		d, m, j, outcome := stall(t)
		d.SetCapacity(1 << 20)
		check(errors.Join(<-outcome, j.Close()))
		m.requireAll(t, d.AfterPowerCut(), small, 0)
	})
	run("resumes at once on release", func(t *testing.T) {
		d, m, j, outcome := stall(t)
		j.Release(2)
		if synctest.Wait(); len(outcome) != 1 {
			t.Fatal("the released file was not used")
		}
		check(errors.Join(<-outcome, j.Close()))
		m.requireAll(t, d.AfterPowerCut(), small, 2)
	})
	run("witnesses the last frame while it waits", func(t *testing.T) {
		d, m, j, _ := stall(t)
		d = d.AfterPowerCut()
		flipFrame(2, 2)(d)
		_, err := m.open(d, small, 0)
		requireIs(t, err, disk.ErrDamaged)
		_ = j.Close()
	})
	run("closes, and opens again", func(t *testing.T) {
		d, m, j, outcome := stall(t)
		requireIs(t, j.Close(), disk.ErrNoSpace)
		requireIs(t, <-outcome, ErrClosed)
		j = must(m.open(d, small, 2))
		if len(*m) != 4 {
			t.Fatalf("recovered through %d", len(*m))
		}
		outcome = notify(j, m.append(j, 10))
		j.Release(2)
		check(errors.Join(<-outcome, j.Close()))
		m.requireAll(t, d.AfterPowerCut(), small, 2)
	})
	run("has no room for the first file", func(t *testing.T) {
		d := disktest.New(1)
		failOn(d, disktest.OpWrite, spareSuffix, disk.ErrNoSpace)
		_, err := new(model).open(d, small, 0)
		requireIs(t, err, disk.ErrNoSpace)
		if d.Used() != 0 {
			t.Fatal("the partial file was left")
		}
	})
}

func TestShortagesAreRetried(t *testing.T) {
	cases := []struct {
		op     disktest.Op
		suffix string
		err    error
	}{
		{disktest.OpCreate, spareSuffix, syscall.EMFILE},
		{disktest.OpOpen, spareSuffix, syscall.EMFILE},
		{disktest.OpOpen, journalSuffix, syscall.EMFILE},
		{disktest.OpCreate, spareSuffix, disk.ErrNoSpace},
		{disktest.OpWrite, spareSuffix, disk.ErrNoSpace},
		{disktest.OpRename, "", disk.ErrNoSpace},
	}
	for _, c := range cases {
		synctest.Test(t, func(t *testing.T) {
			d, m := disktest.New(1), model{}
			j := must(m.open(d, small, 0))
			failOn(d, c.op, c.suffix, c.err)
			outcome := notify(j, m.append(j, smallFile))
			if <-time.After(time.Second); len(outcome) != 0 {
				t.Fatalf("%+v: the record did not wait: %v", c, <-outcome)
			}
			d.SetFault(nil)
			check(errors.Join(<-outcome, j.Close()))
			m.requireAll(t, d.AfterPowerCut(), small, 0)
		})
	}
}
