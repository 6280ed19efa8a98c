package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice/sluice/bench/internal/amqp"
	"github.com/sluice/sluice/bench/internal/load"
	"github.com/sluice/sluice/bench/internal/meter"
	"github.com/sluice/sluice/bench/internal/servers"
	"github.com/sluice/sluice/bench/internal/suite"
)

const fanOutQueues, manyQueues, topicBindings, topicKeys = 100, 10_000, 100_000, 10_000

// An amqpRun loads a server on which its layout has been declared.
type amqpRun func(context.Context, *servers.Instance, *amqp.Session) (meter.Sample, error)

func amqpCases(r rig) []suite.Case {
	quorum := servers.QuorumQueues()
	target, noTarget := []suite.Goal{quorum.Rate(3), quorum.CPU(5)}, []suite.Goal{quorum.Rate(suite.NoTarget)}
	newCase := func(name, title string, goals []suite.Goal, layout amqp.Layout, run amqpRun) suite.Case {
		return suite.Case{
			Name: "amqp-" + name, Title: title, Goals: append(slices.Clip(goals), servers.ClassicQueues().Rate(suite.NoTarget)),
			Entrants: r.amqpEntrants(layout, run),
		}
	}
	const small = load.BodySize
	one := amqp.Queues(1)
	return []suite.Case{
		newCase("1x1", "1 connection, 1 unconfirmed message", noTarget, one, r.confirmed(1, 1, small, 1)),
		newCase("50x1", "50 connections, 1 unconfirmed message on each", noTarget, one, r.confirmed(50, 1, small, 1)),
		newCase("8x64", "8 connections, 64 unconfirmed messages on each, one queue", target, one, r.confirmed(8, 64, small, 1)),
		newCase("8x64-4k", "8×64 with bodies of 4 KiB", noTarget, one, r.confirmed(8, 64, 4<<10, 1)),
		newCase("work", "4×64 producers and 4 consumers with a prefetch of 64; latency is from publish to acknowledgement",
			target, one, r.workAMQP((*amqp.Session).Work)),
		newCase("work-client", "amqp-work through amqp091-go", noTarget, one, r.workAMQP((*amqp.Session).WorkThroughClient)),
		newCase("fanout", "1×64 to a fanout exchange with 100 queues; a message counts once for each",
			noTarget, amqp.FanOut(fanOutQueues), r.fanOut),
		newCase("queues", "8×64 over 10,000 queues", noTarget, amqp.Queues(manyQueues), r.overManyQueues),
		topicCase(r),
	}
}

// topicCase sets each server with many bindings against itself with one, under the same load.
func topicCase(r rig) suite.Case {
	layout, run := amqp.Topic(topicBindings, topicKeys), r.confirmed(8, 64, load.BodySize, topicKeys)
	baselines := r.amqpEntrants(layout.WithOneBinding(), run)
	for i := range baselines {
		baselines[i].Name += plain
	}
	return suite.Case{
		Name:  "amqp-topic",
		Title: "8×64 to a topic exchange with 100,000 bindings, and with one",
		Goals: []suite.Goal{
			withoutOption().Rate(suite.NoTarget),
			servers.QuorumQueues().Rate(suite.NoTarget),
		},
		Entrants: slices.Concat(r.amqpEntrants(layout, run), baselines),
	}
}

func (r rig) amqpEntrants(layout amqp.Layout, run amqpRun) []suite.Entrant {
	return r.entrants(trials{servers.AMQP: func(ctx context.Context, server *servers.Instance) (meter.Sample, error) {
		session, err := amqp.Open(ctx, server.Addr, layout, server.QueueType)
		if err != nil {
			return meter.Sample{}, fmt.Errorf("declaring queues and bindings: %w", err)
		}
		for _, queue := range session.Queues() {
			if err := server.AwaitQueue(ctx, queue); err != nil {
				return meter.Sample{}, err
			}
		}
		sample, err := run(ctx, server, session)
		if err != nil || !server.Kept() {
			return sample, err
		}
		return sample, session.DeleteQueues()
	}})
}

func (r rig) confirmed(conns, depth, bodySize, streams int) amqpRun {
	return func(ctx context.Context, server *servers.Instance, s *amqp.Session) (meter.Sample, error) {
		return r.publish(ctx, server, s, load.Shape{Conns: conns, Depth: depth, BodySize: bodySize, Streams: streams})
	}
}

// overManyQueues first has each producer publish to each queue, because RabbitMQ's
// first writes are slow and would outlast the warm-up.
func (r rig) overManyQueues(ctx context.Context, server *servers.Instance, s *amqp.Session) (meter.Sample, error) {
	shape := pipelined(manyQueues)
	producers, err := addBatches(ctx, s, shape, shape.Conns*shape.Streams)
	if err != nil {
		return meter.Sample{}, err
	}
	return r.measureProducers(ctx, server, s, producers, producers.Workers())
}

func (r rig) fanOut(ctx context.Context, server *servers.Instance, s *amqp.Session) (meter.Sample, error) {
	sample, err := r.confirmed(1, 64, load.BodySize, 1)(ctx, server, s)
	sample.Rate *= fanOutQueues
	sample.ServerCPU /= fanOutQueues
	sample.ClientCPU /= fanOutQueues
	return sample, err
}

func (r rig) workAMQP(connect func(*amqp.Session, load.Shape) (*amqp.Work, error)) amqpRun {
	return func(ctx context.Context, server *servers.Instance, s *amqp.Session) (meter.Sample, error) {
		work, err := connect(s, workShape())
		if err != nil {
			return meter.Sample{}, err
		}
		return r.measure(ctx, server, work)
	}
}
