package main

import (
	"context"
	"io"
	"time"

	"github.com/sluice/sluice/bench/internal/meter"
	"github.com/sluice/sluice/bench/internal/resp"
	"github.com/sluice/sluice/bench/internal/servers"
	"github.com/sluice/sluice/bench/internal/suite"
)

// monitoredCase sets Sluice under the eyes of a console and a scraper against Sluice without HTTP.
func monitoredCase(r rig) suite.Case {
	shape := pipelined(10_000)
	watched := overRESP(func(ctx context.Context, server *servers.Instance, s *resp.Session) (meter.Sample, error) {
		base := "http://" + server.HTTPAddr()
		return r.publish(ctx, server, s, shape, poller(ctx, base+"/api/v1/overview", 2*time.Second), poller(ctx, base+"/metrics", time.Second))
	})
	alone := overRESP(func(ctx context.Context, server *servers.Instance, s *resp.Session) (meter.Sample, error) {
		return r.publish(ctx, server, s, shape)
	})
	c := suite.Case{
		Name:  "monitored",
		Title: "8×64 over 10,000 streams while the overview and the metrics are polled, and with `--http off`",
		Goals: []suite.Goal{withoutOption().Rate(0.97)},
	}
	for _, server := range r.servers {
		if server.Name == suite.Subject {
			baseline := r.entrant(server.With("--http", "off"), alone)
			baseline.Name += plain
			c.Entrants = append(c.Entrants, r.entrant(server, watched), baseline)
		}
	}
	return c
}

// poller reads url at the start of a run and after each interval. It counts no messages.
func poller(ctx context.Context, url string, interval time.Duration) meter.Worker {
	return func(t *meter.Tally) error {
		for due := time.Duration(0); !t.Stopped(); time.Sleep(50 * time.Millisecond) {
			if t.Now() >= due {
				if err := copyPage(ctx, io.Discard, url); err != nil {
					return err
				}
				due += interval
			}
		}
		return nil
	}
}
