//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/interop/cluster/history"
	"github.com/sluice/sluice/interop/cluster/produce"
	"github.com/sluice/sluice/interop/drive"
)

// produceKafkaOnce sends each batch once, to its own node whether or not that
// leads. Retries and idempotence would hide a refusal that was not true.
func (l *load) produceKafkaOnce(ctx context.Context, n *node) {
	client := dialKafka(n)
	defer client.Close()
	drive.Repeat(ctx, 2*clientPause, func() {
		messages, _ := l.batch(viaKafka, n.name+"-once")
		batch := produce.Batch{Topic: kafkaTopic, Producer: produce.Anonymous}
		for _, m := range messages {
			batch.Records = append(batch.Records, kmsg.Record{Key: []byte(m.Key), Value: []byte(m.Body)})
		}
		limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), clientTimeout)
		defer cancel()
		outcome := history.Unknown
		switch _, err := batch.Send(limited, client.SeedBrokers()[0]); {
		case err == nil:
			outcome = history.Acknowledged
		case errors.Is(err, kerr.NotLeaderForPartition), errors.Is(err, kerr.LeaderNotAvailable):
			outcome = history.Refused
			fallthrough
		default:
			l.errors.Failed(viaKafka, fmt.Errorf("sent once: %w", err))
		}
		// The stopwatch is left to the client that has to find the leader.
		for _, m := range messages {
			l.ledgers[viaKafka].Settle(m, outcome)
		}
	})
}
