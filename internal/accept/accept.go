// Package accept runs a listener for a front end. It imports nothing from this module.
package accept

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"
)

// Loop passes each new connection to admit. It returns nil if the listener fails
// once ctx has ended, as it does when it is closed.
func Loop(ctx context.Context, l net.Listener, logger *slog.Logger, admit func(net.Conn)) error {
	var pause time.Duration
	for {
		conn, err := l.Accept()
		var temporary interface{ Temporary() bool }
		switch {
		case err == nil:
			pause = 0
			admit(conn)
		case ctx.Err() != nil:
			return nil
		case errors.As(err, &temporary) && temporary.Temporary():
			// Most often the process is out of file descriptors until a client leaves.
			pause = min(2*pause+5*time.Millisecond, time.Second)
			logger.Warn("cannot accept a client", "address", l.Addr().String(), "error", err, "retry_in", pause)
			select {
			case <-time.After(pause):
			case <-ctx.Done():
			}
		default:
			return fmt.Errorf("accept clients on %s: %w", l.Addr(), err)
		}
	}
}
