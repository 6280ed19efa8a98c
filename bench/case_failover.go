package main

import (
	"context"
	"fmt"
	"time"

	"github.com/sluice/sluice/bench/internal/meter"
	"github.com/sluice/sluice/bench/internal/resp"
	"github.com/sluice/sluice/bench/internal/servers"
	"github.com/sluice/sluice/bench/internal/suite"
	"github.com/sluice/sluice/bench/internal/wire"
)

// failoverBacklog is what the cluster acknowledges just before it loses its leader.
const failoverBacklog = 100_000

func failoverCase(r rig) suite.Case {
	return suite.Case{
		Name:     "cluster-failover",
		Title:    "from SIGKILL of the leader to the next acknowledged write through another node",
		Subject:  servers.SluiceCluster,
		Limits:   []suite.Limit{{Metric: suite.Failover(), Max: float64(time.Second)}},
		Entrants: r.entrants(trials{servers.RESP: overRESP(failOver)}),
	}
}

func failOver(ctx context.Context, server *servers.Instance, s *resp.Session) (meter.Sample, error) {
	if _, err := addBatches(ctx, s, pipelined(1), failoverBacklog); err != nil {
		return meter.Sample{}, err
	}
	survivor := server.NodeAddrs()[1]
	killed := time.Now()
	server.Kill()
	// A failed attempt may have been stored, so the attempts have a stream of their own.
	err := wire.Await(ctx, func() error {
		c, err := resp.Dial(ctx, survivor, wire.IdleBuffer)
		if err != nil {
			return err
		}
		defer c.Close()
		_, err = c.Do("XADD", s.Key(1), "*", "body", "after")
		return err
	})
	if err != nil {
		return meter.Sample{}, fmt.Errorf("writing after the leader's death: %w", err)
	}
	sample := meter.Sample{Failover: time.Since(killed)}
	if err := s.MoveTo(survivor); err != nil {
		return sample, err
	}
	return sample, s.CheckLengths([]int{failoverBacklog})
}
