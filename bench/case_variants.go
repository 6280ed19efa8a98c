package main

import (
	"context"
	"time"

	"github.com/sluice/sluice/bench/internal/load"
	"github.com/sluice/sluice/bench/internal/meter"
	"github.com/sluice/sluice/bench/internal/resp"
	"github.com/sluice/sluice/bench/internal/servers"
	"github.com/sluice/sluice/bench/internal/suite"
)

// The targets of a case that has none of its own, against a peer that is as durable.
const generalTarget, unpipelinedTarget = 2, 1.1

// variantCases each change one thing in 8x64 or 50x1.
func variantCases(r rig) []suite.Case {
	shape := func(conns, depth, bodySize int) load.Shape {
		return load.Shape{Conns: conns, Depth: depth, BodySize: bodySize, Streams: 1}
	}
	batches := shape(8, 1, load.BodySize)
	batches.Batch = 64
	transactions := func(s *resp.Session) producerSession { return resp.Transactions{Session: s} }
	secure := r
	secure.servers = servers.OverTLS(r.servers)

	// Valkey can be the faster peer with large bodies.
	general, large, unpipelined := servers.SyncedRedis().Rate(generalTarget), servers.FastestSyncing().Rate(generalTarget), servers.SyncedRedis().Rate(unpipelinedTarget)
	var cases []suite.Case
	for _, v := range []struct {
		name, title string
		goal        suite.Goal
		enter       func(trials) []suite.Entrant
		run         trial
	}{
		{"8x64-10b", "8×64 with bodies of 10 B", general, r.entrants, r.adding(plainAdds, shape(8, 64, 10))},
		{"8x8-64k", "8×8 with bodies of 64 KiB", large, r.entrants, r.adding(plainAdds, shape(8, 8, 64<<10))},
		{"8x2-1m", "8×2 with bodies of 1 MiB", large, r.entrants, r.adding(plainAdds, shape(8, 2, 1<<20))},
		{"5000x1", "5,000 connections, 1 message in flight on each", unpipelined, r.entrants, r.adding(plainAdds, shape(5000, 1, load.BodySize))},
		{"8x64-100k-streams", "8×64 over 100,000 streams", general, r.entrants, r.adding(plainAdds, pipelined(100_000))},
		{"8x64-maxlen", "8×64 with MAXLEN ~ 100000 on every XADD", general, r.entrants, r.adding(cappedAdds, pipelined(1))},
		{"8x64-multi", "8 connections that each send MULTI, 64 XADDs and EXEC", general, r.entrants, r.adding(transactions, batches)},
		{"8x64-tls", "8×64 over TLS", general, secure.entrants, r.adding(plainAdds, pipelined(1))},
		{"slow-8x64", "8×64 on a disk whose sync takes 2 ms", general, r.onSlowDisk, r.adding(plainAdds, pipelined(1))},
		{"slow-50x1", "50×1 on a disk whose sync takes 2 ms", unpipelined, r.onSlowDisk, r.adding(plainAdds, shape(50, 1, load.BodySize))},
		{"strings", "8×64 of SET and GET in turn, over a million keys", general, r.entrants, overRESP(r.setAndGet)},
	} {
		cases = append(cases, suite.Case{Name: v.name, Title: v.title, Goals: []suite.Goal{v.goal}, Entrants: v.enter(trials{servers.RESP: v.run})})
	}
	return cases
}

func (r rig) adding(use func(*resp.Session) producerSession, shape load.Shape) trial {
	return overRESP(func(ctx context.Context, server *servers.Instance, session *resp.Session) (meter.Sample, error) {
		s := use(session)
		producers, err := s.Producers(shape)
		if err == nil {
			// Creating many streams would outlast the warm-up. One producer reaches them all.
			_, err = meter.Run(ctx, meter.Window{}, meter.Unknown, producers[:1].WorkersFor(shape.Streams)...)
		}
		if err != nil {
			return meter.Sample{}, err
		}
		return r.measureProducers(ctx, server, s, producers, producers.Workers())
	})
}

func (r rig) setAndGet(ctx context.Context, server *servers.Instance, s *resp.Session) (meter.Sample, error) {
	producers, err := s.Strings(pipelined(1), 1_000_000)
	if err != nil {
		return meter.Sample{}, err
	}
	return meter.Run(ctx, r.window, server.Process, producers.Workers()...)
}

// onSlowDisk is entrants with their data on a slow disk, which a server that already runs cannot have.
func (r rig) onSlowDisk(byProtocol trials) []suite.Entrant {
	if r.addr != "" {
		return nil
	}
	entrants := r.entrants(byProtocol)
	for i := range entrants {
		entrants[i].Run = func(ctx context.Context) (sample meter.Sample, err error) {
			measured, err := servers.OnSlowDisk(ctx, r.dir, 2*time.Millisecond, func(dir string) (err error) {
				slow := r
				slow.dir = dir
				sample, err = slow.entrants(byProtocol)[i].Run(ctx)
				return err
			})
			sample.Note = measured
			return sample, err
		}
	}
	return entrants
}
