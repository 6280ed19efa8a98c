// Command sensor keeps readings in a log, where reading them consumes nothing.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strconv"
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
	readings, report := broker.Stream("temperature"), log.New(out, "", 0)
	if err := readings.Configure(ctx, sluice.MaxAge(24*time.Hour)); err != nil {
		return err
	}

	began := time.Now()
	for i := range 50 {
		if _, err := readings.Publish(ctx, sluice.Message{Body: fmt.Append(nil, 18+float64(i)/10)}); err != nil {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}

	var latest []float64
	var sum float64
	for reading, err := range readings.Read(ctx, sluice.Last(20)) {
		if err != nil {
			return err
		}
		degrees, err := strconv.ParseFloat(string(reading.Body), 64)
		if err != nil {
			return err
		}
		latest, sum = append(latest, degrees), sum+degrees
	}
	report.Printf("last %d: min %.1f, mean %.2f, max %.1f", len(latest), slices.Min(latest), sum/float64(len(latest)), slices.Max(latest))

	from, until := began.Add(100*time.Millisecond), began.Add(130*time.Millisecond)
	for reading, err := range readings.Read(ctx, sluice.FromTime(from)) {
		if err != nil || reading.Time.After(until) {
			return err
		}
		report.Printf("at %v: %s", reading.Time.Sub(began).Round(time.Millisecond), reading.Body)
	}
	return nil
}
