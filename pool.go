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

// pool is the workers of one Handle, and a keeper that talks to the engine for them.
type pool struct {
	group        *Group
	handler      Handler
	workers      int
	drainTimeout time.Duration

	consumer *consumer
	// turn holds a token while someone is using the consumer.
	turn chan struct{}
	// taking ends when no more messages are to be taken, and working when handlers are to give up.
	taking, working context.Context
	stop            context.CancelCauseFunc
	running         sync.WaitGroup

	// finished tells the keeper that done is no longer empty.
	finished chan struct{}
	// acking is held from taking done until it is acknowledged, and guards spare.
	acking   sync.Mutex
	spare    Batch
	mu       sync.Mutex
	done     Batch
	loggedAt time.Time
	// failure is why something could not be settled.
	failure error
}

func (p *pool) run(ctx context.Context, c *consumer) error {
	var abort context.CancelFunc
	p.working, abort = context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	p.taking, p.stop = context.WithCancelCause(ctx)
	defer p.stop(nil)
	p.consumer, p.turn, p.finished = c, make(chan struct{}, 1), make(chan struct{}, 1)
	c.keptAlive = true
	for range p.workers {
		p.running.Go(p.work)
	}
	idle := make(chan struct{})
	go func() {
		p.running.Wait()
		close(idle)
	}()
	p.keep(ctx, idle, abort)
	if p.failure != nil {
		return p.failure
	} else if ctx.Err() != nil {
		return ctx.Err()
	}
	return context.Cause(p.taking)
}

// work takes a message only when it is free to handle it.
func (p *pool) work() {
	for {
		if p.turn <- struct{}{}; len(p.consumer.fetched) == 0 {
			p.acknowledgeDone() // so that the fetch's sync covers it
		}
		d, err := p.consumer.next(p.taking)
		if <-p.turn; err != nil {
			p.stop(err)
			return
		}
		p.handle(d)
	}
}

// handle settles the delivery however the handler ends.
func (p *pool) handle(d *Delivery) {
	// The handler may change d.
	handled := Delivery{Record: Record{Partition: d.Partition, ID: d.ID}, Attempt: d.Attempt, consumer: d.consumer}
	err := errExited
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v", value)
			p.log(&handled, "a handler panicked", "panic", value, "stack", string(debug.Stack()))
		} else if err == errExited {
			p.running.Go(p.work) // in place of this goroutine
		} else if err != nil {
			p.log(&handled, "a handler failed", "error", err)
		}
		p.settle(&handled, err)
	}()
	err = p.handler(p.working, d)
}

var errExited = errors.New("the handler called runtime.Goexit")

// log writes one line a second at most, so that an outage does not flood the log.
func (p *pool) log(d *Delivery, what string, details ...any) {
	p.mu.Lock()
	due := time.Since(p.loggedAt) >= time.Second
	if due {
		p.loggedAt = time.Now()
	}
	p.mu.Unlock()
	if due {
		s := p.group.stream
		s.broker.logger.With("stream", s.Name(), "group", p.group.name, "id", d.ID.String(), "attempt", d.Attempt).Warn(what, details...)
	}
}

func (p *pool) settle(d *Delivery, failure error) {
	if failure != nil {
		settle := failed(failure)
		if p.working.Err() != nil {
			settle = untried() // the pool cut it short
		}
		p.decide(Batch{*d}.settler(p.group.stream.broker, settle))
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.done = append(p.done, *d); len(p.done) == 1 {
		select {
		case p.finished <- struct{}{}:
		default:
		}
	}
}

// decide does not wait for the disk: the pool does so once, when it ends.
func (p *pool) decide(decide func(*engine.Tx) error) {
	if _, err := p.group.stream.broker.engine.Do(context.WithoutCancel(p.working), decide); err != nil {
		p.stop(err)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.failure = err
	}
}

// acknowledgeDone passes over what a handler has settled for itself.
func (p *pool) acknowledgeDone() {
	broker := p.group.stream.broker
	p.acking.Lock()
	defer p.acking.Unlock()
	p.mu.Lock()
	done := p.done
	p.done, p.spare = p.spare[:0], done
	p.mu.Unlock()
	if len(done) > 0 {
		p.decide(done.settler(broker, whileHeld(acknowledge)))
	}
}

// keep acknowledges in batches and extends leases until the workers are idle for good.
func (p *pool) keep(ctx context.Context, idle <-chan struct{}, abort func()) {
	broker := p.group.stream.broker
	tick := time.NewTimer(0)
	defer tick.Stop()
	var drained <-chan time.Time
	for taking, stopping := p.taking.Done(), broker.engine.Stopping(); ; {
		select {
		case <-p.finished:
			p.acknowledgeDone()
		case <-tick.C:
			tick.Reset(p.keepAlive())
		case <-taking:
			if taking, drained = nil, time.After(p.drainTimeout); ctx.Err() == nil {
				abort() // nothing that the handlers finish could be acknowledged
			}
		case <-drained:
			abort()
		case <-stopping:
			stopping = nil
			abort()
		case <-idle:
			p.acknowledgeDone()
			return
		}
	}
}

// keepAlive says when it should next be called.
func (p *pool) keepAlive() time.Duration {
	next := 2 * staleAfter
	p.decide(func(tx *engine.Tx) error {
		ackWait, err := tx.KeepAlive(p.group.stream.key, p.consumer.who)
		if ackWait > 0 {
			next = max(time.Millisecond, min(next, ackWait/4))
		}
		return err
	})
	select {
	case p.turn <- struct{}{}: // every worker is busy
		if err := p.consumer.dropStale(p.working); err != nil {
			p.stop(err)
		}
		<-p.turn
	default:
	}
	return next
}
