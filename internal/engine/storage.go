package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/journal"
	"github.com/sluice/sluice/internal/segment"
)

const (
	// maxUnit is the journal's growth between checkpoints, unless the disk or the
	// memory budget is small. Other sizes are multiples of it.
	maxUnit = 32 << 20
	minUnit = 1 << 20
	// throttleAt is how many checkpoints behind the segments may fall.
	throttleAt = 3
	// probeEvery is how soon a full disk, or one that has room again, is noticed.
	probeEvery = 250 * time.Millisecond
	// reclaimEvery bounds how long removed messages keep their space on a quiet broker.
	reclaimEvery = 5 * time.Second
)

// storage decides when to checkpoint, and when producers have to wait or stop.
type storage struct {
	engine  *Engine
	dir     disk.Dir
	reserve reserve
	unit    int64
	// due wakes the goroutine that checkpoints.
	due chan struct{}
	// backups asks it for a checkpoint to copy.
	backups chan chan<- pinResult

	// The engine's lock guards these.
	// covered is the journal's Written at the latest checkpoint.
	covered       int64
	every         int64
	checkpoints   int64
	checkpointErr error
	// storedSize is that of the latest checkpoint, and storedFootprint the state's then.
	storedSize, storedFootprint int64

	// Only the goroutine that checkpoints uses these.
	published  checkpoint
	moreToFree bool
	failedLast bool
	lastTry    time.Time
}

func (e *Engine) recover(dir disk.Dir) error {
	replica := e.options.Replica
	if replica == nil {
		if err := cmp.Or(refuseUnfinished(dir), refuseClustered(dir)); err != nil {
			return err
		}
	}
	space, err := dir.Space()
	if err != nil {
		return err
	}
	unit := cmp.Or(e.options.Tuning.CheckpointEvery, max(minUnit, min(maxUnit, space.Total/64, e.memory.limit/32)))
	s := &storage{engine: e, dir: dir, unit: unit, every: unit, due: make(chan struct{}, 1), backups: make(chan chan<- pinResult), lastTry: time.Now()}
	s.reserve = reserve{dir: dir, least: (throttleAt + 1) * unit, logger: e.options.Logger}
	found, err := readCheckpoint(dir, &s.published, &e.state)
	if err != nil {
		return err
	}
	cacheSize := unit / 2
	if e.options.Tuning.NoCache {
		cacheSize = 0
	}
	e.store, err = segment.OpenStore(dir, s.published.manifest, cacheSize, func(err error) {
		if e.options.Logger.Error("stored messages cannot be read", "error", err); replica != nil && replica.OnDamage != nil {
			replica.OnDamage(err)
		}
	})
	if err != nil {
		return err
	}
	s.storedSize, s.storedFootprint = s.published.size, e.state.footprint
	if !found && (e.store.Files() > 0 || replica != nil) {
		return errNoCheckpoint(dir)
	}
	if e.last = s.published.position; replica != nil {
		e.shared = replica.Journal(e.last)
		e.journal = e.shared
	} else if err := s.replay(found); err != nil {
		return err
	}
	e.recorded = e.last
	if !found {
		// From here on, a missing checkpoint or journal is damage and not a new directory.
		if _, err := (&view{checkpoint: s.published}).write(dir); err != nil {
			return errors.Join(err, e.journal.Close())
		}
	}
	// Hot blocks and the cache are bounded by these sizes, so they are charged once.
	e.memory.used.Add(throttleAt*unit + cacheSize)
	e.storage, s.moreToFree = s, len(s.published.manifest) > 0
	s.reserve.checkpoint.Store(s.nextSize())
	s.removeSpools()
	s.tidy()
	return nil
}

func (s *storage) replay(mustExist bool) (err error) {
	e := s.engine
	options := journal.Options{
		FileSize:  max(4*disk.BlockSize, s.unit/4/disk.BlockSize*disk.BlockSize),
		Spares:    4 * throttleAt,
		MustExist: mustExist,
		Gather:    true,
		OnNoSpace: func() {
			s.reserve.release()
			s.wake()
		},
	}
	e.journal, err = journal.Open(s.dir, options, e.last, func(at journal.Position, record []byte) error {
		if err := e.state.replay(record); err != nil {
			return fmt.Errorf("%w: journal record %d in %s: %w", disk.ErrDamaged, at, s.dir.Path(""), err)
		}
		e.last = at
		return nil
	})
	if err == nil {
		e.journal.Release(s.published.position)
	}
	return err
}

