// Package web is the HTTP front end: the API, the console, health checks and metrics.
// It only translates, and imports no other front end.
package web

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/auth"
	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/web/console"
)

// Protocol is the name of this front end among the connections.
const Protocol = "http"

// Options configure a Server. The zero value is usable.
type Options struct {
	// Logger defaults to one that discards.
	Logger  *slog.Logger
	Version string
	// Gate defaults to one that is unguarded.
	Gate auth.Gate
	// Hosts is the names, besides localhost and addresses, that an unguarded server answers to.
	Hosts []string
	// Node is nil for a single broker.
	Node *cluster.Node
	// Trusted lets every request in with every right. It is for a server that has no listener.
	Trusted bool
}

// Server answers HTTP requests.
type Server struct {
	engine  *engine.Engine
	options Options
	started time.Time
	mux     *http.ServeMux
	routes  []route
	http    *http.Server
	history history
	conns   *conns
	// turns counts receives, to spread them over partitions.
	turns atomic.Uint32

	// stopping ends when Shutdown begins.
	stopping context.Context
	stop     context.CancelFunc
	running  sync.WaitGroup
}

// New returns a server for e, which must stay open until Shutdown has returned.
func New(e *engine.Engine, options Options) *Server {
	options.Gate = cmp.Or(options.Gate, auth.Gate{Directory: e.Directory(), Protocol: Protocol, Unguarded: true})
	s := newServer(e, options)
	s.mount()
	s.running.Go(s.keepHistory)
	return s
}

func newServer(e *engine.Engine, options Options) *Server {
	const maxHeaders, idle = 16 << 10, 2 * time.Minute
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	s := &Server{engine: e, options: options, started: time.Now(), mux: http.NewServeMux(), routes: routes(), conns: newConns()}
	s.stopping, s.stop = context.WithCancel(context.Background())
	s.http = &http.Server{
		Handler: s, ConnState: s.conns.note, ConnContext: s.withCaller, ReadHeaderTimeout: auth.LoginTime, IdleTimeout: idle, MaxHeaderBytes: maxHeaders,
		ErrorLog: slog.NewLogLogger(options.Logger.Handler(), slog.LevelDebug),
	}
	return s
}

func (s *Server) mount() {
	for _, r := range s.routes {
		s.mux.Handle(r.method+" "+r.path, s.handler(r))
	}
	s.mux.Handle("GET /", console.Handler())
}

// Serve accepts clients until Shutdown, and then returns nil. It closes l.
func (s *Server) Serve(l net.Listener) error {
	if err := s.http.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Shutdown ends the requests that wait, and lets the others finish. If ctx ends first, it
// closes their connections and returns the context's error.
func (s *Server) Shutdown(ctx context.Context) error {
	s.stop()
	s.conns.closeSilent()
	err := s.http.Shutdown(ctx)
	if err != nil {
		_ = s.http.Close() // it reports only on listeners, which Shutdown has closed
	}
	s.conns.open.Wait()
	s.running.Wait()
	return err
}
