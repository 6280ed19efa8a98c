package sluice

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/engine"
)

// Handler processes one message. Returning nil acknowledges it.
type Handler func(ctx context.Context, d *Delivery) error

// HandleOption is an argument of [Group.Handle].
type HandleOption struct{ apply func(*pool) }

// Workers is how many handlers may run at once. The default is 1.
func Workers(n int) HandleOption { return HandleOption{func(p *pool) { p.workers = n }} }

// DrainTimeout is how long running handlers get, once the pool's context has
// ended, before their own contexts end too. The default is 30 seconds.
func DrainTimeout(d time.Duration) HandleOption {
	return HandleOption{func(p *pool) { p.drainTimeout = d }}
}

// Handle runs a pool of handlers as one consumer. A message is acknowledged when
// its handler returns nil, and delivered again, after a pause, when the handler
// returns an error or panics.
//
// When ctx ends, Handle takes no more messages, waits for the running handlers
// and returns nil. Any error that it returns is the broker's.
func (g *Group) Handle(ctx context.Context, handler Handler, options ...HandleOption) error {
	p := &pool{group: g, handler: handler, workers: 1, drainTimeout: 30 * time.Second}
	for _, option := range options {
		option.apply(p)
	}
	if p.workers < 1 {
		return fmt.Errorf("%w: workers must be at least 1, not %d", ErrOption, p.workers)
	}
	err := g.consume(ctx, func(c *consumer) error { return p.run(ctx, c) })
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return nil
	}
	return err
}

type pool struct {
	group        *Group
	handler      Handler
	workers      int
	drainTimeout time.Duration
}

func (p *pool) run(ctx context.Context, c *consumer) (err error) {
	working, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	var running sync.WaitGroup
	busy := make(chan struct{}, p.workers)
	for err == nil {
		// A message is taken only once there is a worker for it.
		select {
		case busy <- struct{}{}:
		case <-ctx.Done():
		}
		var d *Delivery
		if d, err = c.next(ctx); err == nil {
			running.Go(func() {
				defer func() { <-busy }()
				p.handle(working, d)
			})
		}
	}
	if ctx.Err() == nil {
		abort() // nothing that the handlers finish could be acknowledged
	}
	defer time.AfterFunc(p.drainTimeout, abort).Stop()
	running.Wait()
	return err
}

// handle settles the delivery however the handler ends, even by runtime.Goexit.
func (p *pool) handle(ctx context.Context, d *Delivery) {
	broker, batch, succeeded := p.group.stream.broker, Batch{*d}, false
	defer func() {
		if value := recover(); value != nil {
			broker.logger.Error("a handler panicked", "stream", p.group.stream.Name(), "group", p.group.name,
				"id", batch[0].ID.String(), "panic", value, "stack", string(debug.Stack()))
		}
		settle := settlement(acknowledge)
		if !succeeded {
			time.Sleep(100 * time.Millisecond)
			settle = release(engine.ReleaseOptions{Count: engine.CountKept})
		}
		// The pool waits for the disk when it ends, and its next fetch hears of any failure.
		_, _ = broker.engine.Do(context.WithoutCancel(ctx), batch.settler(broker, settle))
	}()
	succeeded = p.handler(ctx, d) == nil
}
