package resp

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/accept"
	"github.com/sluice/sluice/internal/auth"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/resp/wire"
)

// Options configure a Server. The zero value is usable.
type Options struct {
	// Logger defaults to one that discards.
	Logger *slog.Logger
	// Gate defaults to one that is unguarded.
	Gate auth.Gate
	// Version is what INFO reports as sluice_version.
	Version string
	// MaxClients defaults to 20,000.
	MaxClients int
}

// Server answers Redis clients on any number of listeners.
type Server struct {
	engine   *engine.Engine
	opts     Options
	limits   wire.Limits
	commands *table
	started  time.Time
	runID    string

	// stopping ends when Shutdown begins.
	stopping      context.Context
	stop          context.CancelFunc
	running       sync.WaitGroup
	stopObserving func()
	heralds       heralds
	// webWarnedAt keeps a web page from filling the log. It is in Unix seconds.
	webWarnedAt atomic.Int64

	mu        sync.Mutex
	listeners []net.Listener
	conns     map[int64]*conn
	accepted  int64 // also the last client ID
	rejected  int64

	// The engine's lock guards the rest.
	watchers interest[engine.Key]
	tracking trackingTable
	// author is the client whose write is running, if any.
	author    *conn
	processed int64
	blocked   int
}

// New returns a server for e, which must stay open until Shutdown has returned.
func New(e *engine.Engine, opts Options) *Server {
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	opts.Gate = cmp.Or(opts.Gate, auth.Gate{Directory: e.Directory(), Unguarded: true})
	opts.MaxClients = cmp.Or(opts.MaxClients, defaultMaxClients)
	s := &Server{
		engine: e, opts: opts, limits: requestLimits(int(e.MaxMessageSize())), commands: newTable(),
		started: time.Now(), runID: newRunID(), conns: map[int64]*conn{},
	}
	s.stopping, s.stop = context.WithCancel(context.Background())
	s.tracking.clients = map[*conn]struct{}{}
	s.stopObserving = e.Observe(keyObserver{s})
	return s
}

// Serve accepts clients until Shutdown, and then returns nil. It closes l.
func (s *Server) Serve(l net.Listener) error {
	defer func() { _ = l.Close() }()
	if !s.addListener(l) {
		return nil
	}
	defer s.running.Done()
	return accept.Loop(s.stopping, l, s.opts.Logger, s.Admit)
}

func (s *Server) isStopping() bool { return s.stopping.Err() != nil }

func (s *Server) addListener(l net.Listener) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isStopping() {
		return false
	}
	s.listeners = append(s.listeners, l)
	s.running.Add(1)
	return true
}

// Admit serves a connection, or closes it if there are too many.
func (s *Server) Admit(nc net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.isStopping():
		go func() { _ = nc.Close() }() // Shutdown may be waiting already
	case len(s.conns) >= s.opts.MaxClients:
		s.rejected++
		s.running.Go(func() {
			_ = nc.SetDeadline(time.Now().Add(lingerQuiet))
			_, _ = nc.Write([]byte("-ERR max number of clients reached\r\n"))
			_ = nc.Close()
		})
	default:
		s.accepted++
		c := newConn(s, nc, s.accepted)
		s.conns[c.id] = c
		s.running.Go(c.serve)
	}
}

func (s *Server) remove(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, c.id)
}

// client returns nil if there is none with that ID.
func (s *Server) client(id int64) *conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.conns[id]
}

// clients is in no order.
func (s *Server) clients() []*conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.conns))
}

// Shutdown stops accepting and reading, ends blocked commands as if they had
// timed out, sends the replies already decided and closes every connection. If
// ctx ends first, it drops the unsent replies and returns the context's error.
// Either way no goroutine of the server is left.
func (s *Server) Shutdown(ctx context.Context) error {
	s.mu.Lock()
	s.stop()
	listeners := slices.Clone(s.listeners)
	s.mu.Unlock()
	for _, l := range listeners {
		_ = l.Close()
	}
	for _, c := range s.clients() {
		c.interrupt()
	}
	aborted := make(chan struct{})
	cancelAbort := context.AfterFunc(ctx, func() {
		defer close(aborted)
		for _, c := range s.clients() {
			c.out.Abort()
		}
	})
	s.running.Wait()
	s.heralds.all.Wait()
	s.stopObserving()
	if cancelAbort() {
		return nil
	}
	<-aborted
	return ctx.Err()
}
