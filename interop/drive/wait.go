// Package drive holds what the long runs use to drive clients: loops, waits and a count of errors.
// It imports only package peers.
package drive

import (
	"context"
	"fmt"
	"time"

	"github.com/sluice/sluice/interop/peers"
)

const (
	// Patience is how long anything that must happen may take.
	Patience = time.Minute
	// PollInterval is the pause between the checks of a wait.
	PollInterval = 50 * time.Millisecond
)

// Sleep returns early, with the cause, if the context ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// Await repeats check until it returns nil.
func Await(ctx context.Context, what string, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	if err := peers.Await(ctx, PollInterval, check); err != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return nil
}

// Repeat calls step, with a pause after each call, until the context ends.
func Repeat(ctx context.Context, pause time.Duration, step func()) {
	for ctx.Err() == nil {
		step()
		_ = Sleep(ctx, pause)
	}
}
