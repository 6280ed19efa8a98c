package main

import (
	"context"
	"fmt"
	"time"

	"github.com/sluice/sluice/bench/internal/kafka"
	"github.com/sluice/sluice/bench/internal/load"
	"github.com/sluice/sluice/bench/internal/meter"
	"github.com/sluice/sluice/bench/internal/servers"
	"github.com/sluice/sluice/bench/internal/suite"
)

// targetPartitions is the number of partitions that the targets are set for.
const targetPartitions = 16

// A kafkaRun loads a new topic that has a partition for each of the shape's streams.
type kafkaRun func(context.Context, *servers.Instance, *kafka.Session, load.Shape) (meter.Sample, error)

func kafkaCases(r rig) (cases []suite.Case) {
	againstDefaults := []suite.Goal{servers.KafkaDefaults().Rate(1), servers.KafkaDefaults().CPU(2)}
	both := append([]suite.Goal{servers.KafkaSyncing().Rate(3)}, againstDefaults...)
	add := func(name, title string, shape load.Shape, run kafkaRun, targets []suite.Goal) {
		if shape.Streams != targetPartitions {
			targets = []suite.Goal{servers.KafkaSyncing().Rate(suite.NoTarget), servers.KafkaDefaults().Rate(suite.NoTarget)}
		}
		entrants := r.entrants(trials{servers.Kafka: r.overKafka(shape, run)})
		cases = append(cases, suite.Case{Name: "kafka-" + name, Title: title, Goals: targets, Entrants: entrants})
	}

	for _, c := range []struct {
		name                 string
		partitions, bodySize int
	}{{"1", 1, load.BodySize}, {"16", targetPartitions, load.BodySize}, {"1000", 1000, load.BodySize}, {"16-1k", targetPartitions, 1 << 10}} {
		shape := kafkaShape()
		shape.Streams, shape.BodySize = c.partitions, c.bodySize
		title := fmt.Sprintf("8 connections, a batch of 64 records of %d B in flight on each; partitions: %d", c.bodySize, c.partitions)
		add(c.name, title, shape, r.produce, both)
	}
	java := kafkaShape()
	java.Depth, java.Batch = 5, 148 // as many records as fit batch.size
	add("java", "8 connections, 5 batches of 16 KiB in flight on each, 16 partitions", java, r.produce, both)
	add("tail", "kafka-16 with 4 consumers; latency is from sending to arrival", kafkaShape(), r.tail, both)
	client := load.Shape{Conns: workConns, Depth: 1024, BodySize: load.BodySize, Streams: targetPartitions, Stamped: true}
	add("client", "4 franz-go producers with 1,024 records in flight on each, and a consumer", client, r.throughFranzGo,
		[]suite.Goal{servers.KafkaSyncing().Rate(generalTarget), servers.KafkaDefaults().Rate(suite.NoTarget)})
	add("catch-up", fmt.Sprintf("%d consumers fetch a backlog of %d from 16 partitions", readers, r.readBacklog),
		kafkaShape(), r.catchUp, againstDefaults)
	return append(cases, compactedCase(r))
}

func kafkaShape() load.Shape {
	return load.Shape{Conns: 8, Depth: 1, Batch: 64, BodySize: load.BodySize, Streams: targetPartitions}
}

func (r rig) produce(ctx context.Context, server *servers.Instance, s *kafka.Session, shape load.Shape) (meter.Sample, error) {
	// Kafka's first writes to a partition take milliseconds, which over 1,000
	// partitions would outlast the warm-up.
	const firstWrites = 4
	producers, err := addBatches(ctx, s, shape, firstWrites*shape.Streams)
	if err != nil {
		return meter.Sample{}, err
	}
	return r.measureProducers(ctx, server, s, producers, producers.Workers())
}

// addBatches connects producers, and has them send n requests unmeasured.
func addBatches(ctx context.Context, s producerSession, shape load.Shape, n int) (load.Producers, error) {
	producers, err := s.Producers(shape)
	if err == nil {
		_, err = meter.Run(ctx, meter.Window{}, meter.Unknown, producers.WorkersFor(n)...)
	}
	return producers, err
}

