package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/disk/disktest"
)

func realDir(t testing.TB) disk.Dir {
	dir := must(disk.OpenDir(t.TempDir()))
	t.Cleanup(func() { check(dir.Close()) })
	return dir
}

func TestRecordsOfEverySizeOnARealDisk(t *testing.T) {
	dir, m := realDir(t), model{}
	j := must(m.open(dir, Options{}, 0))
	for _, edge := range []int{blockSize, maxFrameSize} {
		fits := edge - frameHeaderSize - prefixSize
		m.commit(t, j, 0, fits, fits+1)
	}
	for _, size := range []int{1, 9 << 20, 0, 60 << 10, 2 << 20} {
		m.append(j, size)
	}
	check(j.Close())
	m.requireAll(t, dir, Options{}, 0)
}

func TestOneWriteServesEveryoneWhoQueued(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, m := disktest.New(1), model{}
		j := must(m.open(d, Options{FileSize: 1 << 20}, 0))
		allow := make(chan struct{})
		d.SetFault(func(op disktest.Op, name string) error {
			if op == disktest.OpWrite && strings.HasSuffix(name, journalSuffix) {
				<-allow
			}
			return nil
		})
		m.append(j, 10)
		synctest.Wait()
		var told, want []Position
		for range 100 {
			at := m.append(j, 100)
			want = append(want, at)
			j.Notify(at, waiterFunc(func(err error) {
				if err == nil && j.Committed() >= at && <-notify(j, at) == nil {
					told = append(told, at)
				}
			}))
		}
		allow <- struct{}{}
		if synctest.Wait(); j.Committed() != 1 || len(told) != 0 {
			t.Fatalf("one write committed through %d and told %v", j.Committed(), told)
		}
		allow <- struct{}{}
		if synctest.Wait(); !slices.Equal(told, want) {
			t.Fatalf("two writes told %v", told)
		}
		if got := j.Written(); got != 4*blockSize {
			t.Errorf("Written = %d, want one block and then three", got)
		}
		close(allow)
		check(j.Close())
	})
}

func TestWaiting(t *testing.T) {
	for name, open := range map[string]func() Journal{
		"disk":    func() Journal { return must(Open(disktest.New(1), small, 40, nil)) },
		"discard": func() Journal { return Discard(40) },
	} {
		t.Run(name, func(t *testing.T) {
			j := open()
			early, never := notify(j, 41), notify(j, 42)
			cancelled, cancel := context.WithCancel(t.Context())
			cancel()
			requireIs(t, Wait(cancelled, j, 41), context.Canceled)
			if at := j.Append(nil); at != 41 {
				t.Fatalf("Append = %d", at)
			}
			check(errors.Join(<-early, Wait(cancelled, j, 41), j.Close(), j.Close(), j.Err()))
			requireIs(t, <-never, ErrClosed)
			requireIs(t, Wait(t.Context(), j, j.Append(nil)), ErrClosed)
			if len(early)+len(never) != 0 {
				t.Error("a waiter was called twice")
			}
		})
	}
}

func TestDiscardCommitsAtOnce(t *testing.T) {
	j := Discard(0)
	if at := j.Append([]byte("record")); j.Committed() != at || j.Written() != 0 {
		t.Fatalf("committed %d of %d, with %d written", j.Committed(), at, j.Written())
	}
}

func TestOneWitnessFollowsIdleness(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, m := disktest.New(1), model{}
		j := must(m.open(d, Options{FileSize: 1 << 20}, 0))
		requireBlocksAfter := func(wait time.Duration, want int64) {
			t.Helper()
			<-time.After(wait)
			if synctest.Wait(); j.Written() != want*blockSize {
				t.Fatalf("wrote %d blocks, want %d", j.Written()/blockSize, want)
			}
		}
		for i := range int64(5) {
			m.commit(t, j, 10)
			requireBlocksAfter(witnessDelay-1, i+1)
		}
		requireBlocksAfter(1, 6)
		requireBlocksAfter(time.Hour, 6)
		check(j.Close())
		requireBlocksAfter(0, 6)
		flipFrame(1, 5)(d)
		_, err := m.open(d, small, 0)
		requireIs(t, err, disk.ErrDamaged)
	})
}

