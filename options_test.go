package sluice_test

import (
	"testing"
	"time"

	"github.com/sluice/sluice"
)

func TestOptionsReachTheEngine(t *testing.T) {
	inMemory(t, func(t *testing.T, _ *sluice.Broker, s *sluice.Stream) {
		ctx := t.Context()
		must(t, s.Configure(ctx, sluice.CapacityBytes(4096), sluice.BlockTimeout(3*time.Second), sluice.DedupWindow(time.Hour)))
		stream, err := s.Info(ctx)
		must(t, err)
		wantEqual(t, stream.CapacityBytes, 4096)
		wantEqual(t, stream.BlockTimeout, 3*time.Second)
		wantEqual(t, stream.DedupWindow, time.Hour)

		g := s.Group("g")
		must(t, g.Configure(ctx, sluice.Backoff(time.Second), sluice.BackoffMax(time.Minute),
			sluice.MaxDeliveries(3), sluice.DeadLetter("failed"), sluice.MaxInFlight(7)))
		group, err := g.Info(ctx)
		must(t, err)
		wantEqual(t, group.BackoffMax, time.Minute)
		wantEqual(t, group.DeadLetter, "failed")
		wantEqual(t, group.MaxInFlight, 7)
	})
}
