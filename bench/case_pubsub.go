package main

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/bench/internal/meter"
	"github.com/sluice/sluice/bench/internal/resp"
	"github.com/sluice/sluice/bench/internal/servers"
	"github.com/sluice/sluice/bench/internal/suite"
)

const subscribers, publisherLead = 100, 1024

func pubsubCase(r rig, name string, depth int, target float64) suite.Case {
	run := func(ctx context.Context, server *servers.Instance, s *resp.Session) (meter.Sample, error) {
		channel, err := s.Channel(subscribers, depth, publisherLead)
		if err != nil {
			return meter.Sample{}, err
		}
		return r.measure(ctx, server, channel)
	}
	return suite.Case{
		Name:     name,
		Title:    fmt.Sprintf("1×%d PUBLISH to %d subscribers; a message counts once for each", depth, subscribers),
		Goals:    []suite.Goal{servers.FastestRESP().Rate(target)},
		Entrants: r.entrants(trials{servers.RESP: overRESP(run)}),
	}
}
