package web

import (
	"io"

	"github.com/sluice/sluice/internal/engine"
)

func health(c *call) error {
	select {
	case <-c.engine.Failed():
		return engine.ErrFailed
	default:
		return answerOK(c)
	}
}

// readiness holds on a full disk, since only consumers can empty it.
func readiness(c *call) error {
	select {
	case <-c.engine.Stopping():
	case <-c.stopping.Done():
	default:
		return health(c)
	}
	return engine.ErrClosed
}

func answerOK(c *call) error {
	_, _ = io.WriteString(c.writer, "ok\n") // the client has gone
	return nil
}
