package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/bench/internal/load"
	"github.com/sluice/sluice/bench/internal/meter"
	"github.com/sluice/sluice/bench/internal/resp"
	"github.com/sluice/sluice/bench/internal/servers"
	"github.com/sluice/sluice/bench/internal/suite"
)

const (
	year = 365 * 24 * time.Hour

	dueMessages             = 300
	dueShortest, dueLongest = 5 * time.Millisecond, time.Second
	duePatience             = 30 * time.Second
)

func delayedCase(r rig) suite.Case {
	c := suite.Case{
		Name:   "delayed",
		Title:  fmt.Sprintf("adding %d messages with delays of 1 hour to 1 year, memory, and restart after SIGKILL", r.backlog),
		Limits: backlogLimits(),
	}
	// Only a server that the benchmark started may be killed.
	if r.addr == "" {
		c.Entrants = r.sluiceEntrants(c.Name, "", overRESP(r.crashWithDelayed))
	}
	return c
}

func (r rig) crashWithDelayed(ctx context.Context, server *servers.Instance, s *resp.Session) (meter.Sample, error) {
	producers, err := s.Delayers(resp.BacklogShape(), time.Hour, year)
	if err != nil {
		return meter.Sample{}, err
	}
	sample, err := meter.Run(ctx, meter.Window{}, server.Process, producers.WorkersFor(r.backlog)...)
	if err != nil {
		return sample, err
	}
	check := func() error { return errors.Join(s.CheckDelayed(r.backlog), s.CheckLengths([]int{0})) }
	if err := check(); err != nil {
		return sample, err
	}
	sample.Restart, sample.PeakRSS, err = crash(ctx, server, s, check)
	return sample, err
}

func dueCase(r rig) suite.Case {
	const name = "due"
	return suite.Case{
		Name:     name,
		Title:    fmt.Sprintf("lateness of %d messages with delays of %v to %v, on an idle broker", dueMessages, dueShortest, dueLongest),
		Limits:   []suite.Limit{{Metric: suite.P99(), Max: float64(10 * time.Millisecond)}},
		Entrants: r.sluiceEntrants(name, "", overRESP(lateness)),
	}
}

func lateness(ctx context.Context, _ *servers.Instance, s *resp.Session) (meter.Sample, error) {
	shape := load.Shape{Conns: 1, Depth: 1, BodySize: load.BodySize, Streams: 1, Stamped: true}
	producers, producersErr := s.Delayers(shape, dueShortest, dueLongest)
	consumers, err := blockedConsumers(s, 1)
	if err := errors.Join(producersErr, err); err != nil {
		return meter.Sample{}, err
	}
	workers := append(producers.WorkersFor(dueMessages), consumers[0].Awaiting(dueMessages, duePatience))
	sample, err := meter.Run(ctx, meter.Window{}, meter.Unknown, workers...)
	if err != nil {
		return sample, err
	}
	sample.Rate = 0 // the delays set it, not the server
	return sample, errors.Join(checkConsumed(s, consumers, dueMessages), s.CheckDelayed(0))
}
