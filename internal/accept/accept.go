// Package accept runs a listener for a front end. It imports only package pause.
package accept

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/sluice/sluice/internal/pause"
)

// Loop passes each new connection to admit. It returns nil if the listener fails
// once ctx has ended, as it does when it is closed.
func Loop(ctx context.Context, l net.Listener, logger *slog.Logger, admit func(net.Conn)) error {
	var backoff time.Duration
	for {
		conn, err := l.Accept()
		var temporary interface{ Temporary() bool }
		switch {
		case err == nil:
			backoff = 0
			admit(conn)
		case ctx.Err() != nil:
			return nil
		case errors.As(err, &temporary) && temporary.Temporary():
			// Most often the process is out of file descriptors until a client leaves.
			backoff = min(2*backoff+5*time.Millisecond, time.Second)
			logger.Warn("cannot accept a client", "address", l.Addr().String(), "error", err, "retry_in", backoff)
			pause.For(ctx, backoff)
		default:
			return fmt.Errorf("accept clients on %s: %w", l.Addr(), err)
		}
	}
}
