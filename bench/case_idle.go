package main

import (
	"context"
	"fmt"
	"time"

	"github.com/sluice/sluice/bench/internal/jetstream"
	"github.com/sluice/sluice/bench/internal/meter"
	"github.com/sluice/sluice/bench/internal/resp"
	"github.com/sluice/sluice/bench/internal/servers"
	"github.com/sluice/sluice/bench/internal/suite"
	"github.com/sluice/sluice/bench/internal/wire"
)

func idleCase(r rig) suite.Case {
	return restingCase(r, "idle", "memory of a fresh server", 0, 30*suite.MiB)
}

func connectionsCase(r rig) suite.Case {
	title := fmt.Sprintf("memory with %d idle connections", r.connections)
	return restingCase(r, "connections", title, r.connections, 300*suite.MiB)
}

// A pinger makes one round trip on its connection.
type pinger func() error

// restingCase reads a server's memory after it has rested for the length of a run.
func restingCase(r rig, name, title string, connections int, limit float64) suite.Case {
	rest := func(ctx context.Context, server *servers.Instance, pingers []pinger) (meter.Sample, error) {
		select {
		case <-ctx.Done():
			return meter.Sample{}, ctx.Err()
		case <-time.After(r.window.Duration):
		}
		usage, err := server.Process.Usage()
		for _, ping := range pingers {
			if err := ping(); err != nil {
				return meter.Sample{}, fmt.Errorf("an idle connection was lost: %w", err)
			}
		}
		return meter.Sample{PeakRSS: usage.PeakRSS}, err
	}
	overRedis := func(ctx context.Context, server *servers.Instance, s *resp.Session) (meter.Sample, error) {
		// The session's connection is one of them: Redis takes 10,000 and no more.
		pingers := []pinger{s.Ping}
		for len(pingers) < connections {
			c, err := resp.Dial(ctx, server.Addr, wire.IdleBuffer)
			if err == nil {
				err = c.Ping()
			}
			if err != nil {
				return meter.Sample{}, fmt.Errorf("connection %d: %w", len(pingers)+1, err)
			}
			pingers = append(pingers, c.Ping)
		}
		return rest(ctx, server, pingers)
	}
	overNATS := func(ctx context.Context, server *servers.Instance) (meter.Sample, error) {
		var pingers []pinger
		for len(pingers) < connections {
			c, err := jetstream.Dial(ctx, server.Addr, fmt.Sprint("idle.", len(pingers)), wire.IdleBuffer)
			if err != nil {
				return meter.Sample{}, fmt.Errorf("connection %d: %w", len(pingers)+1, err)
			}
			pingers = append(pingers, c.Ping)
		}
		return rest(ctx, server, pingers)
	}
	return suite.Case{
		Name:     name,
		Title:    title,
		Limits:   []suite.Limit{{Metric: suite.PeakRSS(), Max: limit}},
		Entrants: r.entrants(trials{servers.RESP: overRESP(overRedis), servers.JetStream: overNATS}),
	}
}
