package sluice_test

import (
	"errors"
	"iter"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"

	"github.com/sluice/sluice"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func wantEqual[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func errorOf[T any](_ T, err error) error { return err }

// inMemory runs a test on a simulated clock, with stream "s" of a new broker.
func inMemory(t *testing.T, run func(t *testing.T, b *sluice.Broker, s *sluice.Stream)) {
	synctest.Test(t, func(t *testing.T) {
		b, err := sluice.OpenMemory(sluice.Logger(slog.New(slog.DiscardHandler)))
		must(t, err)
		defer func() { must(t, b.Close()) }()
		run(t, b, b.Stream("s"))
	})
}

// publish sends each word as a body.
func publish(t testing.TB, s *sluice.Stream, words string) []sluice.Receipt {
	t.Helper()
	var messages []sluice.Message
	for word := range strings.FieldsSeq(words) {
		messages = append(messages, sluice.Message{Body: []byte(word)})
	}
	receipts, err := s.PublishBatch(t.Context(), messages)
	must(t, err)
	return receipts
}

func bodies(t testing.TB, records iter.Seq2[*sluice.Record, error]) string {
	t.Helper()
	var words []string
	for r, err := range records {
		must(t, err)
		words = append(words, string(r.Body))
	}
	return strings.Join(words, " ")
}

// puller takes from an iterator one value at a time.
func puller[T any](t *testing.T, values iter.Seq2[T, error]) (next func() T, stop func()) {
	pull, stop := iter.Pull2(values)
	t.Cleanup(stop)
	return func() T {
		t.Helper()
		value, err, _ := pull()
		must(t, err)
		return value
	}, stop
}

func lastError[T any](values iter.Seq2[T, error]) (last error) {
	for _, err := range values {
		last = err
	}
	return last
}

func wantCounts(t testing.TB, g *sluice.Group, waiting, pending int64) {
	t.Helper()
	info, err := g.Info(t.Context())
	must(t, err)
	wantEqual(t, [2]int64{info.Waiting, info.Pending}, [2]int64{waiting, pending})
}
