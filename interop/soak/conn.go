//go:build linux

package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// mishap is something that a client does wrong.
type mishap int

const (
	trickle mishap = iota
	stall
	reset
	halfOpen
	// abandon is up to a consumer; those before it befall connections.
	abandon
	mishaps
)

func (m mishap) String() string {
	return [...]string{"read a trickle", "stopped reading", "reset in mid-request", "left half-open", "abandoned deliveries"}[m]
}

const (
	meanTimeToMishap = 30 * time.Second
	slowSpell        = 3 * time.Second
	trickleBytes     = 512
	tricklePause     = 20 * time.Millisecond
)

var errVanished = errors.New("the client vanished")

// network gives the real clients connections that misbehave, so that the ledgers cover what follows.
type network struct {
	calm   atomic.Bool
	counts [mishaps]atomic.Int64
}

// abandons decides, about once in so many calls, that a consumer walks away from what it holds.
// The first always does, so that the shortest run has one.
func (n *network) abandons(oneIn int) bool {
	if n.calm.Load() || n.counts[abandon].Load() > 0 && rand.IntN(oneIn) > 0 {
		return false
	}
	n.counts[abandon].Add(1)
	return true
}

// rarer chooses between two mishaps, so that the shortest run has both.
func (n *network) rarer(a, b mishap) mishap {
	if n.counts[b].Load() < n.counts[a].Load() {
		return b
	}
	return a
}

func (n *network) dial(ctx context.Context, _, addr string) (net.Conn, error) {
	socket, err := dialTCP(ctx, addr)
	if err != nil {
		return nil, err
	}
	c := &flakyConn{Conn: socket, socket: socket, network: n}
	c.plan()
	return c, nil
}

func dialTCP(ctx context.Context, addr string) (*net.TCPConn, error) {
	conn, err := (&net.Dialer{Timeout: clientTimeout}).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	return conn.(*net.TCPConn), nil
}

// vanish ends a connection without a goodbye.
func (n *network) vanish(socket *net.TCPConn, how mishap) {
	err := socket.SetLinger(0)
	if err == nil && how == halfOpen {
		err = silence(socket)
	}
	if errors.Join(err, socket.Close()) == nil {
		n.counts[how].Add(1)
	}
}

// silence makes closing send nothing, so the broker is left as by a machine that lost power and came back.
func silence(socket syscall.Conn) error {
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	var refused error
	err = raw.Control(func(fd uintptr) { refused = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_REPAIR, 1) })
	return errors.Join(err, refused)
}

type flakyConn struct {
	// Not the socket's own type, whose shortcuts would go around Read and Write.
	net.Conn
	socket  *net.TCPConn
	network *network

	mu        sync.Mutex
	next      mishap
	due       time.Time
	slowUntil time.Time // only Read uses it
}

func (c *flakyConn) plan() {
	c.next, c.due = rand.N(abandon), time.Now().Add(time.Duration(rand.ExpFloat64()*float64(meanTimeToMishap)))
}

// strikes reports whether it is time for that mishap, and if so plans the next.
func (c *flakyConn) strikes(m mishap) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.next != m || c.network.calm.Load() || time.Now().Before(c.due) {
		return false
	}
	c.plan()
	return true
}

func (c *flakyConn) Read(p []byte) (int, error) {
	switch {
	case c.strikes(halfOpen):
		c.network.vanish(c.socket, halfOpen)
		return 0, errVanished
	case c.strikes(stall):
		c.network.counts[stall].Add(1)
		time.Sleep(slowSpell)
	case c.strikes(trickle):
		c.network.counts[trickle].Add(1)
		c.slowUntil = time.Now().Add(slowSpell)
	}
	if time.Now().Before(c.slowUntil) {
		time.Sleep(tricklePause)
		p = p[:min(len(p), trickleBytes)]
	}
	return c.Conn.Read(p)
}

func (c *flakyConn) Write(p []byte) (int, error) {
	if !c.strikes(reset) {
		return c.Conn.Write(p)
	}
	sent, _ := c.Conn.Write(p[:rand.IntN(len(p)+1)])
	c.network.vanish(c.socket, reset)
	return sent, errVanished
}
