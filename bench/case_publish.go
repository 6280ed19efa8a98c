package main

import (
	"context"

	"github.com/sluice/sluice/bench/internal/jetstream"
	"github.com/sluice/sluice/bench/internal/load"
	"github.com/sluice/sluice/bench/internal/meter"
	"github.com/sluice/sluice/bench/internal/resp"
	"github.com/sluice/sluice/bench/internal/servers"
	"github.com/sluice/sluice/bench/internal/suite"
)

func publishCases(r rig) []suite.Case {
	const small, aboveRedis = load.BodySize, 1
	return []suite.Case{
		publishCase(r, "1x1", "1 connection, 1 message in flight",
			load.Shape{Conns: 1, Depth: 1, BodySize: small, Streams: 1}, goals(1.3, suite.NoTarget)),
		publishCase(r, "50x1", "50 connections, 1 message in flight on each",
			load.Shape{Conns: 50, Depth: 1, BodySize: small, Streams: 1}, goals(1.1, suite.NoTarget)),
		publishCase(r, "8x64", "8 connections, 64 messages in flight on each, one stream",
			pipelined(1), goals(3, aboveRedis)),
		publishCase(r, "8x64-streams", "8×64 over 10,000 streams",
			pipelined(10_000), goals(3, aboveRedis)),
		publishCase(r, "8x64-4k", "8×64 with bodies of 4 KiB",
			load.Shape{Conns: 8, Depth: 64, BodySize: 4 << 10, Streams: 1}, goals(2, suite.NoTarget)),
	}
}

// pipelined is the usual 8×64.
func pipelined(streams int) load.Shape {
	return load.Shape{Conns: 8, Depth: 64, BodySize: load.BodySize, Streams: streams}
}

// A producerSession publishes in some protocol.
type producerSession interface {
	Producers(load.Shape) (load.Producers, error)
	CheckLengths(acked []int) error
}

func plainAdds(s *resp.Session) producerSession { return s }

func cappedAdds(s *resp.Session) producerSession { return resp.Capped{Session: s, MaxLen: 100_000} }

func publishCase(r rig, name, title string, shape load.Shape, targets []suite.Goal) suite.Case {
	return suite.Case{Name: name, Title: title, Goals: targets, Entrants: r.publishers(shape)}
}

func (r rig) publishers(shape load.Shape) []suite.Entrant {
	return r.entrants(trials{
		servers.RESP: overRESP(func(ctx context.Context, server *servers.Instance, s *resp.Session) (meter.Sample, error) {
			return r.publish(ctx, server, s, shape)
		}),
		servers.JetStream: overJetStream(func(ctx context.Context, server *servers.Instance, s *jetstream.Session) (meter.Sample, error) {
			sample, err := r.publish(ctx, server, s, shape)
			if shape.Streams > 1 {
				sample.Note = "subjects of one stream stand in for the streams"
			}
			return sample, err
		}),
	})
}

// publish measures producers of the given shape, and any other workers beside them.
func (r rig) publish(ctx context.Context, server *servers.Instance, s producerSession, shape load.Shape, others ...meter.Worker) (meter.Sample, error) {
	producers, err := s.Producers(shape)
	if err != nil {
		return meter.Sample{}, err
	}
	return r.measureProducers(ctx, server, s, producers, append(producers.Workers(), others...))
}

// measureProducers runs workers, and checks that the server holds what the producers among them had acknowledged.
func (r rig) measureProducers(ctx context.Context, server *servers.Instance, s producerSession, producers load.Producers, workers []meter.Worker) (meter.Sample, error) {
	sample, err := meter.Run(ctx, r.window, server.Process, workers...)
	if err != nil {
		return sample, err
	}
	return sample, s.CheckLengths(producers.Acked())
}
