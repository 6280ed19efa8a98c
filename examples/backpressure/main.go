// Command backpressure sends ten messages at once to a consumer that takes 50 ms
// for each. A bound does not change how long the work takes, only who waits.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"time"

	"github.com/sluice/sluice"
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) (err error) {
	broker, err := sluice.OpenMemory()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, broker.Close()) }()

	report := log.New(out, "", 0)
	report.Println("policy       producer waited  last one took  in all  handled")
	for _, policy := range []sluice.OverflowPolicy{"unbounded", sluice.Block, sluice.Reject, sluice.DropNew, sluice.DropOldest} {
		jobs := broker.Stream(string(policy))
		if policy != "unbounded" {
			// Room for three that wait, and one in hand.
			if err := jobs.Configure(ctx, sluice.Capacity(4), sluice.Overflow(policy)); err != nil {
				return err
			}
		}
		row, err := race(ctx, jobs)
		if err != nil {
			return err
		}
		report.Printf("%-12s %s", policy, row)
	}
	return nil
}

func race(ctx context.Context, jobs *sluice.Stream) (string, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var handled []string
	var lastTook time.Duration
	started, drained := make(chan struct{}, 10), make(chan error)
	go func() {
		drained <- jobs.Group("workers").Handle(ctx, func(_ context.Context, job *sluice.Delivery) error {
			started <- struct{}{}
			time.Sleep(50 * time.Millisecond)
			handled, lastTook = append(handled, string(job.Body)), time.Since(job.Time)
			return nil
		})
	}()

	began := time.Now()
	for n := 1; n <= 10; n++ {
		// With reject this is ErrFull, and with drop-new the receipt says Dropped.
		if _, err := jobs.Publish(ctx, sluice.Message{Body: fmt.Append(nil, n)}); err != nil && !errors.Is(err, sluice.ErrFull) {
			return "", err
		}
		if n == 1 {
			<-started // so that every run looks the same
		}
	}
	waited := time.Since(began)

	for {
		info, err := jobs.Info(ctx)
		if err != nil || info.Backlog == 0 {
			total := time.Since(began)
			stop()
			err = errors.Join(err, <-drained)
			return fmt.Sprintf("%-16v %-14v %-7v %s", about(waited), about(lastTook), about(total), strings.Join(handled, " ")), err
		}
		time.Sleep(time.Millisecond)
	}
}

func about(d time.Duration) time.Duration { return d.Round(10 * time.Millisecond) }
