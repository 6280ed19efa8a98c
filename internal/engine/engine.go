package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/auth"
	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/engine/pubsub"
	"github.com/sluice/sluice/internal/journal"
	"github.com/sluice/sluice/internal/segment"
	"github.com/sluice/sluice/internal/units"
)

// Defaults and bounds of Options.
const (
	DefaultMemoryBudget   = 1 << 30
	MinMemoryBudget       = 16 << 20
	DefaultMaxMessageSize = 16 << 20
	MaxMaxMessageSize     = 512 << 20
	defaultBlockSize      = 64 << 10
)

// Options configure an engine. Zero values mean the defaults.
type Options struct {
	MemoryBudget   int64
	MaxMessageSize int64
	Logger         *slog.Logger
	// Replica is nil unless the engine is one of a cluster's.
	Replica *Replica
	// Tuning is for tests, which make everything tiny.
	Tuning Tuning
}

// Tuning overrides sizes that the engine otherwise picks for itself.
type Tuning struct {
	BlockSize int
	// CheckpointEvery is the growth of the journal that triggers a checkpoint.
	CheckpointEvery int64
	// SpillEvery is the growth of delayed messages in memory that makes runs of them.
	SpillEvery int64
	// CompactionKeys is how many keys one pass of compaction takes.
	CompactionKeys int
	// Skew, if set, says how far the clock is off.
	Skew func() time.Duration
	// NoCache makes every read of a segment go to the disk.
	NoCache bool
}

// Engine is one broker's state, with its journal and files.
type Engine struct {
	options   Options
	memory    Memory
	directory *auth.Directory
	journal   journal.Journal
	// shared is the journal again, if that is a cluster's.
	shared SharedJournal
	// store and storage are nil if the engine has no disk.
	store   *segment.Store
	storage *storage

	stop       context.CancelFunc
	background sync.WaitGroup
	// failed is closed once failure is set.
	failed    chan struct{}
	stopping  chan struct{}
	closeOnce func() error

	mu    sync.Mutex
	state state
	tx    Tx
	// last is the newest position that the journal has given, and recorded the newest that has a record.
	last, recorded journal.Position
	// following means that another node decides.
	following bool
	// namesSyncedAt is what a reply that shows which streams exist has to wait for.
	namesSyncedAt journal.Position
	// routesSyncedAt is the same for exchanges and bindings.
	routesSyncedAt journal.Position
	unroutable     int64
	// charged is the state's part of the memory that is in use.
	charged   int64
	waitLists map[Key]*waitList
	tickets   uint64
	timers    timerHeap
	alarm     *time.Timer
	textTimer timer
	// dirty is the streams to compact, and dirtied says that there are some.
	dirty   []*stream
	dirtied chan struct{}
	// spilledAt is the least that the buffers of delayed messages have held since they were last spilled.
	spilledAt int64
	observers []Observer
	hub       *pubsub.Hub
	// relief is closed and replaced when throttled producers should try again.
	relief  chan struct{}
	failure error
	closed  bool
}

// Open starts an engine on a directory, which it then owns, even if it fails.
// With a nil directory the engine keeps everything in memory.
func Open(dir disk.Dir, options Options) (*Engine, error) {
	e := &Engine{options: options, failed: make(chan struct{}), stopping: make(chan struct{}), relief: make(chan struct{}), waitLists: make(map[Key]*waitList)}
	err := e.options.complete()
	e.memory.init(e.options.MemoryBudget)
	e.state = newState(options.Tuning)
	e.state.diskless, e.hub = dir == nil, pubsub.New(e.memory.Unread())
	e.tx.engine, e.tx.record.state = e, &e.state
	if e.journal = journal.Discard(0); dir != nil {
		if err == nil {
			err = e.recover(dir)
		}
		if err != nil {
			err = errors.Join(err, dir.Close())
		}
	}
	if err != nil {
		return nil, err
	}
	e.directory, e.state.traffic = auth.NewDirectory(), Traffic{}
	if r := options.Replica; r != nil {
		e.following, e.directory = true, cmp.Or(r.Directory, e.directory)
	}
	e.directory.Replace(e.state.users)
	e.alarm, e.dirtied = time.NewTimer(time.Hour), make(chan struct{}, 1)
	e.closeOnce = sync.OnceValue(e.close)
	ctx, stop := context.WithCancel(context.Background())
	e.stop = stop
	if e.storage != nil {
		e.background.Go(func() { e.storage.run(ctx) })
	}
	if _, err := e.Do(ctx, (*Tx).resume); err != nil && !e.following {
		return nil, errors.Join(err, e.Close())
	}
	e.background.Go(func() { e.runTimers(ctx) })
	e.background.Go(func() { e.runCompaction(ctx) })
	return e, nil
}

// Check fails if Open would refuse the options.
func (o Options) Check() error { return o.complete() }

