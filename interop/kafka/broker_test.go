package kafka

import (
	"context"
	"flag"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/interop/peers"
)

var realKafka = flag.Bool("real", false, "run against Kafka in place of Sluice, to check the tests")

const timeout = 90 * time.Second

// bounded returns the context for a test's work, once what it needs is installed.
func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	t.Cleanup(cancel)
	return ctx
}

// startBroker starts the broker under test.
func startBroker(t *testing.T) *peers.Process {
	if *realKafka {
		return startKafka(t)
	}
	return start(t, peers.StartSluice)
}

// startKafka changes only what makes Kafka slow to start or to form a group.
func startKafka(t *testing.T) *peers.Process {
	return start(t, peers.StartKafka, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC",
		"offsets.topic.num.partitions=1", "transaction.state.log.num.partitions=1",
		"group.initial.rebalance.delay.ms=0", "log.cleaner.dedupe.buffer.size=8000000",
		"transaction.abort.timed.out.transaction.cleanup.interval.ms=500")
}

func start(t *testing.T, start peers.Starter, args ...string) *peers.Process {
	server, err := start(t.Context(), t.TempDir(), args...)
	check(t, err)
	t.Cleanup(func() {
		server.Kill()
		// Kafka logs a stack trace for every request that it refuses.
		if t.Failed() && server.Addr() != server.KafkaAddr() {
			t.Log(server.Log())
		}
	})
	return server
}

func crash(t *testing.T, server *peers.Process) {
	server.Kill()
	check(t, server.Restart(t.Context()))
}

// A user is a test's own franz-go client.
type user struct {
	*kgo.Client
	t    *testing.T
	ctx  context.Context
	addr string
}

func connect(t *testing.T, server *peers.Process) user {
	return user{t: t, ctx: bounded(t), addr: server.KafkaAddr()}.another()
}

// another returns a new client with the same deadline.
func (u user) another(options ...kgo.Opt) user {
	// Without the shorter age, an error that needs new metadata costs five seconds.
	defaults := []kgo.Opt{kgo.SeedBrokers(u.addr), kgo.MetadataMinAge(250 * time.Millisecond), kgo.WithContext(u.ctx)}
	client, err := kgo.NewClient(append(defaults, options...)...)
	check(u.t, err)
	u.t.Cleanup(client.Close)
	u.Client = client
	return u
}

func (u user) create(topic string, partitions int32) {
	u.t.Helper()
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: topic, NumPartitions: partitions, ReplicationFactor: -1}}
	reply, err := request.RequestWith(u.ctx, u)
	check(u.t, err)
	check(u.t, kerr.ErrorForCode(reply.Topics[0].ErrorCode))
}

func (u user) produce(records ...*kgo.Record) {
	u.t.Helper()
	check(u.t, u.ProduceSync(u.ctx, records...).FirstErr())
}

// poll returns at least count records.
func (u user) poll(count int) (records []*kgo.Record) {
	u.t.Helper()
	for len(records) < count {
		fetches := u.PollFetches(u.ctx)
		if err := fetches.Err(); err != nil {
			u.t.Fatalf("after %d of %d records: %v", len(records), count, err)
		}
		records = append(records, fetches.Records()...)
	}
	return records
}

// read returns at least count committed records from the start of a topic.
func (u user) read(topic string, count int) []*kgo.Record {
	u.t.Helper()
	reader := u.another(kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	defer reader.Close()
	return reader.poll(count)
}

// committed returns the sum of a group's offsets.
func (u user) committed(group string) (sum int64) {
	u.t.Helper()
	reply, err := (&kmsg.OffsetFetchRequest{Group: group, RequireStable: true}).RequestWith(u.ctx, u)
	check(u.t, err)
	check(u.t, kerr.ErrorForCode(reply.ErrorCode))
	for _, topic := range reply.Topics {
		for _, partition := range topic.Partitions {
			sum += max(partition.Offset, 0)
		}
	}
	return sum
}

// await polls for a state that another process brings about.
func await(ctx context.Context, t *testing.T, what string, done func() bool) {
	t.Helper()
	for !done() {
		select {
		case <-ctx.Done():
			t.Fatalf("waiting for %s: %v", what, context.Cause(ctx))
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func equal[T comparable](t *testing.T, what string, got, want []T) {
	t.Helper()
	if !slices.Equal(got, want) {
		i := 0
		for i < min(len(got), len(want)) && got[i] == want[i] {
			i++
		}
		t.Fatalf("%s: got %d, want %d; from item %d:\n got %v\nwant %v",
			what, len(got), len(want), i, got[i:min(i+3, len(got))], want[i:min(i+3, len(want))])
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
