package cluster

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/pause"
)

// network is links between named hosts, on the simulated clock. One that is cut holds its
// bytes back, as TCP does, and loses them only with the connection.
type network struct {
	mu        sync.Mutex
	listeners map[string]*listener
	cut       map[[2]string]bool
	delay     map[string]time.Duration
	// corrupt flips a bit in the next part of at least that size that a host is sent.
	corrupt map[string]int
	// received counts the bytes that each host has been sent.
	received map[string]int
	relays   sync.WaitGroup
}

func newNetwork() *network {
	return &network{listeners: map[string]*listener{}, cut: map[[2]string]bool{}, delay: map[string]time.Duration{}, corrupt: map[string]int{}, received: map[string]int{}}
}

func (n *network) locked(do func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	do()
}

func (n *network) heal() { n.locked(func() { clear(n.cut); clear(n.delay) }) }

// listener is one run of a host. Once it is closed, nothing that the host sends arrives.
type listener struct {
	host     string
	incoming chan net.Conn
	ctx      context.Context
	close    context.CancelFunc
}

func (n *network) listen(host string) *listener {
	l := &listener{host: host, incoming: make(chan net.Conn)}
	l.ctx, l.close = context.WithCancel(context.Background())
	n.locked(func() { n.listeners[host] = l })
	return l
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.incoming:
		return conn, nil
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error   { l.close(); return nil }
func (l *listener) Addr() net.Addr { return new(net.TCPAddr) }

// pass waits until a link carries, and for its delay.
func (n *network) pass(ctx context.Context, from, to string) bool {
	for {
		var cut bool
		var delay time.Duration
		n.locked(func() { cut, delay = n.cut[[2]string{from, to}], 500*time.Microsecond+n.delay[from]+n.delay[to] })
		if !cut {
			return pause.For(ctx, delay)
		}
		if !pause.For(ctx, 20*time.Millisecond) {
			return false
		}
	}
}

func (n *network) dial(ctx context.Context, from *listener, address string) (net.Conn, error) {
	host, _, _ := net.SplitHostPort(address)
	if !n.pass(ctx, from.host, host) || !n.pass(ctx, host, from.host) {
		return nil, ctx.Err()
	}
	var to *listener
	if n.locked(func() { to = n.listeners[host] }); to == nil || from.ctx.Err() != nil {
		return nil, errors.New("connection refused")
	}
	near, nearRelay := net.Pipe()
	far, farRelay := net.Pipe()
	select {
	case to.incoming <- far:
	case <-to.ctx.Done():
		return nil, errors.New("connection refused")
	}
	n.relays.Go(func() { n.relay(from, to, nearRelay, farRelay) })
	n.relays.Go(func() { n.relay(to, from, farRelay, nearRelay) })
	return near, nil
}

func (n *network) relay(from, to *listener, in, out net.Conn) {
	defer func() { _ = errors.Join(out.Close(), in.Close()) }()
	for buf := make([]byte, 32<<10); ; {
		size, err := in.Read(buf)
		if !n.pass(from.ctx, from.host, to.host) || err != nil {
			return
		}
		n.locked(func() {
			if n.received[to.host] += size; n.corrupt[to.host] > 0 && size >= n.corrupt[to.host] {
				buf[size/2] ^= 1
				delete(n.corrupt, to.host)
			}
		})
		if _, err := out.Write(buf[:size]); err != nil {
			return
		}
	}
}
