package peers

import (
	"context"
	"fmt"
	"time"
)

// Await repeats check until it returns nil. If the context ends first, the error has the cause and the last failure.
func Await(ctx context.Context, interval time.Duration, check func() error) error {
	for {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), err)
		case <-time.After(interval):
		}
	}
}
