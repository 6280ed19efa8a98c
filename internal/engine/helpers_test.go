package engine

import (
	"errors"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/message"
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

// tiny makes checkpoints frequent and reads cold.
func tiny() Options {
	return Options{Tuning: Tuning{BlockSize: 256, CheckpointEvery: 32 << 10, SpillEvery: 2 << 10, NoCache: true}}
}

// broker is an engine whose calls fail the test.
type broker struct {
	*Engine
	t testing.TB
}

func start(t testing.TB, dir disk.Dir, options Options) broker {
	t.Helper()
	e, err := Open(dir, options)
	must(t, err)
	t.Cleanup(func() { _ = e.Close() })
	return broker{e, t}
}

func named(name string) Key { return Key{Name: name} }

func body(text string) message.Payload {
	return message.AppendParts(nil, &message.Parts{Body: []byte(text)})
}

func settings(text string) (list []Setting) {
	for words := strings.Fields(text); len(words) > 0; words = words[2:] {
		list = append(list, Setting{words[0], words[1]})
	}
	return list
}

func (b broker) try(decide func(*Tx) error) error { return b.Commit(b.t.Context(), decide) }

func (b broker) do(decide func(*Tx) error) {
	b.t.Helper()
	must(b.t, b.try(decide))
}

// ask returns the result of one operation.
func ask[T any](b broker, operation func(*Tx) (T, error)) (result T) {
	b.t.Helper()
	b.do(func(tx *Tx) (err error) {
		result, err = operation(tx)
		return err
	})
	return result
}

func (b broker) configure(stream, options string) {
	b.t.Helper()
	b.do(func(tx *Tx) error { return tx.Configure(named(stream), settings(options)) })
}

func (b broker) tryAdd(stream string, payload message.Payload) (added Appended, err error) {
	err = b.try(func(tx *Tx) (err error) {
		added, err = tx.Append(named(stream), payload, &AppendOptions{})
		return err
	})
	return added, err
}

func (b broker) add(stream, text string) Appended {
	b.t.Helper()
	added, err := b.tryAdd(stream, body(text))
	must(b.t, err)
	return added
}

func (b broker) createGroup(stream, group string) {
	b.t.Helper()
	b.do(func(tx *Tx) error { return tx.CreateGroup(named(stream), group, GroupPosition{}, true) })
}

func (b broker) deliver(stream, group string, limit int) []message.Stored {
	b.t.Helper()
	d := ask(b, func(tx *Tx) (Delivery, error) {
		return tx.Deliver(named(stream), Consumer{Group: group, Name: "c"}, DeliverOptions{Limit: limit})
	})
	return b.drain(&d.Messages)
}

func (b broker) ack(stream, group string, messages ...message.Stored) {
	b.t.Helper()
	wantEqual(b.t, ask(b, func(tx *Tx) (int, error) { return tx.Ack(named(stream), group, idsOf(messages)) }), len(messages))
}

func (b broker) info(stream string) StreamInfo {
	b.t.Helper()
	return ask(b, func(tx *Tx) (StreamInfo, error) { return tx.Stream(named(stream)) })
}

func (b broker) selectAll(stream string) Selection {
	b.t.Helper()
	return ask(b, func(tx *Tx) (Selection, error) {
		return tx.Range(named(stream), message.ID{}, message.MaxID(), NoLimit)
	})
}

func (b broker) all(stream string) []message.Stored {
	b.t.Helper()
	selection := b.selectAll(stream)
	return b.drain(&selection)
}

func (b broker) drain(s *Selection) []message.Stored {
	b.t.Helper()
	messages, err := drain(s)
	must(b.t, err)
	return messages
}

func drain(s *Selection) (messages []message.Stored, err error) {
	defer s.Release()
	for s.Len() > 0 {
		m, err := s.Next()
		if err != nil {
			return messages, err
		}
		messages = append(messages, m)
	}
	return messages, nil
}

func idsOf(messages []message.Stored) (ids []message.ID) {
	for _, m := range messages {
		ids = append(ids, m.ID)
	}
	return ids
}

func bodies(messages []message.Stored) string {
	var texts []string
	for _, m := range messages {
		texts = append(texts, string(m.Payload.Parts().Body))
	}
	return strings.Join(texts, " ")
}
