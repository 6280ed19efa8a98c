// Package pause is a sleep that a context ends. It imports nothing from this module.
package pause

import (
	"context"
	"time"
)

// For sleeps, and reports whether ctx is still alive afterwards.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
