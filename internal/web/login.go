package web

import (
	"context"
	"net"
	"net/http"
	"sync/atomic"

	"github.com/sluice/sluice/internal/auth"
)

// caller is what the requests of one connection share.
type caller struct {
	// memo keeps another client's wrong password from slowing a connection that has given the right one.
	memo auth.Memo
	// known means that it has logged in, and recognize has told the server that accepted it.
	known     atomic.Bool
	recognize func()
}

type callerKey struct{}

func (s *Server) withCaller(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, callerKey{}, &caller{recognize: func() { s.conns.recognize(conn) }})
}

// callerOf makes one up for a request that has no connection.
func callerOf(r *http.Request) *caller {
	if from, ok := r.Context().Value(callerKey{}).(*caller); ok {
		return from
	}
	return &caller{recognize: func() {}}
}

// login finds out who calls. A change to that user ends the request.
func (c *call) login() (leave func(), err error) {
	if c.options.Trusted {
		c.user = auth.Anonymous()
		return func() {}, nil
	}
	from, visit := callerOf(c.request), c.options.Gate.Enter(c.request.RemoteAddr, c.cancel)
	if name, password, given := c.request.BasicAuth(); given {
		err = visit.LoginAgain(c.ctx, &from.memo, name, password)
	}
	if c.user = visit.User(); err == nil && c.user == nil {
		err = auth.ErrNoLogin
	}
	if err == nil && !from.known.Swap(true) {
		from.recognize()
	}
	return visit.Leave, err
}
