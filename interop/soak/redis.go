//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/sluice/sluice/interop/cluster/history"
	"github.com/sluice/sluice/interop/drive"
	"github.com/sluice/sluice/interop/soak/ledger"
)

const readCount = 32

// dialRedis turns retries off, because a repeated write would be a second one.
func (r *run) dialRedis() *redis.Client {
	return redis.NewClient(&redis.Options{
		Addr: r.broker.Addr(), Dialer: r.network.dial, MaxRetries: -1, DialerRetries: 1,
		ReadTimeout: clientTimeout, WriteTimeout: clientTimeout,
		// After as many failed dials as the pool has places, the client dials only once a second.
		PoolSize: 1000,
	})
}

// redisFailed does not count an empty reply as an error.
func (r *run) redisFailed(err error) bool {
	return errors.Is(err, redis.Nil) || r.errors.Failed(viaRedis, err)
}

// redisOutcome takes any error reply as a promise that nothing happened.
func (r *run) redisOutcome(err error) history.Outcome {
	if !r.errors.Failed(viaRedis, err) {
		return history.Acknowledged
	}
	if _, replied := errors.AsType[redis.Error](err); !replied {
		return history.Unknown
	}
	if strings.Contains(err.Error(), "OOM the memory budget is used up") {
		r.refusedForMemory.Add(1)
	} else if strings.Contains(err.Error(), "MISCONF") {
		r.refusedForDisk.Add(1)
	}
	return history.Refused
}

func (r *run) setUpRedisQueue(_ context.Context, f *flow) error {
	order := "none"
	if f.rules.Ordered {
		order = "key"
	}
	_, noStream := r.command("SLUICE.STREAM", "SET", f.name, "retain", "unacked")
	_, noGroup := r.command("SLUICE.GROUP", "SET", f.name, group, "ack-wait", "2s", "order", order)
	return errors.Join(noStream, noGroup)
}

func (r *run) produceRedis(ctx context.Context, f *flow) {
	client := r.dialRedis()
	defer func() { _ = client.Close() }()
	drive.Repeat(ctx, r.batchPause(), func() {
		ctx, pipeline, messages := context.WithoutCancel(ctx), client.Pipeline(), r.batch(f)
		var writes []*redis.Cmd
		for _, m := range messages {
			writes = append(writes, writeRedis(ctx, pipeline, f, m))
		}
		_, failure := pipeline.Exec(ctx)
		for i, write := range writes {
			reply, err := write.Result()
			if reply == nil && err == nil {
				err = errors.Join(errors.New("no reply"), failure)
			}
			f.settle(messages[i], r.redisOutcome(err))
		}
	})
}

func writeRedis(ctx context.Context, to redis.Pipeliner, f *flow, m ledger.Message) *redis.Cmd {
	switch {
	case f.store == channel:
		return to.Do(ctx, "PUBLISH", f.name, m.Body)
	case f.store == list:
		return to.Do(ctx, "RPUSH", f.name, m.Body)
	case f.rules.Delay > 0:
		// The broker's clock counts whole milliseconds.
		delay := fmt.Sprint((f.rules.Delay+rand.N(f.rules.Delay)).Milliseconds()+1, "ms")
		return to.Do(ctx, "SLUICE.ADD", f.name, "DELAY", delay, "FIELDS", "key", m.Key, "body", m.Body)
	case f.rules.MaxLen > 0:
		return to.Do(ctx, "XADD", f.name, "MAXLEN", f.rules.MaxLen, "*", "key", m.Key, "body", m.Body)
	default:
		return to.Do(ctx, "XADD", f.name, "*", "key", m.Key, "body", m.Body)
	}
}

// produceMulti writes a batch to a flow and its twins in one transaction.
func (r *run) produceMulti(ctx context.Context, f *flow) {
	client := r.dialRedis()
	defer func() { _ = client.Close() }()
	drive.Repeat(ctx, r.batchPause(), func() {
		ctx, transaction, messages := context.WithoutCancel(ctx), client.TxPipeline(), r.batch(f)
		for _, m := range messages {
			for _, member := range f.withTwins() {
				writeRedis(ctx, transaction, member, m)
			}
		}
		_, err := transaction.Exec(ctx)
		outcome := r.redisOutcome(err)
		for _, m := range messages {
			f.settle(m, outcome)
		}
	})
}

