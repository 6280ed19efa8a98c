package kafka

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/internal/accept"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/kafka/membership"
)

const maxClients = 20_000

// Options configure a Server. The zero value is usable.
type Options struct {
	// Logger defaults to one that discards.
	Logger *slog.Logger
	// Host and Port are where clients are told to connect. By default each is told
	// the address that it has reached.
	Host string
	Port int32
}

// Server answers Kafka clients.
type Server struct {
	engine  *engine.Engine
	options Options
	apis    map[int16]api
	groups  membership.Coordinator
	buffers sync.Pool // of *[]byte
	clients atomic.Int64

	// stopping ends when Shutdown begins, and aborting when it runs out of patience.
	stopping, aborting context.Context
	stop, abort        context.CancelFunc
	// mu keeps running from growing once Shutdown waits for it.
	mu      sync.Mutex
	running sync.WaitGroup
}

// New returns a server for e, which must stay open until Shutdown has returned.
func New(e *engine.Engine, options Options) *Server {
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	s := &Server{engine: e, options: options, apis: newAPIs()}
	s.stopping, s.stop = context.WithCancel(context.Background())
	s.aborting, s.abort = context.WithCancel(context.Background())
	return s
}

// Serve accepts clients until Shutdown, and then returns nil. It closes l.
func (s *Server) Serve(l net.Listener) error {
	defer func() { _ = l.Close() }()
	defer context.AfterFunc(s.stopping, func() { _ = l.Close() })()
	return accept.Loop(s.stopping, l, s.options.Logger, func(socket net.Conn) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.stopping.Err() != nil || s.clients.Load() >= maxClients {
			_ = socket.Close()
			return
		}
		s.clients.Add(1)
		s.running.Go(func() {
			defer s.clients.Add(-1)
			newConn(s, socket).serve()
		})
	})
}

// Shutdown stops accepting and reading, sends the replies already decided and
// closes every connection. If ctx ends first, it drops the unsent replies and
// returns the context's error.
func (s *Server) Shutdown(ctx context.Context) error {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	inTime := context.AfterFunc(ctx, s.abort)
	s.running.Wait()
	s.groups.Close()
	if !inTime() {
		return ctx.Err()
	}
	return nil
}

// buffer lends an empty one.
func (s *Server) buffer() *[]byte {
	if b, ok := s.buffers.Get().(*[]byte); ok {
		return b
	}
	return new([]byte)
}

func (s *Server) recycle(b *[]byte) {
	const maxKept = 2 * maxFetch
	if *b = (*b)[:0]; cap(*b) <= maxKept {
		s.buffers.Put(b)
	}
}
