package engine

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/disk/disktest"
	"github.com/sluice/sluice/internal/message"
)

func (b broker) backup() []byte {
	b.t.Helper()
	var archive bytes.Buffer
	must(b.t, b.Backup(b.t.Context(), &archive))
	return archive.Bytes()
}

func restored(t *testing.T, archive []byte) broker {
	t.Helper()
	d := disktest.New(1)
	must(t, Restore(d, bytes.NewReader(archive), nil))
	return start(t, d.AfterPowerCut(), tiny())
}

// addNumbered appends messages whose bodies are their numbers, padded to size.
func (b broker) addNumbered(stream string, from, to, size int) {
	b.t.Helper()
	b.do(func(tx *Tx) error {
		for ; from < to; from++ {
			if _, err := tx.Append(named(stream), body(fmt.Sprintf("%0*d", size, from)), &AppendOptions{}); err != nil {
				return err
			}
		}
		return nil
	})
}

func filesEnding(t *testing.T, d disk.Dir, suffix string) []string {
	t.Helper()
	names, err := d.List()
	must(t, err)
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, suffix) })
}

// stalledWriter holds its first write until it is resumed.
type stalledWriter struct {
	bytes.Buffer
	stalled, resume chan struct{}
}

func (w *stalledWriter) Write(p []byte) (int, error) {
	if w.Len() == 0 {
		close(w.stalled)
		<-w.resume
	}
	return w.Buffer.Write(p)
}

// stallBackup returns once a backup is under way. finish lets it go on.
func (b broker) stallBackup(ctx context.Context) (finish func() ([]byte, error)) {
	w, done := &stalledWriter{stalled: make(chan struct{}), resume: make(chan struct{})}, make(chan error)
	go func() { done <- b.Backup(ctx, w) }()
	<-w.stalled
	return func() ([]byte, error) {
		close(w.resume)
		err := <-done
		return w.Bytes(), err
	}
}

func TestBackupHoldsMessagesAndGroups(t *testing.T) {
	b := start(t, disktest.New(1), tiny())
	b.addNumbered("jobs", 0, 500, 100)
	b.createGroup("jobs", "workers")
	b.ack("jobs", "workers", b.deliver("jobs", "workers", 10)[:7]...)

	d := disktest.New(2)
	must(t, Restore(d, bytes.NewReader(b.backup()), nil))
	r := start(t, d, tiny())
	wantEqual(t, bodies(r.all("jobs")), bodies(b.all("jobs")))
	wantEqual(t, r.deliver("jobs", "workers", 1)[0].Offset, 10)
	r.ack("jobs", "workers", b.all("jobs")[7:10]...)

	r.add("jobs", "later")
	again := start(t, d.AfterPowerCut(), tiny())
	wantEqual(t, bodies(again.all("jobs")[500:]), "later")
}

func TestBackupOfAnEmptyBroker(t *testing.T) {
	r := restored(t, start(t, disktest.New(1), tiny()).backup())
	wantEqual(t, r.add("jobs", "first").Offset, 0)
}

func TestBackupNeedsADisk(t *testing.T) {
	wantError(t, start(t, nil, Options{}).Backup(t.Context(), io.Discard), ErrInMemory)
}

func TestRestoredAsyncStreamReusesNoOffsets(t *testing.T) {
	b := start(t, disktest.New(1), tiny())
	b.configure("fast", "durability async")
	b.add("fast", "before")
	archive := b.backup()
	after := b.add("fast", "after")

	r := restored(t, archive)
	wantEqual(t, bodies(r.all("fast")), "before")
	if next := r.add("fast", "next"); next.Offset <= after.Offset {
		t.Fatalf("offset %d follows %d", next.Offset, after.Offset)
	}
}

