// Package server serves a [sluice.Broker] to network clients, from the sluice
// command or from inside a program or a test. It owns the listeners and the
// front ends; the broker stays the caller's to close, after Shutdown.
package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/resp"
	"github.com/sluice/sluice/internal/version"
)

// DefaultRESP is where Redis clients connect unless told otherwise.
const DefaultRESP = "127.0.0.1:6379"

// Off, as an address, turns a protocol off.
const Off = "off"

// Options have the names and defaults of the flags of "sluice serve".
type Options struct {
	// RESP is the address for Redis clients: "host:port", a port on 127.0.0.1, or
	// [Off]. Port 0 picks a free one. The default is [DefaultRESP].
	RESP string
	// Insecure allows an address that other machines can reach. There is no
	// authentication, so anyone who can connect can read and delete everything.
	Insecure bool
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

// Server is a set of running listeners.
type Server struct {
	resp     *resp.Server
	respAddr string
	running  sync.WaitGroup

	// done is closed once err is set.
	done chan struct{}
	end  sync.Once
	err  error
}

// Start listens and serves in the background. Clients can connect when it returns.
func Start(broker *sluice.Broker, options Options) (*Server, error) {
	e := engine.Held(broker)
	select {
	case <-e.Stopping():
		return nil, sluice.ErrClosed
	default:
	}
	s := &Server{done: make(chan struct{})}
	listener, err := listen("resp", cmp.Or(options.RESP, DefaultRESP), options.Insecure)
	if err != nil {
		return nil, err
	}
	s.resp = resp.New(e, resp.Options{Logger: cmp.Or(options.Logger, slog.Default()), Version: version.String()})
	if listener != nil {
		s.serve(listener)
	}
	s.running.Go(func() {
		select {
		case <-e.Failed():
			s.finish(sluice.ErrFailed)
		case <-s.done:
		}
	})
	return s, nil
}

func (s *Server) serve(listener net.Listener) {
	s.respAddr = listener.Addr().String()
	s.running.Go(func() {
		if err := s.resp.Serve(listener); err != nil {
			s.finish(err)
		}
	})
}

// RESPAddr is the "host:port" for Redis clients, or "" if that is off.
func (s *Server) RESPAddr() string { return s.respAddr }

// Done is closed when a listener or the broker has failed, or Shutdown has begun.
func (s *Server) Done() <-chan struct{} { return s.done }

func (s *Server) finish(err error) {
	s.end.Do(func() {
		s.err = err
		close(s.done)
	})
}

// Shutdown stops listening, sends the replies that are already decided and closes
// every connection. If ctx ends first, it drops those replies. It leaves no
// goroutine behind, and returns the failure that closed Done, if there was one.
func (s *Server) Shutdown(ctx context.Context) error {
	s.finish(nil)
	err := s.resp.Shutdown(ctx)
	s.running.Wait()
	return errors.Join(s.err, err)
}
