package drive

import (
	"context"
	"errors"
	"sync"
	"time"
)

// Crew is a set of clients that stop together. Each finishes the request that it has begun.
type Crew struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// NewCrew returns an empty crew, which also stops when the context ends.
func NewCrew(ctx context.Context) *Crew {
	c := &Crew{}
	c.ctx, c.cancel = context.WithCancel(ctx)
	return c
}

// Add starts a client.
func (c *Crew) Add(client func(context.Context)) { c.running.Go(func() { client(c.ctx) }) }

// Stop ends the clients' context and waits for them.
func (c *Crew) Stop() error {
	c.cancel()
	stopped := make(chan struct{})
	go func() { c.running.Wait(); close(stopped) }()
	select {
	case <-stopped:
		return nil
	case <-time.After(Patience):
		return errors.New("a client's request never ended")
	}
}