func TestBackupsUnderLoadAreConsistent(t *testing.T) {
	b := start(t, disktest.New(1), tiny())
	var acknowledged atomic.Int64
	pair := func() error {
		payload, streams := body(fmt.Sprintf("%0200d", acknowledged.Load())), []string{"left", "right"}
		defer acknowledged.Add(1)
		return b.try(func(tx *Tx) error {
			for ; len(streams) > 0; streams = streams[1:] {
				if _, err := tx.Append(named(streams[0]), payload, &AppendOptions{}); err != nil {
					return err
				}
			}
			return nil
		})
	}
	must(t, pair())
	type taken struct {
		atLeast int
		archive bytes.Buffer
		err     error
	}
	backups := make([]taken, 8)
	var running sync.WaitGroup
	for i := range backups {
		running.Go(func() {
			backups[i].atLeast = int(acknowledged.Load())
			backups[i].err = b.Backup(t.Context(), &backups[i].archive)
		})
		for range 60 {
			must(t, pair())
		}
	}
	running.Wait()
	for i := range backups {
		must(t, backups[i].err)
		r := restored(t, backups[i].archive.Bytes())
		left, right := r.all("left"), r.all("right")
		if len(right) < backups[i].atLeast || len(left)-len(right) > 1 || len(left) < len(right) {
			t.Fatalf("backup %d has %d and %d messages, after %d pairs", i, len(left), len(right), backups[i].atLeast)
		}
		for n, m := range slices.Concat(left, right) {
			number, err := strconv.Atoi(string(m.Payload.Parts().Body))
			must(t, err)
			wantEqual(t, number, n%len(left))
		}
	}
}

func TestSlowBackupKeepsItsFilesAndStallsNothing(t *testing.T) {
	d := disktest.New(1)
	b := start(t, d, tiny())
	b.addNumbered("old", 0, 600, 1000)
	want := bodies(b.all("old"))
	finish := b.stallBackup(t.Context())

	b.do(func(tx *Tx) error { return tx.Delete(named("old")) })
	b.addNumbered("new", 0, 300, 1000)
	wantEqual(t, len(restored(t, b.backup()).all("new")), 300)
	b.do(func(tx *Tx) error { return tx.Delete(named("new")) })

	archive, err := finish()
	must(t, err)
	wantEqual(t, bodies(restored(t, archive).all("old")), want)
	b.backup()
	b.backup() // it starts after the sweep that follows the one before
	wantEqual(t, len(filesEnding(t, d, ".segment"))+len(filesEnding(t, d, spoolSuffix)), 0)
}

func TestInterruptedBackupIsRefused(t *testing.T) {
	b := start(t, disktest.New(1), tiny())
	b.addNumbered("jobs", 0, 600, 1000)
	ctx, cancel := context.WithCancel(t.Context())
	finish := b.stallBackup(ctx)
	cancel()
	archive, err := finish()
	wantError(t, err, context.Canceled)
	wantError(t, Restore(disktest.New(1), bytes.NewReader(archive), nil), ErrBadBackup)

	finish = b.stallBackup(t.Context())
	must(t, b.Close())
	_, err = finish()
	wantError(t, err, ErrClosed)
	wantError(t, b.Backup(t.Context(), io.Discard), ErrClosed)
}

func TestBackupFailsOnDamageUntilTheMessagesAreGone(t *testing.T) {
	d := disktest.New(1)
	b := start(t, d, tiny())
	b.addNumbered("jobs", 0, 40, 100)
	b.backup()
	d.FlipBit(filesEnding(t, d, ".segment")[0], 60)
	var archive bytes.Buffer
	wantError(t, b.Backup(t.Context(), &archive), disk.ErrDamaged)
	wantError(t, Restore(disktest.New(1), &archive, nil), ErrBadBackup)

	b.do(func(tx *Tx) error { _, err := tx.DeleteBefore(named("jobs"), 10); return err })
	wantEqual(t, restored(t, b.backup()).all("jobs")[0].Offset, message.Offset(10))
}

func TestStartRemovesTheSpoolOfAKilledBackup(t *testing.T) {
	d := disktest.New(1)
	start(t, d, tiny())
	file, err := d.Create("left" + spoolSuffix)
	must(t, err)
	must(t, file.Close())
	next := d.AfterKill()
	start(t, next, tiny())
	wantEqual(t, len(filesEnding(t, next, spoolSuffix)), 0)
}