func (o *Options) complete() error {
	o.MemoryBudget = cmp.Or(o.MemoryBudget, DefaultMemoryBudget)
	o.MaxMessageSize = cmp.Or(o.MaxMessageSize, min(DefaultMaxMessageSize, o.MemoryBudget/4))
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	if o.MemoryBudget < MinMemoryBudget {
		return fmt.Errorf("%w: memory-budget must be at least %v", ErrOption, units.Size(MinMemoryBudget))
	}
	if o.MaxMessageSize < 1 || o.MaxMessageSize > min(MaxMaxMessageSize, o.MemoryBudget/4) {
		return fmt.Errorf("%w: max-message-size must be at most %v and a quarter of memory-budget", ErrOption, units.Size(MaxMaxMessageSize))
	}
	return nil
}

// resume settles what the last process left open.
func (tx *Tx) resume() error {
	for _, s := range tx.engine.state.sortedStreams() {
		for _, p := range s.partitions {
			if p.reserved != (reservation{}) {
				tx.emitSynced(s, &reservationSkipped{p})
			}
			if len(p.writers) > 0 {
				tx.scheduleUpkeep(s, tx.now)
			}
			for l := range p.lanes {
				for _, c := range l.owners {
					if c != nil && c.transient {
						tx.endConsumer(l, c)
					}
				}
				if l.group.managed || l.releasedCount() > 0 {
					tx.scheduleTending(l, tx.now)
				}
			}
		}
		if s.expiresAt != 0 || s.options.MaxAge > 0 || s.idempotent.tracked > 0 || s.dedup.records.Len() > 0 {
			tx.scheduleUpkeep(s, tx.now)
		}
		if tx.noteDirty(s); s.delays != nil {
			tx.scheduleDelays(s, tx.now)
		}
		if s.queue != nil {
			tx.resumeQueue(s.queue)
		}
	}
	tx.resumeExchanges()
	for _, t := range tx.engine.state.transactors {
		tx.watchTransactor(t)
	}
	tx.scheduleTextExpiry(tx.now)
	return nil
}

// Journal says when the positions that Do returns are committed.
func (e *Engine) Journal() journal.Journal { return e.journal }

// Memory is the budget that front ends charge their buffers to.
func (e *Engine) Memory() *Memory { return &e.memory }

// PubSub is the channels, which no namespace divides.
func (tx *Tx) PubSub() *pubsub.Hub { return tx.engine.hub }

// MaxMessageSize is the most that a message may hold.
func (e *Engine) MaxMessageSize() int64 { return e.options.MaxMessageSize }

// Failed is closed when a disk failure has stopped the engine. Close then says why.
func (e *Engine) Failed() <-chan struct{} { return e.failed }

// Stopping is closed when the engine fails or Close begins.
func (e *Engine) Stopping() <-chan struct{} { return e.stopping }

// Commit is Do, followed by the wait that makes its results safe to show.
func (e *Engine) Commit(ctx context.Context, decide func(*Tx) error) error {
	position, err := e.Do(ctx, decide)
	if waitErr := e.Await(ctx, position); waitErr != nil {
		return waitErr
	}
	return err
}

// Await returns once a position is committed.
func (e *Engine) Await(ctx context.Context, position journal.Position) error {
	switch err := journal.Wait(ctx, e.journal, position); {
	case err == nil || errors.Is(err, ctx.Err()):
		return err
	case e.shared != nil:
		return ErrOutcomeUnknown
	case errors.Is(err, journal.ErrClosed):
		return ErrClosed
	default:
		return fmt.Errorf("%w: %w", ErrFailed, err)
	}
}

// stopped is why requests are refused, if they are. It needs the lock.
func (e *Engine) stopped() error {
	if e.closed {
		return ErrClosed
	}
	if err := e.journal.Err(); err != nil {
		e.fail(err)
	}
	return e.failure
}

// fail stops the engine for good. It needs the lock.
func (e *Engine) fail(cause error) {
	if e.failure == nil {
		if e.failure = ErrNotLeader; cause != ErrOutcomeUnknown {
			e.failure = fmt.Errorf("%w: %w", ErrFailed, cause)
			e.options.Logger.Error("no more requests will be acknowledged", "error", cause)
		}
		if close(e.failed); !e.closed {
			close(e.stopping)
		}
		e.failWaiters(e.failure)
		e.relieve()
	}
}

func (e *Engine) relieve() {
	close(e.relief)
	e.relief = make(chan struct{})
}

// Close ends all waits, writes a checkpoint and releases the directory.
func (e *Engine) Close() error { return e.closeOnce() }

func (e *Engine) close() error {
	e.mu.Lock()
	if e.stopped() == nil {
		for _, s := range e.state.streams {
			for i := 0; i < len(s.partitions) && !e.following; i++ {
				e.tx.releaseReservation(s.partitions[i])
			}
		}
		e.tx.commit()
		close(e.stopping)
	}
	e.closed = true
	e.failWaiters(ErrClosed)
	e.relieve()
	e.mu.Unlock()
	e.stop()
	e.background.Wait()
	e.alarm.Stop()
	if e.storage == nil {
		return nil
	}
	return e.storage.close()
}
