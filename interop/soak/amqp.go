//go:build linux

package main

import (
	"context"
	"errors"
	"net"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluice/sluice/interop/cluster/history"
	"github.com/sluice/sluice/interop/drive"
	"github.com/sluice/sluice/interop/soak/ledger"
)

const exchange = "fan-out"

var errClosed = errors.New("the channel closed")

// withChannel runs use on a connection of its own, which is cut when use returns or the context ends.
func (r *run) withChannel(ctx context.Context, use func(*amqp.Channel) error) error {
	ctx, cut := context.WithCancel(ctx)
	defer cut()
	conn, err := amqp.DialConfig("amqp://"+r.broker.AMQPAddr(), amqp.Config{Heartbeat: clientTimeout, Dial: func(network, addr string) (net.Conn, error) {
		socket, err := r.network.dial(ctx, network, addr)
		if err == nil {
			context.AfterFunc(ctx, func() { _ = socket.Close() })
		}
		return socket, err
	}})
	if err != nil {
		return err
	}
	channel, err := conn.Channel()
	if err != nil {
		return err
	}
	return use(channel)
}

func (r *run) setUpAMQPQueue(ctx context.Context, f *flow) error {
	return r.withChannel(ctx, func(channel *amqp.Channel) error {
		arguments := amqp.Table{}
		if f.rules.Ordered {
			arguments["x-sluice-order"] = "key"
		}
		_, err := channel.QueueDeclare(f.name, true, false, false, false, arguments)
		return err
	})
}

func (r *run) setUpFanOut(ctx context.Context, f *flow) error {
	return errors.Join(r.setUpAMQPQueue(ctx, f), r.withChannel(ctx, func(channel *amqp.Channel) error {
		err := channel.ExchangeDeclare(exchange, amqp.ExchangeFanout, true, false, false, false, nil)
		for _, member := range f.withTwins() {
			err = errors.Join(err, channel.QueueBind(member.name, "", exchange, false, nil))
		}
		return err
	}))
}

func (r *run) produceAMQP(ctx context.Context, f *flow) {
	drive.Repeat(ctx, clientPause, func() {
		r.errors.Failed(viaAMQP, r.withChannel(r.aborted, func(channel *amqp.Channel) error {
			// A deferred confirmation would not tell a nack from a closed channel.
			confirms := channel.NotifyPublish(make(chan amqp.Confirmation, batchSize))
			err := channel.Confirm(false)
			for ; err == nil && ctx.Err() == nil; _ = drive.Sleep(ctx, r.batchPause()) {
				err = r.publishAMQP(channel, confirms, f)
			}
			return err
		}))
	})
}

// publishAMQP waits for as long as the broker blocks it.
func (r *run) publishAMQP(channel *amqp.Channel, confirms <-chan amqp.Confirmation, f *flow) error {
	messages := r.batch(f)
	for _, m := range messages {
		publishing := amqp.Publishing{DeliveryMode: amqp.Persistent, Headers: amqp.Table{"x-key": m.Key}, Body: m.Body}
		if err := channel.Publish(exchange, "", false, false, publishing); err != nil {
			return err
		}
	}
	for _, m := range messages {
		switch confirm, open := <-confirms; {
		case !open:
			return errClosed
		case confirm.Ack:
			f.settle(m, history.Acknowledged)
		default:
			f.settle(m, history.Refused)
		}
	}
	return nil
}

// consumeAMQP acknowledges in transactions, since only a commit confirms an acknowledgement.
func (r *run) consumeAMQP(ctx context.Context, f *flow) { r.workAMQP(ctx, f, true) }

// consumeAMQPPlainly acknowledges as most clients do, and so never learns whether that took effect.
func (r *run) consumeAMQPPlainly(ctx context.Context, f *flow) { r.workAMQP(ctx, f, false) }

func (r *run) workAMQP(ctx context.Context, f *flow, transactional bool) {
	r.consume(ctx, f, func() {
		r.errors.Failed(viaAMQP, r.withChannel(ctx, func(channel *amqp.Channel) error {
			err := channel.Qos(readCount, 0, false)
			if err == nil && transactional {
				err = channel.Tx()
			}
			if err != nil {
				return err
			}
			return r.takeDeliveries(channel, f, transactional)
		}))
	})
}

func (r *run) takeDeliveries(channel *amqp.Channel, f *flow, transactional bool) error {
	// What was pushed to a channel stays its own while it lives, and it lived at least until then.
	alive := r.now()
	deliveries, err := channel.Consume(f.name, "", false, false, false, false, nil)
	if err != nil {
		return err
	}
	var held []ledger.Message
	for commit := time.Tick(2 * clientPause); !r.paused(f); {
		select {
		case d, open := <-deliveries:
			if !open {
				return errClosed
			}
			if r.network.abandons(1000) {
				return nil
			}
			key, _ := d.Headers["x-key"].(string)
			m := ledger.Message{Key: key, Body: d.Body}
			f.ledger.Deliver(ledger.Delivery{Message: m, Asked: alive, At: r.now()})
			if err := d.Ack(false); err != nil {
				return err
			}
			if transactional {
				held = append(held, m)
			}
		case <-commit:
			if len(held) == 0 {
				continue
			}
			began := r.now()
			if err := channel.TxCommit(); err != nil {
				return err
			}
			for _, m := range held {
				f.ledger.Confirm(m, r.now())
			}
			alive, held = began, nil
		}
	}
	return nil
}
