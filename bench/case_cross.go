package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/bench/internal/amqp"
	"github.com/sluice/sluice/bench/internal/kafka"
	"github.com/sluice/sluice/bench/internal/load"
	"github.com/sluice/sluice/bench/internal/meter"
	"github.com/sluice/sluice/bench/internal/resp"
	"github.com/sluice/sluice/bench/internal/servers"
	"github.com/sluice/sluice/bench/internal/suite"
)

// crossCases read a backlog through one protocol that was written through another.
func crossCases(r rig) (cases []suite.Case) {
	// The protocols differ in what a read costs, which sameReader takes out of the ratio.
	const sameWriter, sameReader = "-as-written", "-native"
	for _, c := range []struct{ writer, reader servers.Protocol }{
		{servers.Kafka, servers.RESP}, {servers.RESP, servers.Kafka}, {servers.RESP, servers.AMQP},
	} {
		var entrants []suite.Entrant
		if r.addr == "" {
			entrants = slices.Concat(
				r.sluiceEntrants("", "", r.cross(c.writer, c.reader)),
				r.sluiceEntrants("", sameWriter, r.cross(c.writer, c.writer)),
				r.sluiceEntrants("", sameReader, r.cross(c.reader, c.reader)))
		}
		cases = append(cases, suite.Case{
			Name:     fmt.Sprintf("cross-%s-%s", c.writer, c.reader),
			Title:    fmt.Sprintf("one consumer takes a backlog of %d through %s that was written through %s", r.readBacklog, c.reader, c.writer),
			Goals:    []suite.Goal{suite.Of(suite.Subject + sameWriter).Rate(ownTarget), suite.Of(suite.Subject + sameReader).Rate(suite.NoTarget)},
			Entrants: entrants,
		})
	}
	return cases
}

// A crossing is one stream of one partition, with a session in each protocol.
type crossing struct {
	resp  *resp.Session
	kafka *kafka.Session
	amqp  *amqp.Session
}

func openCrossing(ctx context.Context, server *servers.Instance, withQueue bool) (c crossing, err error) {
	if c.resp, err = resp.OpenPrefixed(ctx, server.Addr, amqp.QueuePrefix); err != nil {
		return c, err
	}
	// The topic comes first: a queue that created the stream would have it drop what is acknowledged.
	if c.kafka, err = kafka.Open(ctx, server.AddrFor(servers.Kafka), kafka.Topic{Name: c.resp.Key(0), Partitions: 1}); err != nil || !withQueue {
		return c, err
	}
	c.amqp, err = amqp.Open(ctx, server.AddrFor(servers.AMQP), amqp.Queues(1), "")
	return c, err
}

// cross times one pass over a cold backlog.
func (r rig) cross(writer, reader servers.Protocol) trial {
	return func(ctx context.Context, server *servers.Instance) (meter.Sample, error) {
		c, err := openCrossing(ctx, server, writer == servers.AMQP || reader == servers.AMQP)
		if err != nil {
			return meter.Sample{}, err
		}
		total, err := c.write(ctx, writer, r.readBacklog)
		if err != nil {
			return meter.Sample{}, fmt.Errorf("adding the backlog: %w", err)
		}
		source, err := server.RestartCold(ctx)
		if err := errors.Join(err, c.resp.Reconnect(), c.kafka.Reconnect()); err != nil {
			return meter.Sample{}, err
		}
		sample, err := c.read(ctx, server.Process, reader, total)
		sample.Note = source
		return sample, err
	}
}

// write adds at least so many messages, and returns how many.
func (c crossing) write(ctx context.Context, protocol servers.Protocol, least int) (int, error) {
	var s producerSession = c.resp
	shape := pipelined(1)
	switch protocol {
	case servers.AMQP:
		s = c.amqp
	case servers.Kafka:
		s, shape.Batch, shape.Depth = c.kafka, shape.Depth, 1
	}
	batch := max(shape.Batch, 1)
	producers, err := addBatches(ctx, s, shape, (least+batch-1)/batch)
	if err != nil {
		return 0, err
	}
	return producers.Acked()[0], s.CheckLengths(producers.Acked())
}

func (c crossing) read(ctx context.Context, server meter.Server, protocol servers.Protocol, total int) (meter.Sample, error) {
	switch protocol {
	case servers.Kafka:
		consumers, err := c.kafka.Consumers(1, load.Shape{BodySize: load.BodySize})
		if err != nil {
			return meter.Sample{}, err
		}
		return meter.Run(ctx, meter.Window{}, server, consumers.Draining([]int{total})...)
	case servers.AMQP:
		drain, err := c.amqp.Drain(total, readPage)
		if err != nil {
			return meter.Sample{}, err
		}
		sample, err := measure(ctx, meter.Window{}, server, drain)
		return meter.Sample{Rate: sample.Rate, ServerCPU: sample.ServerCPU, ClientCPU: sample.ClientCPU, PeakRSS: sample.PeakRSS}, err // a backlog has no stamps
	}
	return drainGroup(ctx, server, c.resp, 1, total)
}
