package main

import (
	"context"
	"errors"
	"strconv"

	"github.com/sluice/sluice/bench/internal/jetstream"
	"github.com/sluice/sluice/bench/internal/load"
	"github.com/sluice/sluice/bench/internal/meter"
	"github.com/sluice/sluice/bench/internal/resp"
	"github.com/sluice/sluice/bench/internal/servers"
	"github.com/sluice/sluice/bench/internal/suite"
)

const workConns, workDepth = 4, 64

func workCase(r rig) suite.Case {
	return suite.Case{
		Name:  "work",
		Title: "4×64 producers and 4 consumers that acknowledge; latency is from publish to confirmed acknowledgement",
		Goals: goals(floors{2, 3}, floors{}),
		Entrants: r.entrants(trials{
			servers.RESP:      overRESP(r.workRESP),
			servers.JetStream: overJetStream(r.workJetStream),
		}),
	}
}

func (r rig) workRESP(ctx context.Context, server *servers.Instance, s *resp.Session) (meter.Sample, error) {
	// The timeout wakes a consumer that is waiting when the producers stop.
	consumers, err := s.Consumers(workConns, "COUNT", strconv.Itoa(workDepth), "BLOCK", "200")
	if err := errors.Join(err, s.CreateGroup()); err != nil {
		return meter.Sample{}, err
	}
	sample, err := r.publish(ctx, server, s, workShape(), consumers.Following()...)
	if err != nil {
		return sample, err
	}
	return sample, s.CheckGroup(consumers.Acked(), 0)
}

func (r rig) workJetStream(ctx context.Context, server *servers.Instance, s *jetstream.Session) (meter.Sample, error) {
	consumers, err := s.Consumers(workConns, workDepth)
	if err != nil {
		return meter.Sample{}, err
	}
	sample, err := r.publish(ctx, server, s, workShape(), consumers.Following()...)
	if err != nil {
		return sample, err
	}
	return sample, s.CheckConsumers(consumers)
}

func workShape() load.Shape {
	return load.Shape{Conns: workConns, Depth: workDepth, BodySize: load.BodySize, Streams: 1, Stamped: true}
}
