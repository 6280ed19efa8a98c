package kafka

import (
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// begin starts a transaction and writes each word to the topic.
func (u user) begin(topic, words string) {
	u.t.Helper()
	check(u.t, u.BeginTransaction())
	u.write(topic, words)
}

func (u user) write(topic, words string) {
	u.t.Helper()
	var records []*kgo.Record
	for word := range strings.FieldsSeq(words) {
		records = append(records, &kgo.Record{Topic: topic, Value: []byte(word)})
	}
	u.produce(records...)
}

func (u user) end(how kgo.TransactionEndTry) {
	u.t.Helper()
	check(u.t, u.EndTransaction(u.ctx, how))
}

// expect checks the committed values at the start of a topic with one partition.
func (u user) expect(topic, words string) {
	u.t.Helper()
	want := strings.Fields(words)
	var got []string
	for _, r := range u.read(topic, len(want)) {
		got = append(got, string(r.Value))
	}
	equal(u.t, topic, got, want)
}

func TestTransactions(t *testing.T) {
	server := startBroker(t)
	run := func(name string, test func(t *testing.T, u, producer user, topic string)) {
		t.Run(name, func(t *testing.T) {
			u := connect(t, server)
			u.create(name, 1)
			test(t, u, u.another(kgo.TransactionalID(name)), name)
		})
	}
	run("commit-and-abort", func(_ *testing.T, u, p user, topic string) {
		u.create("second", 1)
		for i, word := range []string{"a", "b", "c"} {
			p.begin(topic, word+" "+word)
			p.write("second", word)
			p.end(i != 1)
		}
		u.expect(topic, "a a c c")
		u.expect("second", "a c")
	})
	run("open-holds-readers-back", func(_ *testing.T, u, p user, topic string) {
		u.write(topic, "before")
		p.begin(topic, "inside")
		u.write(topic, "after")
		u.expect(topic, "before")
		p.end(kgo.TryCommit)
		u.expect(topic, "before inside after")
	})
	run("fencing", func(t *testing.T, u, zombie user, topic string) {
		zombie.begin(topic, "old")
		heir := u.another(kgo.TransactionalID(topic))
		heir.begin(topic, "new")
		err := zombie.EndTransaction(u.ctx, kgo.TryCommit)
		if !errors.Is(err, kerr.ProducerFenced) && !errors.Is(err, kerr.InvalidProducerEpoch) {
			t.Fatalf("the fenced producer's commit got %v", err)
		}
		heir.end(kgo.TryCommit)
		u.expect(topic, "new")
	})
	run("offsets", func(t *testing.T, u, _ user, topic string) {
		u.create("copies", 1)
		u.write(topic, "a b c")
		session, err := kgo.NewGroupTransactSession(kgo.SeedBrokers(u.addr), kgo.WithContext(u.ctx), kgo.TransactionalID("copier"),
			kgo.ConsumerGroup("copier"), kgo.ConsumeTopics(topic))
		check(t, err)
		defer session.Close()
		copier := user{session.Client(), t, u.ctx, u.addr}
		for offset, how := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit} {
			records := copier.poll(3)
			check(t, session.Begin())
			for _, r := range records {
				copier.write("copies", string(r.Value))
			}
			committed, err := session.End(u.ctx, how)
			if err != nil || committed != bool(how) {
				t.Fatalf("committed: %v, want %v: %v", committed, how, err)
			}
			await(u.ctx, t, "the group's offset", func() bool { return u.committed("copier") == int64(3*offset) })
		}
		u.expect("copies", "a b c")
	})
	run("crash", func(t *testing.T, u, p user, topic string) {
		p.begin(topic, "committed")
		p.end(kgo.TryCommit)
		p.begin(topic, "aborted")
		p.end(kgo.TryAbort)
		p.begin(topic, "open")
		u.another(kgo.TransactionalID("abandoned")).begin(topic, "abandoned")
		crash(t, server)
		u.expect(topic, "committed")
		p.write(topic, "resumed")
		p.end(kgo.TryCommit)
		heir := u.another(kgo.TransactionalID("abandoned"))
		heir.begin(topic, "heir")
		heir.end(kgo.TryCommit)
		u.expect(topic, "committed open resumed heir")
	})
}
