package main

import (
	"context"

	"github.com/sluice/sluice/bench/internal/meter"
	"github.com/sluice/sluice/bench/internal/resp"
	"github.com/sluice/sluice/bench/internal/servers"
	"github.com/sluice/sluice/bench/internal/suite"
)

func listsCase(r rig) suite.Case {
	run := func(ctx context.Context, server *servers.Instance, s *resp.Session) (meter.Sample, error) {
		list, err := s.List(workShape())
		if err != nil {
			return meter.Sample{}, err
		}
		return r.measure(ctx, server, list)
	}
	return suite.Case{
		Name:     "lists",
		Title:    "4×64 producers that LPUSH and 4×64 consumers that BRPOP; latency is from push to pop",
		Goals:    goals(2, suite.NoTarget),
		Entrants: r.entrants(trials{servers.RESP: overRESP(run)}),
	}
}
