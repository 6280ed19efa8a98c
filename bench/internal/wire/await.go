package wire

import (
	"context"
	"time"

	"github.com/sluice/sluice/interop/peers"
)

// Await repeats check until it passes, for a minute at most. It is for a
// cluster that needs a moment to agree, outside the measured time.
func Await(ctx context.Context, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, stallLimit)
	defer cancel()
	return peers.Await(ctx, 20*time.Millisecond, check)
}
