package journal

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
)

// fileLog is the journal on disk, as its users see it. A committer empties its
// queue into files that a preparer makes. No two of their locks are held at once.
type fileLog struct {
	progress
	written atomic.Int64
	files   *preparer
	failed  chan struct{}

	mu          sync.Mutex
	work        sync.Cond // the committer waits on it
	queue       []byte    // length-prefixed records
	appended    Position
	idleCheck   bool // the idle timer has fired
	stopping    bool // closed or failed, so the queue takes no more
	close       func() error
	goroutines  sync.WaitGroup
	uncommitted error // why Close left records behind; set by the committer
}

func startLog(files *preparer, found recovered) *fileLog {
	l := &fileLog{files: files, failed: make(chan struct{}), appended: found.next - 1}
	l.work.L = &l.mu
	l.close = sync.OnceValue(l.shutDown)
	l.written.Store(found.written)
	l.advance(l.appended)
	c := &committer{log: l, next: cursor{position: found.next}, gatherer: gatherer{enabled: files.stock.opts.Gather}}
	l.goroutines.Go(c.run)
	l.goroutines.Go(func() {
		if err := files.run(l.failed); err != nil {
			l.stop(err)
		}
		close(files.ready)
	})
	return l
}

func (l *fileLog) Append(record []byte) Position {
	if len(record) > MaxRecordSize {
		l.stop(fmt.Errorf("a record of %d bytes is over the limit of %d", len(record), MaxRecordSize))
	}
	l.mu.Lock()
	l.appended++
	at := l.appended
	if !l.stopping {
		size := prefixSize + len(record)
		l.queue = append(le.AppendUint32(slices.Grow(l.queue, size), uint32(len(record))), record...)
		l.written.Add(int64(size))
	}
	l.mu.Unlock()
	l.work.Signal()
	return at
}

// take waits for something to do, and swaps the queue for an empty buffer.
func (l *fileLog) take(empty []byte) (batch []byte, idleCheck, last bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.queue) == 0 && !l.idleCheck && !l.stopping {
		l.work.Wait()
	}
	batch, idleCheck = l.queue, l.idleCheck
	l.queue, l.idleCheck = empty, false
	return batch, idleCheck, l.stopping
}

// dropQueue lets go of an empty queue's buffer if it is larger than limit.
func (l *fileLog) dropQueue(limit int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.queue) == 0 && cap(l.queue) > limit {
		l.queue = nil
	}
}

// raise sets one of the flags that take waits for.
func (l *fileLog) raise(flag *bool) {
	l.mu.Lock()
	*flag = true
	l.mu.Unlock()
	l.work.Signal()
}

// stop fails the journal for good.
func (l *fileLog) stop(cause error) {
	if l.fail(fmt.Errorf("the journal has stopped: %w", cause)) {
		close(l.failed)
	}
	l.raise(&l.stopping)
}

func (l *fileLog) Written() int64 { return l.written.Load() }

func (l *fileLog) Release(through Position) { l.files.release(min(through, l.Committed())) }

func (l *fileLog) Close() error { return l.close() }

func (l *fileLog) shutDown() error {
	l.raise(&l.stopping)
	close(l.files.closing)
	l.goroutines.Wait()
	l.files.closeUnused()
	l.finish()
	return cmp.Or(l.Err(), l.uncommitted)
}
