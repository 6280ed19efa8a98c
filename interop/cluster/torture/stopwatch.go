//go:build linux

package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/interop/cluster/history"
	"github.com/sluice/sluice/interop/drive"
)

// outage is how long each protocol's producers went without an acknowledged write.
type outage [protocols]time.Duration

func (o outage) shortest() time.Duration { return slices.Min(o[:]) }

func (o outage) String() string {
	return fmt.Sprintf("%.2fs (Redis), %.2fs (Kafka), %.2fs (AMQP)", o[viaRedis].Seconds(), o[viaKafka].Seconds(), o[viaAMQP].Seconds())
}

// stopwatch notes each protocol's first acknowledged write of those begun since it was reset.
// An earlier one proves nothing: its reply may have been on its way.
type stopwatch struct {
	mu    sync.Mutex
	since history.Time
	first [protocols]history.Time
}

func (s *stopwatch) reset(now history.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.since, s.first = now, [protocols]history.Time{}
}

func (s *stopwatch) wrote(p protocol, began, ended history.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if began > s.since && s.first[p] == 0 {
		s.first[p] = ended
	}
}

func (s *stopwatch) read(from history.Time) (o outage, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for p := range protocols {
		if s.first[p] == 0 {
			return o, fmt.Errorf("none through %v", p)
		}
		o[p] = s.first[p] - from
	}
	return o, nil
}

// nextWrites waits until each protocol has had a new write acknowledged, and says how long after from that was.
func (l *load) nextWrites(ctx context.Context, from history.Time) (o outage, err error) {
	l.stopwatch.reset(l.now())
	err = drive.Await(ctx, "an acknowledged write", func() (err error) {
		o, err = l.stopwatch.read(from)
		return err
	})
	return o, err
}