func (r *run) consumeRedis(ctx context.Context, f *flow) {
	client, name := r.dialRedis(), fmt.Sprint("worker-", rand.Uint32())
	defer func() { _ = client.Close() }()
	r.consume(ctx, f, func() {
		asked := r.now()
		streams, err := client.XReadGroup(ctx, &redis.XReadGroupArgs{
			Group: group, Consumer: name, Streams: []string{f.name, ">"}, Count: readCount, Block: time.Second,
		}).Result()
		if r.redisFailed(err) || r.network.abandons(200) {
			return
		}
		pipeline, confirms := client.Pipeline(), map[*redis.IntCmd]ledger.Message{}
		for _, entry := range streams[0].Messages {
			confirms[pipeline.XAck(ctx, f.name, group, entry.ID)] = r.deliverEntry(f, entry, asked)
		}
		r.acknowledge(ctx, f, pipeline, confirms)
	})
}

// acknowledge runs commands that each answer 1 if they took a message away for good.
func (r *run) acknowledge(ctx context.Context, f *flow, pipeline redis.Pipeliner, confirms map[*redis.IntCmd]ledger.Message) {
	_, err := pipeline.Exec(ctx)
	r.redisFailed(err)
	for reply, m := range confirms {
		if reply.Val() == 1 {
			f.ledger.Confirm(m, r.now())
		}
	}
}

func (r *run) deliverEntry(f *flow, entry redis.XMessage, asked history.Time) ledger.Message {
	key, _ := entry.Values["key"].(string)
	body, _ := entry.Values["body"].(string)
	m := ledger.Message{Key: key, Body: []byte(body)}
	f.ledger.Deliver(ledger.Delivery{Message: m, Place: entry.ID, Asked: asked, At: r.now()})
	return m
}

// tailRedis follows a stream with no group.
func (r *run) tailRedis(ctx context.Context, f *flow) {
	client, last := r.dialRedis(), "0"
	defer func() { _ = client.Close() }()
	r.consume(ctx, f, func() {
		streams, err := client.XRead(ctx, &redis.XReadArgs{Streams: []string{f.name, last}, Block: time.Second}).Result()
		if r.redisFailed(err) {
			return
		}
		for _, entry := range streams[0].Messages {
			r.deliverEntry(f, entry, 0)
			last = entry.ID
		}
	})
}

// onlyKey stands in where a message has no room for a key.
const onlyKey = "k0"

func heldList(f *flow) string { return f.name + "-held" }

// consumeList is the reliable queue of Redis's manual: an element waits in a second list until it is done.
func (r *run) consumeList(ctx context.Context, f *flow) {
	client := r.dialRedis()
	defer func() { _ = client.Close() }()
	r.consume(ctx, f, func() {
		r.redisFailed(client.BLMove(ctx, f.name, heldList(f), "LEFT", "RIGHT", time.Second).Err())
		asked, pipeline := r.now(), client.Pipeline()
		for range readCount / 2 {
			pipeline.LMove(ctx, f.name, heldList(f), "LEFT", "RIGHT")
		}
		held := pipeline.LRange(ctx, heldList(f), 0, readCount)
		_, err := pipeline.Exec(ctx)
		r.redisFailed(err)
		confirms := map[*redis.IntCmd]ledger.Message{}
		for _, body := range held.Val() {
			m := ledger.Message{Key: onlyKey, Body: []byte(body)}
			f.ledger.Deliver(ledger.Delivery{Message: m, Asked: asked, At: r.now()})
			confirms[pipeline.LRem(ctx, heldList(f), 1, body)] = m
		}
		r.acknowledge(ctx, f, pipeline, confirms)
	})
}

// subscribe starts afresh after any error, so that the ledger knows where messages may be missed.
func (r *run) subscribe(ctx context.Context, f *flow) {
	client := r.dialRedis()
	defer func() { _ = client.Close() }()
	r.consume(ctx, f, func() {
		subscription := client.Subscribe(ctx, f.name)
		defer func() { _ = subscription.Close() }()
		defer context.AfterFunc(ctx, func() { _ = subscription.Close() })()
		for first := true; ; first = false {
			received, err := subscription.ReceiveMessage(ctx)
			if r.redisFailed(err) {
				return
			}
			m := ledger.Message{Key: onlyKey, Body: []byte(received.Payload)}
			f.ledger.Deliver(ledger.Delivery{Message: m, At: r.now(), Resubscribed: first})
			f.ledger.Confirm(m, r.now()) // it must come only once
		}
	})
}
