package kafka

import (
	"context"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/interop/peers"
)

func TestStreamsCountsExactlyOnceThroughCrashes(t *testing.T) {
	const crashes, countsPerRound, linesPerWrite, wordsPerLine = 2, 4000, 10, 4
	server := startBroker(t)
	args, err := peers.KafkaJava(t.Context(), "testdata/WordCount.java", server.KafkaAddr(), t.TempDir())
	check(t, err)
	u := connect(t, server)
	u.create("lines", 2)
	u.create("counts", 2)
	app := join(u, client{consume: func(ctx context.Context, _, _ string, saw func(string)) error {
		return peers.Watch(ctx, saw, "java", args...)
	}}, "")
	running := app.while(u.ctx)

	// Input keeps coming, so each kill finds a transaction at some step.
	want, words := map[string]int{}, 0
	feed := func() error {
		var records []*kgo.Record
		for range linesPerWrite {
			var line []string
			for range wordsPerLine {
				word := fmt.Sprint("word", words%37)
				line = append(line, word)
				want[word]++
				words++
			}
			records = append(records, &kgo.Record{Topic: "lines", Key: fmt.Append(nil, words), Value: []byte(strings.Join(line, " "))})
		}
		return u.ProduceSync(u.ctx, records...).FirstErr()
	}
	feeding, stopFeeding := context.WithCancel(running)
	defer stopFeeding()
	fed := make(chan error, 1)
	go func() {
		var err error
		for pace := time.Tick(20 * time.Millisecond); err == nil && feeding.Err() == nil; <-pace {
			err = feed()
		}
		fed <- err
	}()

	reader := u.another(kgo.ConsumeTopics("counts"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	got, total := map[string]int{}, 0
	readUntil := func(count int) {
		for total < count {
			// Errors are those of a broker that is away, and the client retries them.
			fetches := reader.PollFetches(running)
			if running.Err() != nil {
				t.Fatalf("after %d of %d counts: %v", total, count, context.Cause(running))
			}
			for _, r := range fetches.Records() {
				got[string(r.Key)]++
				if total++; string(r.Value) != strconv.Itoa(got[string(r.Key)]) {
					t.Fatalf("count number %d for %s is %s", got[string(r.Key)], r.Key, r.Value)
				}
			}
		}
	}
	for range crashes {
		readUntil(total + countsPerRound)
		crash(t, server)
	}
	readUntil(total + countsPerRound)
	stopFeeding()
	check(t, <-fed)
	readUntil(words)
	// Input that was counted twice would come before this, and push a count too high.
	check(t, feed())
	readUntil(words)
	if !maps.Equal(got, want) {
		t.Errorf("counted %v, want %v", got, want)
	}
}
