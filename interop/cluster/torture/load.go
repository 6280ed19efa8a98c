//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/sluice/sluice/interop/cluster/history"
	"github.com/sluice/sluice/interop/drive"
)

type protocol int

const (
	viaRedis protocol = iota
	viaKafka
	viaAMQP
	protocols
)

func (p protocol) String() string { return [...]string{"Redis", "Kafka", "AMQP"}[p] }

const (
	// clientTimeout outlasts an election, so that a broker's own errors are seen before it.
	clientTimeout = 3 * time.Second
	clientPause   = 50 * time.Millisecond
	// Keys are few enough to repeat often, and many enough for ordered delivery to keep up.
	keysPerProducer = 16
	largestBatch    = 4
	group           = "workers"
)

// load is the clients, and all that they have been told.
type load struct {
	began time.Time
	nodes []*node

	ledgers             [protocols]history.Ledger
	registers, counters history.Cells
	stopwatch           stopwatch
	errors              drive.Errors
}

func (l *load) now() history.Time { return time.Since(l.began) }

// start gives each node clients that use no other, and adds Kafka's, which choose for themselves.
func (l *load) start(ctx context.Context) (writers, consumers *drive.Crew, err error) {
	if err := errors.Join(l.setUpRedis(ctx), l.setUpAMQP()); err != nil {
		return nil, nil, err
	}
	writers, consumers = drive.NewCrew(ctx), drive.NewCrew(ctx)
	for i, n := range l.nodes {
		// A client that only reads is never stuck in a write while a deposed leader could answer it.
		writers.Add(func(ctx context.Context) { l.useCells(ctx, n, 2*i, 0) })
		writers.Add(func(ctx context.Context) { l.useCells(ctx, n, 2*i+1, 0.7) })
		for _, produce := range []func(context.Context, *node){l.produceRedis, l.produceKafka, l.produceKafkaOnce, l.produceAMQP} {
			writers.Add(func(ctx context.Context) { produce(ctx, n) })
		}
		for _, consume := range []func(context.Context, *node){l.consumeRedis, l.consumeKafka, l.consumeAMQP} {
			consumers.Add(func(ctx context.Context) { consume(ctx, n) })
		}
		writers.Add(func(ctx context.Context) { l.addBallast(ctx, n) })
	}
	return writers, consumers, nil
}

// batch makes a producer's next few messages.
func (l *load) batch(p protocol, producer string) (messages []history.Message, began history.Time) {
	began = l.now()
	for range 1 + rand.IntN(largestBatch) {
		messages = append(messages, l.ledgers[p].Make(fmt.Sprint(producer, rand.IntN(keysPerProducer)), began))
	}
	return messages, began
}

func (l *load) settle(p protocol, m history.Message, began history.Time, outcome history.Outcome) {
	l.ledgers[p].Settle(m, outcome)
	if outcome == history.Acknowledged {
		l.stopwatch.wrote(p, began, l.now())
	}
}

// drained waits for the consumers to get every acknowledged message.
func (l *load) drained(ctx context.Context) error {
	return drive.Await(ctx, "the consumers", func() (err error) {
		for p := range protocols {
			if waiting := l.ledgers[p].Waiting(); waiting > 0 {
				err = errors.Join(err, fmt.Errorf("%d acknowledged %v messages have not been delivered", waiting, p))
			}
		}
		return err
	})
}
