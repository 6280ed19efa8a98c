//go:build linux

package main

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/sluice/sluice/interop/cluster/history"
	"github.com/sluice/sluice/interop/drive"
	"github.com/sluice/sluice/interop/soak/ledger"
)

const (
	// clientTimeout outlasts a slow spell.
	clientTimeout = 5 * time.Second
	clientPause   = 50 * time.Millisecond
	batchSize     = 4
	smallBody     = 2 << 10
	largeBody     = 128 << 10
	group         = "workers"
)

// store is what the broker keeps a flow in.
type store int

const (
	// A queue is a stream whose messages go once they are acknowledged.
	queue store = iota
	limitedStream
	list
	channel
)

type client func(*run, context.Context, *flow)

// flow is one stream, list or channel, with its clients and its ledger.
type flow struct {
	name  string
	store store
	rules ledger.Rules
	// pausedIn is the phase in which its consumers stop. If it is heavy, its messages are large meanwhile.
	pausedIn phase
	heavy    bool
	// removedAs is the broker's counter for the only removals that were asked for.
	removedAs string
	setUp     func(*run, context.Context, *flow) error
	produce   client
	consumers []client
	// twins have no producer of their own: each publish goes to them as well, atomically.
	twins []*flow

	ledger *ledger.Ledger
}

func (f *flow) String() string { return f.name }

func newFlows() (flows []*flow) {
	const acknowledged = "removed-acknowledged"
	byKey, unordered := ledger.Rules{Keys: 32, Ordered: true}, ledger.Rules{Keys: 32}
	redisWorkers := []client{(*run).consumeRedis, (*run).consumeRedis}
	amqpWorkers := []client{(*run).consumeAMQP, (*run).consumeAMQP}
	kafkaWorkers := []client{(*run).consumeKafka, (*run).consumeKafka}
	for _, f := range []*flow{
		{name: "redis-ordered", rules: byKey, pausedIn: fillingDisk, heavy: true, removedAs: acknowledged,
			setUp: (*run).setUpRedisQueue, produce: (*run).produceRedis, consumers: redisWorkers},
		{name: "redis-delayed", rules: ledger.Rules{Keys: 32, Delay: 3 * time.Second}, pausedIn: fillingDisk, removedAs: acknowledged,
			setUp: (*run).setUpRedisQueue, produce: (*run).produceRedis, consumers: redisWorkers[:1]},
		{name: "redis-maxlen", store: limitedStream, rules: ledger.Rules{Keys: 1, Ordered: true, MaxLen: 200}, pausedIn: fillingMemory, removedAs: "removed-trimmed",
			produce: (*run).produceRedis, consumers: []client{(*run).tailRedis}},
		{name: "multi-list", store: list, rules: ledger.Rules{Keys: 1, Ordered: true}, pausedIn: fillingMemory, heavy: true,
			produce: (*run).produceMulti, consumers: []client{(*run).consumeList}, twins: []*flow{
				{name: "multi-stream", rules: ledger.Rules{Keys: 1}, removedAs: acknowledged, setUp: (*run).setUpRedisQueue, consumers: redisWorkers[:1]},
			}},
		{name: "redis-pubsub", store: channel, rules: ledger.Rules{Keys: 1, Ordered: true, Unstored: true},
			produce: (*run).produceRedis, consumers: []client{(*run).subscribe}},
		{name: "redis-to-kafka", rules: byKey, removedAs: acknowledged,
			setUp: (*run).setUpTopic, produce: (*run).produceRedis, consumers: kafkaWorkers[:1]},
		{name: "kafka-group", rules: byKey, pausedIn: fillingDisk, heavy: true, removedAs: acknowledged,
			setUp: (*run).setUpTopic, produce: (*run).produceKafka, consumers: kafkaWorkers},
		{name: "kafka-compacted", store: limitedStream, rules: ledger.Rules{Keys: 64, Ordered: true, Compacted: true}, pausedIn: fillingDisk, removedAs: "removed-compacted",
			setUp: (*run).setUpTopic, produce: (*run).produceKafka, consumers: []client{(*run).tailKafka}},
		{name: "kafka-retention", store: limitedStream, rules: ledger.Rules{Keys: 1, Ordered: true, MaxAge: 8 * time.Second}, pausedIn: fillingDisk, removedAs: "removed-expired",
			setUp: (*run).setUpTopic, produce: (*run).produceKafka, consumers: []client{(*run).tailKafka}},
		{name: "kafka-to-amqp", rules: unordered, removedAs: acknowledged,
			setUp: (*run).setUpAMQPQueue, produce: (*run).produceKafka, consumers: amqpWorkers[:1]},
		{name: "amqp-ordered", rules: byKey, pausedIn: fillingDisk, heavy: true, removedAs: acknowledged,
			setUp: (*run).setUpFanOut, produce: (*run).produceAMQP, consumers: amqpWorkers, twins: []*flow{
				{name: "amqp-plain", rules: unordered, removedAs: acknowledged, setUp: (*run).setUpAMQPQueue, consumers: []client{(*run).consumeAMQPPlainly}},
				{name: "amqp-to-redis", rules: byKey, removedAs: acknowledged, setUp: (*run).setUpRedisQueue, consumers: redisWorkers[:1]},
			}},
	} {
		// Twins come first, so that they exist when the flow binds them.
		for _, member := range f.withTwins() {
			member.rules.Origin = f.name
			member.ledger = ledger.New(member.rules)
			flows = append(flows, member)
		}
	}
	return flows
}

func (f *flow) withTwins() []*flow { return append(append([]*flow{}, f.twins...), f) }

// batch makes a producer's next messages.
func (r *run) batch(f *flow) (messages [batchSize]ledger.Message) {
	for i := range messages {
		padding := rand.IntN(smallBody)
		if f.heavy && r.paused(f) {
			padding = rand.IntN(largeBody)
		}
		for _, member := range f.withTwins() {
			messages[i] = member.ledger.Make(padding, r.now())
		}
	}
	return messages
}

func (f *flow) settle(m ledger.Message, outcome history.Outcome) {
	for _, member := range f.withTwins() {
		member.ledger.Settle(m, outcome)
	}
}

func (r *run) batchPause() time.Duration { return batchSize * time.Second / time.Duration(r.rate) }

func (r *run) paused(f *flow) bool { return f.pausedIn != steady && f.pausedIn == r.phase() }

// consume repeats step, except while the flow is paused.
func (r *run) consume(ctx context.Context, f *flow, step func()) {
	drive.Repeat(ctx, clientPause, func() {
		if !r.paused(f) {
			step()
		}
	})
}
