// Package sluice is a durable message broker to embed in a Go program.
//
// A [Broker] holds streams. A [Stream] is an append-only log that anyone can
// read from any point. A [Group] shares a stream's messages among its consumers
// and remembers which of them have been acknowledged.
//
//	broker, err := sluice.Open("data")
//	...
//	defer broker.Close()
//	orders := broker.Stream("orders")
//	_, err = orders.Publish(ctx, sluice.Message{Body: []byte("one espresso")})
//	...
//	for order, err := range orders.Group("baristas").Messages(ctx) {
//		...
//		err = order.Ack(ctx)
//	}
//
// When a call returns without an error, what it did or showed is on disk and
// survives a power cut. Everything is safe for concurrent use. The broker copies
// what it is given, and what it returns is the caller's to keep or change.
//
// Package [github.com/sluice/sluice/server] serves the same broker to
// network clients. This package imports no front end.
package sluice