// tail is the journal since the latest checkpoint. Like what follows, it needs the engine's lock.
func (s *storage) tail() int64 { return s.engine.journal.Written() - s.covered }

// behind reports whether the journal, or the messages in memory, are enough for n checkpoints.
func (s *storage) behind(n int64) bool {
	e := s.engine
	if hot := e.state.hot; hot >= n*s.unit {
		// The budget has a unit set aside for each. More is only for as long as it has room.
		if hot >= n*min(s.every, s.unit+max(0, e.memory.limit-e.memory.Used())/throttleAt) {
			return true
		}
	}
	return s.tail() >= n*s.every
}

// nextSize estimates that of a checkpoint. Nothing takes more there than in memory,
// nor much more than in the journal.
func (s *storage) nextSize() int64 {
	footprint := s.engine.state.footprint
	return min(footprint, s.storedSize+min(max(0, footprint-s.storedFootprint), 4*s.tail()))
}

func (s *storage) noteGrowth() {
	s.reserve.checkpoint.Store(s.nextSize())
	if s.behind(1) {
		s.wake()
	}
}

func (s *storage) wake() {
	select {
	case s.due <- struct{}{}:
	default:
	}
}

// full reports whether size more bytes of messages would eat into the reserve.
func (s *storage) full(size int64) bool {
	return !s.reserve.allows(s.engine.state.hot+size, s.nextSize())
}

// overrun reports that even consumers have to wait for a checkpoint, before
// their records take the space that it needs. It needs the engine's lock.
func (s *storage) overrun() bool {
	// Small journal files take up to twice what they hold.
	tail := s.tail()
	return tail >= s.unit && s.checkpointErr == nil && (tail >= (throttleAt+1)*s.every || s.full(2*tail))
}

// needDisk refuses or delays producers, so that the rest can go on.
func (tx *Tx) needDisk(size int64) error {
	s := tx.engine.storage
	switch {
	case tx.mode == rehearsing:
		tx.planned.disk += size
	case tx.mode == atomically:
	case s.full(size):
		return fmt.Errorf("%w: new messages are refused until there is room; reading, acknowledging and deleting go on", ErrDiskFull)
	case s.behind(throttleAt):
		if s.checkpointErr != nil {
			return fmt.Errorf("new messages are refused until a checkpoint succeeds: %w", s.checkpointErr)
		}
		s.wake()
		return errThrottled
	}
	return nil
}

func (s *storage) run(ctx context.Context) {
	probe := time.NewTicker(probeEvery)
	defer probe.Stop()
	for {
		due := s.due
		if s.checkpointErr != nil {
			due = nil // a failure is tried again at the pace of the probe
		}
		select {
		case <-ctx.Done():
			return
		case <-due:
		case <-probe.C:
		case reply := <-s.backups:
			pinned, err := s.pinCheckpoint(ctx)
			reply <- pinResult{pinned, err}
		}
		if s.wanted() {
			_ = s.checkpoint(ctx) // it logs its failure and keeps it for producers
		}
		s.tidy()
	}
}

func (s *storage) wanted() bool {
	e := s.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	since, toFree := time.Since(s.lastTry), e.state.freed > 0 || s.moreToFree || min(s.storedSize, s.storedFootprint-e.state.footprint) >= s.unit/4
	switch {
	case e.stopped() != nil:
		return false
	case s.behind(1) || s.failedLast || s.overrun():
		return true
	}
	// More room on the disk or in the budget can end the need for the checkpoint that someone waits for.
	if e.relieve(); s.full(s.unit) {
		return since >= probeEvery && (toFree || e.state.hot > 0 || s.tail() >= s.unit/4)
	}
	return toFree && since >= reclaimEvery
}

func (s *storage) tidy() {
	if err := s.engine.store.Sweep(); err != nil {
		s.engine.options.Logger.Warn("cannot delete an unused segment file", "error", err)
	}
	s.reserve.probe()
}

func (s *storage) close() error {
	e := s.engine
	e.mu.Lock()
	failure, changed := e.failure, e.recorded != s.published.position
	e.mu.Unlock()
	var err error
	if failure == nil && changed {
		// The journal has everything, so giving up costs only a longer start.
		const patience = 10 * time.Second
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		if err = s.checkpoint(ctx); err == nil {
			err = e.store.Sweep()
		} else if errors.Is(err, disk.ErrNoSpace) {
			err = nil
		}
	}
	if closeErr := e.journal.Close(); failure == nil {
		failure = closeErr
	}
	e.store.Close()
	return errors.Join(failure, err, s.dir.Close())
}
