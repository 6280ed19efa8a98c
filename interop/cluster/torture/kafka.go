//go:build linux

package main

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/interop/cluster/history"
	"github.com/sluice/sluice/interop/drive"
)

const (
	kafkaTopic      = "through-kafka"
	kafkaPartitions = 3
)

// dialKafka shortens the waits between tries, which would otherwise be most of an outage.
func dialKafka(n *node, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options,
		kgo.SeedBrokers(n.addr(kafkaPort)), kgo.DialTimeout(clientTimeout), kgo.MetadataMinAge(2*clientPause),
		kgo.RetryBackoffFn(func(int) time.Duration { return 2 * clientPause }),
	)...)
	if err != nil {
		panic(err) // only wrong options cause it
	}
	return client
}

// produceKafka is idempotent, and retries until it is answered: each record must be stored once.
func (l *load) produceKafka(ctx context.Context, n *node) {
	client := dialKafka(n, kgo.DefaultProduceTopic(kafkaTopic))
	defer client.Close()
	drive.Repeat(ctx, 2*clientPause, func() {
		messages, began := l.batch(viaKafka, n.name)
		var records []*kgo.Record
		for _, m := range messages {
			records = append(records, kgo.KeyStringRecord(m.Key, m.Body))
		}
		for _, result := range client.ProduceSync(context.WithoutCancel(ctx), records...) {
			// An error speaks only for the last try, so it leaves the outcome unknown.
			if !l.errors.Failed(viaKafka, result.Err) {
				l.settle(viaKafka, fromRecord(result.Record), began, history.Acknowledged)
			}
		}
	})
}

func (l *load) consumeKafka(ctx context.Context, n *node) {
	// A member reads the committed offsets once for each assignment, and may go on from them until it hears of the next.
	var assigned atomic.Int64
	client := dialKafka(n, kgo.ConsumeTopics(kafkaTopic), kgo.ConsumerGroup(group), kgo.Balancers(kgo.RangeBalancer()),
		kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll(), kgo.FetchMaxWait(time.Second),
		kgo.HeartbeatInterval(500*time.Millisecond), kgo.SessionTimeout(6*time.Second), kgo.RebalanceTimeout(10*time.Second),
		kgo.OnPartitionsAssigned(func(context.Context, *kgo.Client, map[string][]int32) { assigned.Store(int64(l.now())) }),
	)
	defer client.CloseAllowingRebalance()
	ledger := &l.ledgers[viaKafka]
	drive.Repeat(ctx, 2*clientPause, func() {
		defer client.AllowRebalance()
		fetches := client.PollFetches(ctx)
		fetches.EachError(func(_ string, _ int32, err error) { l.errors.Failed(viaKafka, err) })
		records := fetches.Records()
		for _, r := range records {
			ledger.Deliver(fromRecord(r), history.Time(assigned.Load()))
		}
		if len(records) == 0 || l.errors.Failed(viaKafka, client.CommitRecords(ctx, records...)) {
			return
		}
		for _, r := range records {
			ledger.Confirm(fromRecord(r), l.now())
		}
	})
}

func fromRecord(r *kgo.Record) history.Message {
	return history.Message{Key: string(r.Key), Body: string(r.Value)}
}
