//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluice/sluice/interop/cluster/history"
	"github.com/sluice/sluice/interop/drive"
)

// The exchange feeds a queue that is consumed, and one that keeps everything for the audit.
const (
	amqpExchange = "through-amqp"
	amqpQueue    = "amqp-work"
	amqpArchive  = "amqp-archive"
	amqpPrefetch = 100
)

var errClosed = errors.New("the channel closed")

// withChannel runs use on a connection of its own.
func withChannel(n *node, use func(*amqp.Channel) error) error {
	conn, err := amqp.DialConfig("amqp://"+n.addr(amqpPort), amqp.Config{Dial: amqp.DefaultDial(clientTimeout), Heartbeat: 2 * time.Second})
	if err != nil {
		return err
	}
	defer func() { _ = conn.CloseDeadline(time.Now().Add(clientPause)) }()
	channel, err := conn.Channel()
	if err != nil {
		return err
	}
	return use(channel)
}

func (l *load) setUpAMQP() error {
	return withChannel(l.nodes[0], func(channel *amqp.Channel) error {
		err := channel.ExchangeDeclare(amqpExchange, amqp.ExchangeFanout, true, false, false, false, nil)
		for queue, arguments := range map[string]amqp.Table{amqpQueue: {"x-sluice-order": "key"}, amqpArchive: nil} {
			_, undeclared := channel.QueueDeclare(queue, true, false, false, false, arguments)
			err = errors.Join(err, undeclared, channel.QueueBind(queue, "", amqpExchange, false, nil))
		}
		return err
	})
}

func (l *load) produceAMQP(ctx context.Context, n *node) {
	drive.Repeat(ctx, clientPause, func() {
		l.errors.Failed(viaAMQP, withChannel(n, func(channel *amqp.Channel) error {
			// A deferred confirmation would not tell a nack from a closed channel.
			confirms := channel.NotifyPublish(make(chan amqp.Confirmation, largestBatch))
			err := channel.Confirm(false)
			for ; err == nil && ctx.Err() == nil; _ = drive.Sleep(ctx, 2*clientPause) {
				err = l.publishAMQP(channel, confirms, n.name)
			}
			return err
		}))
	})
}

func (l *load) publishAMQP(channel *amqp.Channel, confirms <-chan amqp.Confirmation, producer string) error {
	messages, began := l.batch(viaAMQP, producer)
	for _, m := range messages {
		publishing := amqp.Publishing{DeliveryMode: amqp.Persistent, Headers: amqp.Table{"x-key": m.Key}, Body: []byte(m.Body)}
		if err := channel.Publish(amqpExchange, "", false, false, publishing); err != nil {
			return err
		}
	}
	for _, m := range messages {
		select {
		case confirm, open := <-confirms:
			switch {
			case !open:
				return errClosed
			case confirm.Ack:
				l.settle(viaAMQP, m, began, history.Acknowledged)
			default:
				l.settle(viaAMQP, m, began, history.Refused)
			}
		case <-time.After(clientTimeout):
			return errors.New("no confirm came")
		}
	}
	return nil
}

func (l *load) consumeAMQP(ctx context.Context, n *node) {
	drive.Repeat(ctx, clientPause, func() {
		l.errors.Failed(viaAMQP, withChannel(n, func(channel *amqp.Channel) error { return l.workAMQP(ctx, channel) }))
	})
}

// workAMQP acknowledges in transactions, since only a commit confirms an acknowledgement.
func (l *load) workAMQP(ctx context.Context, channel *amqp.Channel) error {
	if err := errors.Join(channel.Qos(amqpPrefetch, 0, false), channel.Tx()); err != nil {
		return err
	}
	// What was pushed to a channel stays its own while it lives, and it lived at least until then.
	alive := l.now()
	deliveries, err := channel.Consume(amqpQueue, "", false, false, false, false, nil)
	if err != nil {
		return err
	}
	ledger := &l.ledgers[viaAMQP]
	var held []history.Message
	for commit := time.Tick(clientPause); ; {
		select {
		case <-ctx.Done():
			return nil
		case d, open := <-deliveries:
			if !open {
				return errClosed
			}
			m := history.Message{Key: fmt.Sprint(d.Headers["x-key"]), Body: string(d.Body)}
			ledger.Deliver(m, alive)
			if err := d.Ack(false); err != nil {
				return err
			}
			held = append(held, m)
		case <-commit:
			if len(held) == 0 {
				continue
			}
			began := l.now()
			if err := channel.TxCommit(); err != nil {
				return err
			}
			for _, m := range held {
				ledger.Confirm(m, l.now())
			}
			alive, held = began, nil
		}
	}
}
