package main

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/sluice/sluice/bench/internal/kafka"
	"github.com/sluice/sluice/bench/internal/load"
	"github.com/sluice/sluice/bench/internal/meter"
	"github.com/sluice/sluice/bench/internal/resp"
	"github.com/sluice/sluice/bench/internal/servers"
	"github.com/sluice/sluice/bench/internal/suite"
)

const (
	leastCheckpoints = 3
	// leastOffered is the bytes of bodies in a run. Sluice starts a checkpoint after
	// each 32 MiB of journal, and what it adds to the bodies gives the last one time to end.
	leastOffered = leastCheckpoints * 32 * suite.MiB
)

// An openTrial offers a rate, in messages a second. With topRate it runs closed loop.
type openTrial func(rate float64) trials

const topRate = 0

func openCases(r rig) []suite.Case {
	redis := func(name, title string, streams int, use func(*resp.Session) producerSession) suite.Case {
		return openCase(r, name, title, servers.SyncedRedis(), func(rate float64) trials {
			return trials{servers.RESP: overRESP(func(ctx context.Context, server *servers.Instance, s *resp.Session) (meter.Sample, error) {
				return r.offer(ctx, server, use(s), pipelined(streams), rate)
			})}
		})
	}
	return []suite.Case{
		redis("open", "XADD to one stream", 1, plainAdds),
		redis("open-streams", "XADD to 10,000 streams", 10_000, plainAdds),
		redis("open-maxlen", "XADD with MAXLEN ~ 100000", 1, cappedAdds),
		openCase(r, "open-replay", fmt.Sprintf("XADD while one reader replays a cold backlog of %d", r.readBacklog), servers.SyncedRedis(), r.besideReplay),
	}
}

// openCase offers each entrant half of what the peer takes closed loop, which is measured before the first run.
func openCase(r rig, name, title string, peer suite.Baseline, at openTrial) suite.Case {
	c := suite.Case{Name: name, Title: title + ", open loop at half the top rate of " + peer.Entrants[0], Goals: peer.Tail()}
	var top float64
	closedLoop := r.entrants(at(topRate))
	for _, pacer := range closedLoop {
		if pacer.Name != peer.Entrants[0] {
			continue
		}
		for i, e := range closedLoop {
			c.Entrants = append(c.Entrants, suite.Entrant{Name: e.Name, Run: func(ctx context.Context) (meter.Sample, error) {
				if top == 0 {
					sample, err := pacer.Run(ctx)
					if err != nil {
						return sample, fmt.Errorf("measuring the top rate of %s: %w", pacer.Name, err)
					}
					top = sample.Rate
				}
				return r.entrants(at(top / 2))[i].Run(ctx)
			}})
		}
	}
	return c
}

// offer runs producers at a rate, with other workers beside them whose messages do not count.
func (r rig) offer(ctx context.Context, server *servers.Instance, s producerSession, shape load.Shape, rate float64, others ...meter.Worker) (meter.Sample, error) {
	if rate == topRate {
		return r.publish(ctx, server, s, shape)
	}
	producers, err := s.Producers(shape)
	if err == nil && r.window.Warmup > 0 {
		_, err = meter.Run(ctx, meter.Window{}, meter.Unknown, producers.Paced(rate, r.window.Warmup)...)
	}
	if err != nil {
		return meter.Sample{}, err
	}
	length := max(r.openDuration, time.Duration(leastOffered/float64(shape.BodySize)/rate*float64(time.Second)))
	workers := producers.Paced(rate, length)
	for _, other := range others {
		workers = append(workers, other.Uncounted())
	}
	sample, err := acrossCheckpoints(ctx, server, func() (meter.Sample, error) {
		sample, err := meter.Run(ctx, meter.Window{}, server.Process, workers...)
		sample.Note = fmt.Sprintf("offered %.0f messages/s for %.1f s", rate, length.Seconds())
		return sample, err
	})
	if err != nil {
		return sample, err
	}
	return sample, s.CheckLengths(producers.Acked())
}

// acrossCheckpoints fails on Sluice unless several checkpoints ended during run.
func acrossCheckpoints(ctx context.Context, server *servers.Instance, run func() (meter.Sample, error)) (meter.Sample, error) {
	if server.Name != suite.Subject {
		return run()
	}
	before, err := checkpoints(ctx, server)
	if err != nil {
		return meter.Sample{}, err
	}
	sample, err := run()
	if err != nil {
		return sample, err
	}
	after, err := checkpoints(ctx, server)
	if err == nil && after-before < leastCheckpoints {
		err = fmt.Errorf("the run crossed %d checkpoints, not %d; raise -open-duration", after-before, leastCheckpoints)
	}
	sample.Note += fmt.Sprintf(", across %d checkpoints", after-before)
	return sample, err
}

func (r rig) besideReplay(rate float64) trials {
	return trials{servers.RESP: overRESP(func(ctx context.Context, server *servers.Instance, s *resp.Session) (meter.Sample, error) {
		if rate == topRate {
			return r.publish(ctx, server, s, pipelined(1))
		}
		spans, err := s.AddBacklog(r.readBacklog, 1)
		if err != nil {
			return meter.Sample{}, err
		}
		source, err := prepareToRead(ctx, server, s)
		if err != nil {
			return meter.Sample{}, err
		}
		replay, err := s.RangeReaders(spans, readPage)
		if err != nil {
			return meter.Sample{}, err
		}
		sample, err := r.offer(ctx, server, afterBacklog{s, r.readBacklog}, pipelined(1), rate, replay...)
		sample.Note += "; " + source
		return sample, err
	})}
}

// afterBacklog is a session whose one stream was not empty when its producers began.
type afterBacklog struct {
	*resp.Session
	backlog int
}

func (s afterBacklog) CheckLengths(acked []int) error {
	return s.Session.CheckLengths([]int{s.backlog + acked[0]})
}

func compactedCase(r rig) suite.Case {
	// Sluice looks for something to compact every 5 s.
	r.openDuration *= 2
	shape := kafkaShape()
	shape.Keys = 10_000
	// Kafka compacts only segments that it has closed, which by default takes 1 GiB.
	compacted := map[string]string{"cleanup.policy": "compact", "segment.bytes": fmt.Sprint(4 * suite.MiB)}
	return openCase(r, "open-compacted", "Produce to 16 partitions while they are compacted", servers.KafkaSyncing(), func(rate float64) trials {
		produce := r.overKafka(shape, func(ctx context.Context, server *servers.Instance, s *kafka.Session, shape load.Shape) (meter.Sample, error) {
			sample, err := r.offer(ctx, server, s, shape, rate)
			if err != nil || rate == topRate {
				return sample, err
			}
			return sample, s.CheckCompacted()
		})
		return trials{servers.Kafka: func(ctx context.Context, server *servers.Instance) (meter.Sample, error) {
			configs := maps.Clone(compacted)
			maps.Copy(configs, server.TopicConfigs)
			server.TopicConfigs = configs
			return produce(ctx, server)
		}}
	})
}
