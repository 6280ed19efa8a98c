package web

import (
	"net"
	"net/http"
	"sync"
	"time"
)

// These limits are listed in docs/http.md.
const (
	maxConns = 2048
	// maxStrangers bounds the connections that have not logged in, since parsed headers can take twenty times their size.
	maxStrangers = 128
	// strangerTime is how long one of those keeps its place while another waits for it.
	strangerTime = time.Second
)

// conns keeps to those limits, and does what http.Server's Shutdown does not: that waits 5 s for a
// connection that has sent nothing, as browsers open them, and after Close it does not wait for handlers.
type conns struct {
	open sync.WaitGroup

	mu sync.Mutex
	// vacancy tells that a stranger may have a place now.
	vacancy sync.Cond
	silent  map[net.Conn]struct{}
	// strangers has the time at which each came.
	strangers map[net.Conn]time.Time
	count     int
	stopping  bool
}

func newConns() *conns {
	c := &conns{silent: make(map[net.Conn]struct{}), strangers: make(map[net.Conn]time.Time)}
	c.vacancy.L = &c.mu
	return c
}

// note holds up the listener while there is no place for a stranger, so that a crowd waits in the system's backlog.
func (c *conns) note(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch delete(c.silent, conn); state {
	case http.StateNew:
		c.open.Add(1)
		c.count++
		if c.count <= maxConns && c.awaitVacancy() {
			c.silent[conn], c.strangers[conn] = struct{}{}, time.Now()
		} else {
			_ = conn.Close() // nothing has been written
		}
	case http.StateClosed, http.StateHijacked:
		c.count--
		c.vacate(conn)
		c.open.Done()
	}
}

// awaitVacancy needs the lock. It reports false if the server is stopping.
func (c *conns) awaitVacancy() bool {
	for len(c.strangers) >= maxStrangers && !c.stopping {
		oldest := c.oldestStranger()
		if left := strangerTime - time.Since(c.strangers[oldest]); left > 0 {
			timer := time.AfterFunc(left, func() {
				c.mu.Lock()
				defer c.mu.Unlock()
				c.vacancy.Broadcast()
			})
			c.vacancy.Wait()
			timer.Stop()
		} else {
			c.vacate(oldest)
			c.open.Go(func() { _ = oldest.Close() }) // with TLS that can wait for the client
		}
	}
	return !c.stopping
}

func (c *conns) oldestStranger() (oldest net.Conn) {
	for conn, came := range c.strangers {
		if oldest == nil || came.Before(c.strangers[oldest]) {
			oldest = conn
		}
	}
	return oldest
}

// vacate needs the lock.
func (c *conns) vacate(conn net.Conn) {
	delete(c.strangers, conn)
	c.vacancy.Broadcast()
}

// recognize takes a connection that has logged in.
func (c *conns) recognize(conn net.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.vacate(conn)
}

func (c *conns) closeSilent() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopping = true
	c.vacancy.Broadcast()
	for conn := range c.silent {
		_ = conn.Close() // no reply has been written
	}
}
