package sluice_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/sluice/sluice"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "sluice")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()

	broker, err := sluice.Open(dir)
	check(err)
	defer func() { check(broker.Close()) }()

	orders := broker.Stream("orders")
	_, err = orders.Publish(ctx, sluice.Message{Body: []byte("one espresso")})
	check(err)

	for order, err := range orders.Group("baristas").Messages(ctx) {
		check(err)
		fmt.Printf("%s, attempt %d\n", order.Body, order.Attempt)
		check(order.Ack(ctx))
		break
	}
	// Output: one espresso, attempt 1
}

func ExampleStream_Read() {
	ctx := context.Background()
	broker, err := sluice.OpenMemory()
	check(err)
	defer func() { check(broker.Close()) }()

	readings := broker.Stream("readings")
	_, err = readings.PublishBatch(ctx, []sluice.Message{{Body: []byte("19")}, {Body: []byte("20")}, {Body: []byte("22")}})
	check(err)

	for reading, err := range readings.Read(ctx, sluice.Last(2)) {
		check(err)
		fmt.Printf("%d: %s\n", reading.Offset, reading.Body)
	}
	// Output:
	// 1: 20
	// 2: 22
}

func ExampleStream_PublishAsync() {
	ctx := context.Background()
	broker, err := sluice.OpenMemory()
	check(err)
	defer func() { check(broker.Close()) }()

	var last sluice.Future
	for i := range 1000 {
		last, err = broker.Stream("clicks").PublishAsync(ctx, sluice.Message{Body: fmt.Append(nil, i)})
		check(err)
	}
	// Waiting for the last covers all before it.
	receipt, err := last.Wait(ctx)
	check(err)
	fmt.Println("safe through offset", receipt.Offset)
	// Output: safe through offset 999
}

func ExampleGroup_Handle() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	broker, err := sluice.OpenMemory()
	check(err)
	defer func() { check(broker.Close()) }()

	mail := broker.Stream("mail")
	check(mail.Configure(ctx, sluice.Retain(sluice.Unacked)))
	_, err = mail.Publish(ctx, sluice.Message{Body: []byte("welcome")})
	check(err)

	check(mail.Group("senders").Handle(ctx, func(_ context.Context, d *sluice.Delivery) error {
		if d.Attempt == 1 {
			return os.ErrDeadlineExceeded
		}
		fmt.Printf("sent %q on attempt %d\n", d.Body, d.Attempt)
		stop()
		return nil
	}, sluice.Workers(8)))
	// Output: sent "welcome" on attempt 2
}
