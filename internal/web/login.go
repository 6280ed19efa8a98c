package web

import (
	"cmp"
	"context"
	"net"

	"github.com/sluice/sluice/internal/auth"
)

type memoKey struct{}

// withMemo keeps another client's wrong password from slowing a connection that has given the right one.
func withMemo(ctx context.Context, _ net.Conn) context.Context {
	return context.WithValue(ctx, memoKey{}, new(auth.Memo))
}

// login finds out who calls. A change to that user ends the request.
func (c *call) login() (leave func(), err error) {
	if c.options.Trusted {
		c.user = auth.Anonymous()
		return func() {}, nil
	}
	visit := c.options.Gate.Enter(c.request.RemoteAddr, c.cancel)
	if name, password, given := c.request.BasicAuth(); given {
		memo, _ := c.ctx.Value(memoKey{}).(*auth.Memo)
		err = visit.LoginAgain(c.ctx, cmp.Or(memo, new(auth.Memo)), name, password)
	}
	if c.user = visit.User(); err == nil && c.user == nil {
		err = auth.ErrNoLogin
	}
	return visit.Leave, err
}
