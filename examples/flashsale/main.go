// Command flashsale publishes each order once, and payment, stock and analytics
// each get it. Nobody writes a retry loop: the broker takes an order back from a
// worker that crashed, and sets aside one that can never be paid.
package main

import (
	"context"
	"errors"
	"io"
	"iter"
	"log"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/sluice/sluice"
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) (err error) {
	broker, err := sluice.OpenMemory(sluice.Logger(slog.New(slog.DiscardHandler)))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, broker.Close()) }()
	orders, report := broker.Stream("orders"), log.New(out, "", 0)

	teams := []string{"payment", "stock", "analytics"}
	for _, team := range teams {
		err := orders.Group(team).Configure(ctx, sluice.AckWait(200*time.Millisecond), sluice.Backoff(20*time.Millisecond), sluice.MaxDeliveries(3))
		if err != nil {
			return err
		}
	}
	for _, item := range []string{"kettle", "poison", "toaster"} {
		if _, err := orders.Publish(ctx, sluice.Message{Body: []byte(item)}); err != nil {
			return err
		}
	}

	// To the broker, a crashed worker is one that takes an order and is never heard from again.
	crashed, bury := iter.Pull2(orders.Group("stock").Messages(ctx))
	defer bury()
	lost, err, _ := crashed()
	if err != nil {
		return err
	}
	report.Printf("a stock worker crashed holding the %s", lost.Body)

	sale, end := context.WithTimeout(ctx, time.Second)
	defer end()
	done, failures := make([][]string, len(teams)), make([]error, len(teams))
	var running sync.WaitGroup
	for i, team := range teams {
		running.Go(func() {
			failures[i] = orders.Group(team).Handle(sale, func(_ context.Context, order *sluice.Delivery) error {
				if team == "payment" && string(order.Body) == "poison" {
					return errors.New("card declined")
				}
				done[i] = append(done[i], string(order.Body))
				return nil
			})
		})
	}
	running.Wait()
	for i, team := range teams {
		report.Printf("%s: %s", team, strings.Join(done[i], ", "))
	}

	for letter, err := range broker.Stream("orders.dead").Read(ctx, sluice.Oldest()) {
		if err != nil {
			return err
		}
		report.Printf("dead letter: %s, after %s attempts by %s: %s",
			letter.Body, letter.Header("dead-attempts"), letter.Header("dead-group"), letter.Header("dead-error"))
	}
	return errors.Join(failures...)
}
