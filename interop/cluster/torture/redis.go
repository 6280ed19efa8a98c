//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/sluice/sluice/interop/cluster/history"
	"github.com/sluice/sluice/interop/drive"
)

const redisStream = "through-redis"

// quiet drops what go-redis says about each failed connection.
type quiet struct{}

func (quiet) Printf(context.Context, string, ...any) {}

// dialRedis turns retries off, because a repeated write would be a second one.
func dialRedis(n *node) *redis.Client {
	return redis.NewClient(&redis.Options{
		Addr: n.addr(respPort), MaxRetries: -1, DialerRetries: 1,
		DialTimeout: clientTimeout, ReadTimeout: clientTimeout, WriteTimeout: clientTimeout,
		// After as many failed dials as the pool has places, the client dials only once a second.
		PoolSize: 1000,
	})
}

// redisOutcome takes any error reply as a promise that nothing happened.
func (l *load) redisOutcome(err error) history.Outcome {
	if !l.errors.Failed(viaRedis, err) {
		return history.Acknowledged
	}
	_, replied := errors.AsType[redis.Error](err)
	if failure, ok := errors.AsType[*net.OpError](err); replied || ok && failure.Op == "dial" {
		return history.Refused
	}
	return history.Unknown
}

func (l *load) setUpRedis(ctx context.Context) error {
	client := dialRedis(l.nodes[0])
	defer func() { _ = client.Close() }()
	return errors.Join(
		client.Do(ctx, "SLUICE.GROUP", "SET", redisStream, group, "order", "key", "ack-wait", "2s").Err(),
		client.Do(ctx, "SLUICE.STREAM", "SET", kafkaTopic, "partitions", kafkaPartitions).Err(),
	)
}

func (l *load) produceRedis(ctx context.Context, n *node) {
	client := dialRedis(n)
	defer func() { _ = client.Close() }()
	drive.Repeat(ctx, 2*clientPause, func() {
		ctx, pipeline := context.WithoutCancel(ctx), client.Pipeline()
		messages, began := l.batch(viaRedis, n.name)
		var adds []*redis.StringCmd
		for _, m := range messages {
			adds = append(adds, pipeline.XAdd(ctx, &redis.XAddArgs{Stream: redisStream, Values: []string{"key", m.Key, "body", m.Body}}))
		}
		_, failure := pipeline.Exec(ctx)
		for i, add := range adds {
			id, err := add.Result()
			if id == "" && err == nil {
				err = failure // an error reply to the handshake, so nothing was sent
			}
			l.settle(viaRedis, messages[i], began, l.redisOutcome(err))
		}
	})
}

func (l *load) consumeRedis(ctx context.Context, n *node) {
	client, ledger := dialRedis(n), &l.ledgers[viaRedis]
	defer func() { _ = client.Close() }()
	drive.Repeat(ctx, clientPause, func() {
		asked := l.now()
		streams, err := client.XReadGroup(ctx, &redis.XReadGroupArgs{
			Group: group, Consumer: n.name, Streams: []string{redisStream, ">"}, Count: 100, Block: time.Second,
		}).Result()
		if errors.Is(err, redis.Nil) || l.errors.Failed(viaRedis, err) {
			return
		}
		pipeline := client.Pipeline()
		var acks []*redis.IntCmd
		for _, entry := range streams[0].Messages {
			ledger.Deliver(fromEntry(entry), asked)
			acks = append(acks, pipeline.XAck(ctx, redisStream, group, entry.ID))
		}
		_, err = pipeline.Exec(ctx)
		l.errors.Failed(viaRedis, err)
		for i, ack := range acks {
			if ack.Val() == 1 {
				ledger.Confirm(fromEntry(streams[0].Messages[i]), l.now())
			}
		}
	})
}

func fromEntry(entry redis.XMessage) history.Message {
	return history.Message{Key: fmt.Sprint(entry.Values["key"]), Body: fmt.Sprint(entry.Values["body"])}
}

// addBallast fills the journal, so that faults meet checkpoints and nodes fall too far behind for the log.
func (l *load) addBallast(ctx context.Context, n *node) {
	client, body := dialRedis(n), make([]byte, 192<<10/len(l.nodes))
	defer func() { _ = client.Close() }()
	_, _ = rand.NewChaCha8([32]byte{}).Read(body) // never fails
	drive.Repeat(ctx, 4*clientPause, func() {
		l.errors.Failed(viaRedis, client.XAdd(ctx, &redis.XAddArgs{Stream: "ballast", MaxLen: 200, Values: []any{"body", body}}).Err())
	})
}
