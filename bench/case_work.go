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

const workConns, workDepth, manyGroups = 4, 64, 1000

// plain marks the entrant that runs a case without the option under test.
const plain = "-plain"

// work is a variant of the work case.
type work struct {
	keys          int
	held          int      // messages that stay pending throughout
	stream, group []string // options for SLUICE.STREAM SET and SLUICE.GROUP SET
	ordered       bool     // the run fails unless each key's messages come one at a time, in order
}

func workCases(r rig) []suite.Case {
	againstRedis := func(name, title string, t trial) suite.Case {
		return suite.Case{Name: name, Title: title, Goals: []suite.Goal{servers.SyncedRedis().Rate(generalTarget)}, Entrants: r.entrants(trials{servers.RESP: t})}
	}
	orderKey := []string{"order", "key"}
	return []suite.Case{
		{
			Name:     "work",
			Title:    "4×64 producers and 4 consumers that acknowledge; latency is from publish to confirmed acknowledgement",
			Goals:    goals(3, suite.NoTarget),
			Entrants: r.workEntrants(),
		},
		againstRedis("work-pending", "the work case while a million other messages stay pending", r.workRESP(work{held: 1_000_000})),
		againstRedis("work-groups", "1×64 to 1,000 groups with a consumer in each; a message counts once for each", overRESP(r.workInGroups)),
		againstRedis("work-client", "the work case through go-redis", overRESP(r.workThroughGoRedis)),
		optionCase(r, "work-capacity", "`capacity 10000`", ownTarget, work{stream: []string{"capacity", "10000", "block-timeout", "0"}}),
		optionCase(r, "work-ack-wait", "`ack-wait 30s`", ownTarget, work{group: []string{"ack-wait", "30s"}}),
		optionCase(r, "work-order", "`order key` over 10,000 keys", ownTarget, work{keys: 10_000, group: orderKey, ordered: true}),
		optionCase(r, "work-order-hot", "`order key` over 500 keys", suite.NoTarget, work{keys: 500, group: orderKey, ordered: true}),
	}
}

func (r rig) workEntrants() []suite.Entrant {
	return r.entrants(trials{servers.RESP: r.workRESP(work{}), servers.JetStream: overJetStream(r.workJetStream)})
}

// optionCase sets Sluice with an option against Sluice without it, under the same load.
func optionCase(r rig, name, option string, target float64, w work) suite.Case {
	return suite.Case{
		Name:  name,
		Title: "the work case with " + option + ", and without",
		Goals: []suite.Goal{withoutOption().Rate(target)},
		Entrants: append(
			r.sluiceEntrants(name, "", r.workRESP(w)),
			r.sluiceEntrants(name, plain, r.workRESP(work{keys: w.keys}))...),
	}
}

func (r rig) workRESP(w work) trial {
	return overRESP(func(ctx context.Context, server *servers.Instance, s *resp.Session) (meter.Sample, error) {
		shape := workShape()
		shape.Keys = w.keys
		producers, producersErr := s.Producers(shape)
		consumers, err := blockedConsumers(s, workConns)
		if err := errors.Join(producersErr, err, w.configure(s)); err != nil {
			return meter.Sample{}, err
		}
		// Both entrants track the keys, so that both pay for it.
		order := consumers.TrackKeys(w.keys)
		sample, err := meter.Run(ctx, r.window, server.Process, consumers.Following(producers)...)
		if err == nil && w.ordered {
			err = order.Err()
		}
		if err != nil {
			return sample, err
		}
		return sample, s.CheckConsumed(resp.Consumed{Added: producers.Acked()[0], Groups: 1, Acked: consumers.Acked(), Held: w.held})
	})
}

func (w work) configure(s *resp.Session) (err error) {
	if w.held > 0 {
		err = addPending(s, w.held, w.held)
	}
	if w.stream != nil && err == nil {
		_, err = s.Do(append([]string{"SLUICE.STREAM", "SET", s.Key(0)}, w.stream...)...)
	}
	if w.group != nil && err == nil {
		_, err = s.Do(append([]string{"SLUICE.GROUP", "SET", s.Key(0), resp.Group}, w.group...)...)
	}
	return err
}

// blockingRead has a timeout, to wake a consumer that is waiting when the producers stop.
func blockingRead() []string { return []string{"COUNT", strconv.Itoa(workDepth), "BLOCK", "200"} }

// blockedConsumers creates the group and connects n consumers that wait for messages.
func blockedConsumers(s *resp.Session, n int) (resp.Consumers, error) {
	consumers, err := s.Consumers(n, blockingRead()...)
	return consumers, errors.Join(err, s.CreateGroup())
}

// checkConsumed fails unless the stream holds total messages and the consumers acknowledged each once.
func checkConsumed(s *resp.Session, consumers resp.Consumers, total int) error {
	return s.CheckConsumed(resp.Consumed{Added: total, Groups: 1, Acked: consumers.Acked()})
}

func (r rig) workInGroups(ctx context.Context, server *servers.Instance, s *resp.Session) (meter.Sample, error) {
	shape := workShape()
	shape.Conns = 1
	producer, producerErr := s.Producers(shape)
	consumers, err := s.Groups(manyGroups, blockingRead()...)
	if err := errors.Join(producerErr, err); err != nil {
		return meter.Sample{}, err
	}
	sample, err := meter.Run(ctx, r.window, server.Process, consumers.EachFollowing(producer, shape.Depth, 2*shape.Depth)...)
	if err != nil {
		return sample, err
	}
	return sample, s.CheckConsumed(resp.Consumed{Added: producer.Acked()[0], Groups: manyGroups, Acked: consumers.Acked()})
}

func (r rig) workThroughGoRedis(ctx context.Context, server *servers.Instance, s *resp.Session) (meter.Sample, error) {
	w, err := s.WorkThroughClient(workShape())
	if err != nil {
		return meter.Sample{}, err
	}
	return r.measure(ctx, server, w)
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
