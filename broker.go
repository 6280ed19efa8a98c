package sluice

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/journal"
)

// Broker is a set of streams, in a directory or in memory.
type Broker struct {
	holder
	engine   *engine.Engine
	logger   *slog.Logger
	encoders sync.Pool // of *encoder
}

type holder = engine.Holder

// Option configures a broker as it opens.
type Option struct{ apply func(*engine.Options) }

// MemoryBudget bounds the memory for groups, pending deliveries and buffers, and
// for the messages of a broker in memory. The default is 1 GiB.
func MemoryBudget(bytes int64) Option {
	return Option{func(o *engine.Options) { o.MemoryBudget = bytes }}
}

// MaxMessageSize bounds one message. The default is 16 MiB, or a quarter of the
// memory budget if that is less.
func MaxMessageSize(bytes int64) Option {
	return Option{func(o *engine.Options) { o.MaxMessageSize = bytes }}
}

// Logger hears of trouble that no call returns, such as a failed checkpoint or a
// handler's panic. The default is [slog.Default].
func Logger(logger *slog.Logger) Option {
	return Option{func(o *engine.Options) { o.Logger = logger }}
}

// Open opens the broker in a directory, which it creates if need be and locks
// until Close.
func Open(directory string, options ...Option) (*Broker, error) {
	if directory == "" {
		return nil, fmt.Errorf("%w: the data directory has no name", ErrOption)
	}
	dir, err := disk.OpenDir(directory)
	if err != nil {
		return nil, err
	}
	return open(dir, options)
}

// OpenMemory opens a broker that uses no disk, and loses everything when it closes.
func OpenMemory(options ...Option) (*Broker, error) { return open(nil, options) }

func open(dir disk.Dir, options []Option) (*Broker, error) {
	var o engine.Options
	for _, option := range options {
		if option.apply != nil {
			option.apply(&o)
		}
	}
	o.Logger = cmp.Or(o.Logger, slog.Default())
	e, err := engine.Open(dir, o)
	if err != nil {
		return nil, err
	}
	return &Broker{holder: engine.Hold(e), engine: e, logger: o.Logger}, nil
}

// Close ends every wait with [ErrClosed] and releases the directory. It leaves
// no goroutine behind, and may be called again.
func (b *Broker) Close() error { return b.engine.Close() }

// Stream names a stream, which need not exist yet. It is the Redis key of that
// name in database 0.
func (b *Broker) Stream(name string) *Stream { return &Stream{b, engine.Key{Name: name}} }

// Streams lists the names of all streams, oldest first.
func (b *Broker) Streams(ctx context.Context) (names []string, err error) {
	err = b.commit(ctx, func(tx *engine.Tx) error {
		names = tx.Streams("")
		return nil
	})
	return names, err
}

func (b *Broker) commit(ctx context.Context, decide func(*engine.Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	position, err := b.engine.Do(ctx, decide)
	return cmp.Or(b.await(ctx, position), err)
}

// decideWhen waits until a waiter on a key is done, but not for the disk.
func (b *Broker) decideWhen(ctx context.Context, key engine.Key, w engine.Waiter) (journal.Position, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	w.Name = func() string { return "embedded" }
	return b.engine.Until(ctx, w, key)
}

func (b *Broker) commitWhen(ctx context.Context, key engine.Key, w engine.Waiter) error {
	position, err := b.decideWhen(ctx, key, w)
	return cmp.Or(b.await(ctx, position), err)
}

// await outlasts ctx by a moment, so that a context's error nearly always means that nothing happened.
func (b *Broker) await(ctx context.Context, position journal.Position) error {
	err := b.engine.Await(ctx, position)
	if err == nil || err != ctx.Err() {
		return err
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if late := b.engine.Await(grace, position); late == nil || late != grace.Err() {
		return late
	}
	return err
}
