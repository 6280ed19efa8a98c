package resp

import (
	"runtime"
	"sync"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/outbox"
)

// heralds write messages to idle subscribers, one after another. If each woke to
// write its own, they would crowd out the publisher, and every write would be small.
type heralds struct {
	mu      sync.Mutex
	due     []*conn
	running int
	all     sync.WaitGroup
}

// announce says that a subscriber has messages. It needs the engine's lock.
func (h *heralds) announce(c *conn) {
	if c.hasPushes.Swap(true) {
		return
	}
	const perHerald = 64
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.due = append(h.due, c); h.running == 0 || len(h.due) == h.running*perHerald && h.running < runtime.GOMAXPROCS(0)/2 {
		h.running++
		h.all.Go(h.run)
	}
}

func (h *heralds) run() {
	for c := h.next(); c != nil; c = h.next() {
		if !c.pushIfIdle() {
			c.interrupt()
		}
	}
}

func (h *heralds) next() (c *conn) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.due) == 0 {
		h.running--
		return nil
	}
	c, h.due[0], h.due = h.due[0], nil, h.due[1:]
	return c
}

// pushIfIdle never waits for the client. If it reports false, the connection has to do the work itself.
func (c *conn) pushIfIdle() (pushed bool) {
	if !c.busy.TryLock() {
		return false
	}
	defer c.busy.Unlock()
	if c.shrinkAt.IsZero() {
		return false // it would never give back the buffers
	}
	room := outbox.SoftLimit - c.out.Backlog()
	position, err := c.server.engine.Do(c.server.stopping, func(tx *engine.Tx) error {
		if pushed = c.tracker == nil && c.subscriber != nil && c.subscriber.Behind() <= room; pushed {
			c.collectPushes(tx)
		}
		return nil
	})
	c.answer(position)
	return pushed && err == nil
}
