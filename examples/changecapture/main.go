// Command changecapture applies a table's changes to a replica with parallel
// workers. Each row's changes stay in order, even when one has to be retried.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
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
	changes, report := broker.Stream("accounts"), log.New(out, "", 0)
	appliers := changes.Group("replica")
	if err := appliers.Configure(ctx, sluice.Order(sluice.ByKey), sluice.Backoff(100*time.Millisecond)); err != nil {
		return err
	}

	const versions = 5
	rows := []string{"row-1", "row-2", "row-3", "row-4"}
	for version := 1; version <= versions; version++ {
		for _, row := range rows {
			if _, err := changes.Publish(ctx, sluice.Message{Key: []byte(row), Body: fmt.Append(nil, "v", version)}); err != nil {
				return err
			}
		}
	}

	applying, stop := context.WithCancel(ctx)
	defer stop()
	var mu sync.Mutex
	began, left := time.Now(), versions*len(rows)
	history, finished := map[string][]string{}, map[string]time.Duration{}
	err = appliers.Handle(applying, func(_ context.Context, change *sluice.Delivery) error {
		row, version := string(change.Key), string(change.Body)
		if time.Sleep(20 * time.Millisecond); row == "row-2" && version == "v3" && change.Attempt == 1 {
			return errors.New("deadlock detected")
		}
		mu.Lock()
		defer mu.Unlock()
		history[row], finished[row] = append(history[row], version), time.Since(began)
		if left--; left == 0 {
			stop()
		}
		return nil
	}, sluice.Workers(8))
	for _, row := range rows {
		report.Printf("%s: %v in %v", row, history[row], finished[row].Round(10*time.Millisecond))
	}
	return err
}