func TestReleasedFilesAreRecycled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, m := disktest.New(1), model{}
		var created atomic.Int32
		d.SetFault(func(op disktest.Op, _ string) error {
			if op == disktest.OpCreate {
				created.Add(1)
			}
			return nil
		})
		j := must(m.open(d, Options{FileSize: smallFile, Spares: 3}, 0))
		if synctest.Wait(); created.Load() != 1 {
			t.Fatalf("opening made %d files", created.Load())
		}
		m.commit(t, j, 10*smallFile)
		synctest.Wait()
		j.Release(1)
		synctest.Wait()
		if journals, spares := countFiles(d, journalSuffix), countFiles(d, spareSuffix); journals != 2 || spares != 3 {
			t.Fatalf("%d journal files and %d spares are left", journals, spares)
		}
		created.Store(0)
		for range 50 {
			j.Release(j.Committed())
			m.commit(t, j, 3000)
			synctest.Wait()
		}
		if created.Load() != 0 {
			t.Errorf("made %d files while there were spares", created.Load())
		}
		check(j.Close())
		m.requireAll(t, d, small, 50)
	})
}

func TestWrittenCountsOnlyWhatIsReplayed(t *testing.T) {
	for after, want := range map[Position]int64{6: 0, 5: 3 * blockSize, 4: 5 * blockSize} {
		d, m := sample(t)
		j := must(m.open(d, small, after))
		if got := j.Written(); got != want {
			t.Errorf("after %d, Written = %d, want %d", after, got, want)
		}
		check(j.Close())
	}
}

func TestLargeBuffersAreLetGo(t *testing.T) {
	for name, afterwards := range map[string]func(*testing.T, *model, Journal){
		"when idle": func(*testing.T, *model, Journal) { <-time.After(witnessDelay) },
		"under small batches": func(t *testing.T, m *model, j Journal) {
			m.commit(t, j, make([]int, 2*batchesPerWindow+2)...)
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := model{}
				j := must(m.open(disktest.New(1), Options{FileSize: 1 << 20}, 0))
				m.commit(t, j, 1<<20, 1<<20)
				afterwards(t, &m, j)
				for range 2 { // The queue has two buffers, which take turns.
					if synctest.Wait(); cap(j.(*fileLog).queue) > alwaysKeptBuffer {
						t.Errorf("the queue keeps %d bytes", cap(j.(*fileLog).queue))
					}
					m.commit(t, j, 1)
				}
				check(j.Close())
			})
		})
	}
}

func TestCommitAllocatesNothing(t *testing.T) {
	j := must(Open(realDir(t), Options{FileSize: 2 << 20}, 0, nil))
	record, outcome := make([]byte, 100), make(channelWaiter, 1)
	// The average is rounded down, which leaves out the preparer's one file.
	allocations := testing.AllocsPerRun(400, func() {
		at := j.Append(record)
		j.Notify(at, outcome)
		check(<-outcome)
		check(Wait(t.Context(), j, at))
	})
	if check(j.Close()); allocations != 0 {
		t.Errorf("%v allocations per commit", allocations)
	}
}

// BenchmarkCommit waits for each record in turn. Beside it, "disk" is the
// limit: the same writes, with no journal.
func BenchmarkCommit(b *testing.B) {
	for _, size := range []int{100, 60 << 10, 2 << 20} {
		record := noise(1, size)
		b.Run(fmt.Sprintf("%dB/journal", size), func(b *testing.B) {
			j := must(Open(realDir(b), Options{}, 0, nil))
			outcome := make(channelWaiter, 1)
			b.SetBytes(int64(size))
			b.ReportAllocs()
			for b.Loop() {
				at := j.Append(record)
				j.Notify(at, outcome)
				check(<-outcome)
				if at%Position((64<<20)/max(size, blockSize)) == 0 { // as a checkpoint would
					j.Release(at)
				}
			}
			check(j.Close())
		})
		b.Run(fmt.Sprintf("%dB/disk", size), func(b *testing.B) {
			s := stock{dir: realDir(b), opts: must(Options{}.withDefaults())}
			check(s.fill())
			w := must(s.dir.OpenWriteThrough(unfilledName))
			buffer := disk.AlignedBuffer(frame{payload: record}.size())
			copy(buffer, record)
			b.SetBytes(int64(size))
			for at, step := int64(0), int64(len(buffer)); b.Loop(); at += step {
				if at+step > s.opts.FileSize {
					at = 0
				}
				must(w.WriteAt(buffer, at))
			}
			check(w.Close())
		})
	}
}
