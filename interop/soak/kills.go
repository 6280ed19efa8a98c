//go:build linux

package main

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/sluice/sluice/interop/drive"
)

const (
	shortestLife     = 300 * time.Millisecond
	longestShortLife = time.Minute
)

// stormy reports whether kills fall at that time: in the first and the third
// fifth of the run. A kill hides a leak, so the rest is two long lives.
func (o options) stormy(at time.Duration) bool {
	fifth := 5 * at / o.duration
	return fifth == 0 || fifth == 2
}

// killTimes draws lives evenly on a logarithmic scale, so that many end soon after recovery.
func (o options) killTimes() (times []time.Duration) {
	random := rand.New(rand.NewPCG(o.seed, 0))
	spread := max(1, float64(min(longestShortLife, o.duration/8))/float64(shortestLife))
	for at := time.Duration(0); at < o.duration; {
		at += time.Duration(float64(shortestLife) * math.Pow(spread, random.Float64()))
		if o.stormy(at) {
			times = append(times, at)
		}
	}
	return times
}

func (r *run) kill(ctx context.Context) error {
	for _, at := range r.killTimes() {
		if err := drive.Sleep(ctx, at-r.now()); err != nil {
			return err
		}
		if err := r.broker.crash(ctx); err != nil {
			return err
		}
	}
	return nil
}
