package journal

import (
	"context"
	"sync"
	"sync/atomic"
)

// progress is the commit point and those who wait for it to move.
type progress struct {
	latencyMeter
	committed atomic.Uint64
	failure   atomic.Pointer[error]

	mu      sync.Mutex
	waiting []waiting
	stopped error // once set, nothing commits

	due []waiting // scratch space for advance, whose calls do not overlap
}

type waiting struct {
	at     Position
	waiter Waiter
}

func (p *progress) Committed() Position { return Position(p.committed.Load()) }

func (p *progress) Err() error {
	if err := p.failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (p *progress) Notify(at Position, w Waiter) {
	if at <= p.Committed() {
		w.Committed(nil)
		return
	}
	var outcome error
	p.mu.Lock()
	if at > p.Committed() {
		if outcome = p.stopped; outcome == nil {
			p.waiting = append(p.waiting, waiting{at, w})
			p.mu.Unlock()
			return
		}
	}
	p.mu.Unlock()
	w.Committed(outcome)
}

// advance publishes the commit point, then calls the waiters that are due, in
// the order they came, and counts them.
func (p *progress) advance(to Position) int {
	p.mu.Lock()
	if p.stopped != nil {
		p.mu.Unlock()
		return 0
	}
	p.committed.Store(uint64(to))
	due, later := p.due[:0], p.waiting[:0]
	for _, w := range p.waiting {
		if w.at <= to {
			due = append(due, w)
		} else {
			later = append(later, w)
		}
	}
	clear(p.waiting[len(later):])
	p.waiting = later
	p.mu.Unlock()

	for _, w := range due {
		w.waiter.Committed(nil)
	}
	clear(due)
	p.due = due
	return len(due)
}

// fail stops commits and reports whether err is the first reason to. It calls
// no waiter, so any goroutine may use it; finish does that.
func (p *progress) fail(err error) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped != nil {
		return false
	}
	p.stopped = err
	p.failure.Store(&err)
	return true
}

// finish tells the remaining waiters that their records will never commit.
func (p *progress) finish() {
	p.mu.Lock()
	if p.stopped == nil {
		p.stopped = ErrClosed
	}
	left, outcome := p.waiting, p.stopped
	p.waiting = nil
	p.mu.Unlock()
	for _, w := range left {
		w.waiter.Committed(outcome)
	}
}

// Wait blocks until at is committed, never will be, or ctx ends.
func Wait(ctx context.Context, j Journal, at Position) error {
	if at <= j.Committed() {
		return nil
	}
	outcome := make(channelWaiter, 1)
	j.Notify(at, outcome)
	select {
	case err := <-outcome:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

type channelWaiter chan error

func (c channelWaiter) Committed(err error) { c <- err }
