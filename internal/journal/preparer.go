package journal

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/disk"
)

const retryDelay = 50 * time.Millisecond

// openFile is a file that is ready for frames.
type openFile struct {
	fileHeader
	writer disk.Writer
}

func (f openFile) close() error {
	if f.writer == nil {
		return nil
	}
	return f.writer.Close()
}

// heldFile is a finished file, kept until its last record is released.
type heldFile struct {
	generation generation
	last       Position // zero if it has no records
}

// preparer does all the journal's metadata I/O, so that commits do none: it
// keeps the next file ready, and retires those that are released.
type preparer struct {
	stock    stock
	ready    chan openFile // closed when the preparer stops
	wake     chan struct{}
	closing  chan struct{} // once closed, a shortage is not waited out
	finished chan struct{} // closed when the committer has stopped
	wanted   atomic.Bool

	mu       sync.Mutex
	held     []heldFile
	released Position

	next fileHeader
	// named means that next is in the directory, and has only to be opened.
	named bool
	// newest is the recovered file that shows how far the journal got. It cannot
	// be released before the first new file shows the same.
	newest   heldFile
	shortage error // why the last attempt failed; read by others once ready is closed
}

// newPreparer clears away what recovery found to be useless. It does so before
// any file is added, so that crashing here again and again piles nothing up.
func newPreparer(dir disk.Dir, opts Options, found recovered) (*preparer, error) {
	p := &preparer{
		stock:    stock{dir: dir, opts: opts},
		ready:    make(chan openFile, 1),
		wake:     make(chan struct{}, 1),
		closing:  make(chan struct{}),
		finished: make(chan struct{}),
		held:     found.files,
		next:     fileHeader{generation: found.highest + 1, resume: found.next, size: opts.FileSize},
	}
	p.wanted.Store(true)
	for _, f := range found.files {
		if f.last != 0 {
			p.next.previous = f.generation
		}
	}
	if n := len(p.held) - 1; n >= 0 {
		p.held, p.newest = p.held[:n], p.held[n]
	}
	if err := p.stock.adopt(found.spares); err != nil {
		return nil, err
	}
	// Newest first and one sync each, or a crash could leave a missing generation.
	for _, g := range slices.Backward(found.unused) {
		if err := p.stock.retire(g); err != nil {
			return nil, err
		}
		if err := p.stock.settle(); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *preparer) wantAnother() {
	p.wanted.Store(true)
	p.nudge()
}

func (p *preparer) hold(f heldFile) {
	p.mu.Lock()
	p.held = append(p.held, f)
	released := f.last <= p.released
	p.mu.Unlock()
	if released {
		p.nudge()
	}
}

func (p *preparer) release(through Position) {
	p.mu.Lock()
	advanced := through > p.released
	p.released = max(p.released, through)
	p.mu.Unlock()
	if advanced {
		p.nudge()
	}
}

func (p *preparer) nudge() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

// temporary reports whether an error is a shortage that may pass.
func temporary(err error) bool {
	var final syncError
	return !errors.As(err, &final) && (errors.Is(err, disk.ErrNoSpace) || disk.OutOfDescriptors(err))
}

// run works until the journal closes or fails. It returns its own failure.
func (p *preparer) run(failed <-chan struct{}) error {
	for {
		var retry <-chan time.Time
		var closing <-chan struct{}
		if p.shortage != nil {
			retry, closing = time.After(retryDelay), p.closing
		}
		select {
		case <-p.wake:
		case <-retry:
		case <-closing:
		case <-p.finished:
		case <-failed:
		}
		if isClosed(failed) {
			return nil
		}
		lastRound, lastTry := isClosed(p.finished), isClosed(p.closing)
		err := p.work()
		if err != nil && !temporary(err) {
			return err
		}
		if lastRound || err != nil && lastTry {
			return nil
		}
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// work does whatever is due, once.
func (p *preparer) work() error {
	err := p.retireReleased()
	if err == nil && p.wanted.Load() {
		err = p.prepare()
	}
	p.shortage = err
	if temporary(err) && errors.Is(err, disk.ErrNoSpace) {
		p.stock.opts.OnNoSpace()
	}
	return err
}

func (p *preparer) retireReleased() error {
	for {
		p.mu.Lock()
		i := slices.IndexFunc(p.held, func(f heldFile) bool { return f.last <= p.released })
		held := p.held // others only append, so held[i] stays put
		p.mu.Unlock()
		if i < 0 {
			return p.stock.settle()
		}
		if err := p.stock.retire(held[i].generation); err != nil {
			return err
		}
		p.mu.Lock()
		p.held = slices.Delete(p.held, i, i+1)
		p.mu.Unlock()
	}
}

func (p *preparer) prepare() error {
	if !p.named {
		p.next.salt = newSalt()
		if err := p.stock.publish(p.next); err != nil {
			return err
		}
		p.named = true
		if p.next.resume != 0 && p.newest.generation != 0 {
			p.hold(p.newest)
		}
	}
	writer, err := p.stock.dir.OpenWriteThrough(p.next.generation.name(journalSuffix))
	if err != nil {
		return err
	}
	p.wanted.Store(false)
	p.ready <- openFile{p.next, writer}
	p.next = fileHeader{generation: p.next.generation + 1, previous: p.next.generation, size: p.next.size}
	p.named = false
	return nil
}

// closeUnused closes the file that the committer never took, if there is one.
func (p *preparer) closeUnused() {
	select {
	case f := <-p.ready:
		_ = f.close() // Nothing was written through it.
	default:
	}
}
