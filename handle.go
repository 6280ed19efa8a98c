package sluice

import (
	"context"
	"errors"
	"fmt"
	"time"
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
// its handler returns nil. An error or a panic counts as a [Delivery.Nack], or as a
// [Delivery.Reject] if it is [Permanent]. While a handler runs, the pool keeps
// extending the group's [AckWait].
//
// When ctx ends, Handle takes no more messages, waits for the running handlers
// and returns nil. Any error that it returns is the broker's.
func (g *Group) Handle(ctx context.Context, handler Handler, options ...HandleOption) error {
	p := &pool{group: g, handler: handler, workers: 1, drainTimeout: 30 * time.Second}
	for _, option := range options {
		if option.apply != nil {
			option.apply(p)
		}
	}
	if handler == nil {
		return fmt.Errorf("%w: the handler is nil", ErrOption)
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