func (r rig) tail(ctx context.Context, server *servers.Instance, s *kafka.Session, shape load.Shape) (meter.Sample, error) {
	shape.Stamped = true
	producers, err := s.Producers(shape)
	if err != nil {
		return meter.Sample{}, err
	}
	consumers, err := s.Consumers(readers, shape)
	if err != nil {
		return meter.Sample{}, err
	}
	return r.measureProducers(ctx, server, s, producers, consumers.Following(producers))
}

func (r rig) throughFranzGo(ctx context.Context, server *servers.Instance, s *kafka.Session, shape load.Shape) (meter.Sample, error) {
	w, err := s.WorkThroughClient(shape)
	if err != nil {
		return meter.Sample{}, err
	}
	return r.measure(ctx, server, w)
}

// catchUp times one pass over a backlog, with no warm-up: a second pass would come from a cache.
func (r rig) catchUp(ctx context.Context, server *servers.Instance, s *kafka.Session, shape load.Shape) (meter.Sample, error) {
	producers, err := addBatches(ctx, s, shape, (r.readBacklog+shape.Batch-1)/shape.Batch)
	if err != nil {
		return meter.Sample{}, fmt.Errorf("adding the backlog: %w", err)
	}
	source, err := prepareToFetch(ctx, server, s)
	if err != nil {
		return meter.Sample{}, err
	}
	consumers, err := s.Consumers(readers, shape)
	if err != nil {
		return meter.Sample{}, err
	}
	r.window = meter.Window{}
	sample, err := r.measureProducers(ctx, server, s, producers, consumers.Draining(producers.Acked()))
	sample.Note = source
	return sample, err
}

// prepareToFetch makes the server read from the disk. Kafka has no cache of its
// own to empty, and a restart would cost it its warm-up.
func prepareToFetch(ctx context.Context, server *servers.Instance, s *kafka.Session) (string, error) {
	if server.Kept() {
		return server.DropPageCache()
	}
	source, err := server.RestartCold(ctx)
	if err != nil {
		return "", err
	}
	return source, s.Reconnect()
}

// overKafka gives a run its topic, on a server that is warm.
func (r rig) overKafka(shape load.Shape, run kafkaRun) trial {
	return func(ctx context.Context, server *servers.Instance) (meter.Sample, error) {
		if server.Kept() && server.Fresh {
			if err := r.warmJVM(ctx, server); err != nil {
				return meter.Sample{}, fmt.Errorf("warming the JVM: %w", err)
			}
		}
		return onNewTopic(ctx, server, server.TopicConfigs, shape, run)
	}
}

// warmJVM produces and fetches under each entrant's settings, in short runs that keep the files small.
func (r rig) warmJVM(ctx context.Context, server *servers.Instance) error {
	const longestRun = 3 * time.Second
	r.window = meter.Window{Duration: min(r.jvmWarmup, longestRun)}
	left, run := r.jvmWarmup, r.tail
	if server.Clustered() {
		// Three JVMs compile on the same cores. Their followers do the fetching.
		left, run = 2*r.jvmWarmup, r.produce
	}
	for left > 0 {
		for _, peer := range r.servers {
			if peer.Protocol == servers.Kafka {
				if _, err := onNewTopic(ctx, server, peer.TopicConfigs, kafkaShape(), run); err != nil {
					return err
				}
				left -= r.window.Duration
			}
		}
	}
	return nil
}

func onNewTopic(ctx context.Context, server *servers.Instance, configs map[string]string, shape load.Shape, run kafkaRun) (meter.Sample, error) {
	ctx, closeConnections := context.WithCancel(ctx)
	defer closeConnections()
	topic := kafka.Topic{Name: "bench", Partitions: shape.Streams, Configs: configs}
	if server.Clustered() {
		topic.Replicas = servers.Replicas
	}
	session, err := kafka.Open(ctx, server.Addr, topic)
	if err != nil {
		return meter.Sample{}, err
	}
	sample, err := run(ctx, server, session, shape)
	if err != nil || !server.Kept() {
		return sample, err
	}
	if err := session.DeleteTopic(); err != nil {
		return sample, err
	}
	return sample, server.AwaitTopicRemoval(ctx, topic.Name)
}
