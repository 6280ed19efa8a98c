package web

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/sluice/sluice/internal/auth"
)

// pacedWriter gives each write its own time, and notes that the reply has begun.
type pacedWriter struct {
	*call
	begun bool
}

func (w *pacedWriter) Write(data []byte) (int, error) {
	if w.allowWriting(); !w.begun {
		w.begun = true
		w.writer.Header().Set("Content-Type", "application/x-tar")
	}
	return w.writer.Write(data)
}

func backup(c *call) error {
	if err := c.user.CheckEverywhere(auth.Admin); err != nil {
		return err
	}
	if err := c.expectNoBody(); err != nil {
		return err
	}
	w := &pacedWriter{call: c}
	err := c.engine.Backup(c.ctx, w)
	if err != nil && w.begun {
		if !errors.Is(err, c.ctx.Err()) {
			c.options.Logger.Error("a backup failed", "error", err)
		}
		panic(http.ErrAbortHandler) // only a broken reply can say so now
	} else if err != nil {
		return fmt.Errorf("backup: %w", err)
	}
	return nil
}
