//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/interop/cluster/history"
	"github.com/sluice/sluice/interop/drive"
	"github.com/sluice/sluice/interop/soak/ledger"
)

// dialKafka shortens the waits between tries, which would otherwise outlast a short life.
func (r *run) dialKafka(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options,
		kgo.SeedBrokers(r.broker.KafkaAddr()), kgo.Dialer(r.network.dial), kgo.FetchMaxWait(time.Second),
		kgo.MetadataMinAge(4*clientPause), kgo.RetryBackoffFn(func(int) time.Duration { return 4 * clientPause }),
	)...)
	if err != nil {
		panic(err) // only wrong options cause it
	}
	return client
}

func (r *run) setUpTopic(ctx context.Context, f *flow) error {
	topic := kmsg.CreateTopicsRequestTopic{Topic: f.name, NumPartitions: 1, ReplicationFactor: 1}
	switch {
	case f.rules.Compacted:
		topic.Configs = []kmsg.CreateTopicsRequestTopicConfig{{Name: "cleanup.policy", Value: new("compact")}}
	case f.rules.MaxAge > 0:
		// The broker's clock counts whole milliseconds.
		topic.Configs = []kmsg.CreateTopicsRequestTopicConfig{{Name: "retention.ms", Value: new(fmt.Sprint(f.rules.MaxAge.Milliseconds() + 1))}}
	default:
		topic.NumPartitions = 3
	}
	client, request := r.dialKafka(), kmsg.NewPtrCreateTopicsRequest()
	defer client.Close()
	request.Topics = append(request.Topics, topic)
	reply, err := request.RequestWith(ctx, client)
	if err == nil {
		err = kerr.ErrorForCode(reply.Topics[0].ErrorCode)
	}
	if err == nil && f.store == queue {
		_, err = r.command("SLUICE.STREAM", "SET", f.name, "retain", "unacked")
	}
	return err
}

// produceKafka is idempotent, and retries until it is answered: each record must be stored once.
func (r *run) produceKafka(ctx context.Context, f *flow) {
	client := r.dialKafka(kgo.DefaultProduceTopic(f.name), kgo.ProducerLinger(0))
	defer client.Close()
	defer context.AfterFunc(r.aborted, client.Close)()
	drive.Repeat(ctx, r.batchPause(), func() {
		var records []*kgo.Record
		for _, m := range r.batch(f) {
			records = append(records, kgo.KeySliceRecord([]byte(m.Key), m.Body))
		}
		for _, result := range client.ProduceSync(r.aborted, records...) {
			// An error speaks only for the last try, so it leaves the outcome unknown.
			if !r.errors.Failed(viaKafka, result.Err) {
				f.settle(fromRecord(result.Record), history.Acknowledged)
			}
		}
	})
}

func (r *run) consumeKafka(ctx context.Context, f *flow) {
	drive.Repeat(ctx, clientPause, func() { r.joinKafkaGroup(ctx, f) })
}

// joinKafkaGroup is one member. It never says that it leaves: its session has to run out.
func (r *run) joinKafkaGroup(ctx context.Context, f *flow) {
	ctx, vanish := context.WithCancel(ctx)
	defer vanish()
	// A member reads the committed offsets once for each assignment, and may go on from them until it hears of the next.
	var assigned atomic.Int64
	client := r.dialKafka(kgo.WithContext(ctx), kgo.ConsumeTopics(f.name), kgo.ConsumerGroup(f.name), kgo.Balancers(kgo.RangeBalancer()),
		kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll(),
		kgo.HeartbeatInterval(time.Second), kgo.SessionTimeout(6*time.Second), kgo.RebalanceTimeout(6*time.Second),
		kgo.OnPartitionsAssigned(func(context.Context, *kgo.Client, map[string][]int32) { assigned.Store(int64(r.now())) }),
	)
	defer client.CloseAllowingRebalance()
	r.consume(ctx, f, func() {
		defer client.AllowRebalance()
		records := r.poll(ctx, client, f, func() history.Time { return history.Time(assigned.Load()) })
		if len(records) == 0 {
			return
		}
		if r.network.abandons(600) {
			vanish()
		} else if !r.errors.Failed(viaKafka, commit(ctx, client, records)) {
			for _, record := range records {
				f.ledger.Confirm(fromRecord(record), r.now())
			}
		} else if r.network.calm.Load() {
			// No later commit may come to cover these.
			vanish()
		}
	})
}

func commit(ctx context.Context, client *kgo.Client, records []*kgo.Record) error {
	ctx, cancel := context.WithTimeout(ctx, clientTimeout)
	defer cancel()
	return client.CommitRecords(ctx, records...)
}

// tailKafka follows a topic with no group.
func (r *run) tailKafka(ctx context.Context, f *flow) {
	client := r.dialKafka(kgo.ConsumeTopics(f.name), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()))
	defer client.Close()
	r.consume(ctx, f, func() { r.poll(ctx, client, f, r.now) })
}

func (r *run) poll(ctx context.Context, client *kgo.Client, f *flow, asked func() history.Time) []*kgo.Record {
	fetches := client.PollFetches(ctx)
	fetches.EachError(func(_ string, _ int32, err error) { r.errors.Failed(viaKafka, err) })
	records := fetches.Records()
	for _, record := range records {
		f.ledger.Deliver(ledger.Delivery{Message: fromRecord(record), Place: fmt.Sprint(record.Partition, "/", record.Offset), Asked: asked(), At: r.now()})
	}
	return records
}

// readTopic returns all that a topic of one partition holds.
func (r *run) readTopic(ctx context.Context, f *flow) (stored []ledger.Message, err error) {
	ctx, cancel := context.WithTimeout(ctx, drive.Patience)
	defer cancel()
	client := r.dialKafka(kgo.ConsumeTopics(f.name))
	defer client.Close()
	for atEnd := false; !atEnd && err == nil; {
		client.PollFetches(ctx).EachPartition(func(p kgo.FetchTopicPartition) {
			err = errors.Join(err, p.Err)
			for _, record := range p.Records {
				stored, atEnd = append(stored, fromRecord(record)), record.Offset+1 == p.HighWatermark
			}
		})
	}
	return stored, err
}

func fromRecord(r *kgo.Record) ledger.Message {
	return ledger.Message{Key: string(r.Key), Body: r.Value}
}
