package kafka

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// In the order of their numbers in a batch's attributes.
var codecs = []string{"none", "gzip", "snappy", "lz4", "zstd"}

// A client has its default settings, but for the codec and for starting a new
// group at the earliest offset. The group is named after the topic.
type client struct {
	codecs []string
	// ownClock marks a client that cannot set a timestamp.
	ownClock bool
	produce  func(ctx context.Context, addr, topic string, byCodec map[string][]*kgo.Record) error
	// consume is a member until ctx ends, and has committed what it saw when it returns.
	consume func(ctx context.Context, addr, topic string, saw func(line string)) error
}

func TestClients(t *testing.T) {
	clients := map[string]func(*testing.T) client{
		"java": java, "confluent-kafka": confluentKafka, "kcat": kcat, "kafkajs": kafkaJS,
		"franz-go": franzGo, "sarama": saramaClient, "kafka-go": kafkaGo,
	}
	server := startBroker(t)
	var passed sync.Map
	// The clients mostly wait, so they all run at once whatever -parallel says.
	phase := func(name string, test func(user, client, string)) {
		t.Run(name, func(t *testing.T) {
			var running sync.WaitGroup
			for name, install := range clients {
				running.Go(func() {
					t.Run(name, func(t *testing.T) {
						c := install(t)
						test(connect(t, server), c, name)
						passed.Store(name, true)
					})
				})
			}
			running.Wait()
		})
	}
	phase("share", shareTopic)
	crash(t, server)
	phase("resume", func(u user, c client, topic string) {
		if _, ok := passed.Load(topic); !ok {
			u.t.Fatal("there is nothing to resume, since share did not pass")
		}
		resume(u, c, topic)
	})
}

func shareTopic(u user, c client, topic string) {
	t := u.t
	u.create(topic, 4)
	members := []*member{join(u, c, topic), join(u, c, topic)}
	ctx := members[0].while(members[1].while(u.ctx))
	await(ctx, t, "two members with partitions", func() bool { return u.assigned(topic) == 2 })

	byCodec := map[string][]*kgo.Record{}
	var sent []*kgo.Record
	for _, codec := range c.codecs {
		byCodec[codec] = samples(topic, codec)
		sent = append(sent, byCodec[codec]...)
	}
	check(t, c.produce(u.ctx, u.addr, topic, byCodec))

	stored := u.read(topic, len(sent))
	used := map[string]bool{}
	for _, r := range stored {
		used[codecs[r.Attrs.CompressionType()]] = true
		if i := slices.IndexFunc(sent, func(s *kgo.Record) bool { return string(s.Key) == string(r.Key) }); c.ownClock && i >= 0 {
			sent[i].Timestamp = r.Timestamp
		}
	}
	equal(t, "stored", lines(stored), lines(sent))
	for _, codec := range c.codecs {
		if !used[codec] {
			t.Errorf("no batch is stored with %s, so the client has turned it off", codec)
		}
	}

	await(ctx, t, "every record", func() bool { return len(members[0].seen())+len(members[1].seen()) >= len(sent) })
	if len(members[0].seen()) == 0 || len(members[1].seen()) == 0 {
		t.Error("one member got everything")
	}
	// A member that commits on a timer could otherwise hand records to the other as it leaves.
	await(ctx, t, "commits", func() bool { return u.committed(topic) == int64(len(sent)) })
	leave(members...)
	equal(t, "consumed", slices.Sorted(slices.Values(append(members[0].seen(), members[1].seen()...))), lines(sent))
}

func resume(u user, c client, topic string) {
	more := samples(topic, "later")
	u.another(kgo.ProducerBatchCompression(kgo.GzipCompression())).produce(more...) // the one codec that all have
	m := join(u, c, topic)
	await(m.while(u.ctx), u.t, "the new records", func() bool { return len(m.seen()) >= len(more) })
	leave(m)
	equal(u.t, "consumed", slices.Sorted(slices.Values(m.seen())), lines(more))
}

// samples have values that compress, or librdkafka would send them as they are.
func samples(topic, label string) (records []*kgo.Record) {
	for i := range 24 {
		r := &kgo.Record{
			Topic: topic, Key: fmt.Appendf(nil, "%s-%d", label, i*i),
			Timestamp: time.Now().Add(-time.Duration(i*7%24) * time.Second),
			Headers:   []kgo.RecordHeader{{Key: "set", Value: []byte(label)}, {Key: "kind", Value: []byte("sample")}},
		}
		if i%6 != 5 {
			r.Value = []byte(strings.Repeat(string(r.Key), 40))
		}
		records = append(records, r)
	}
	return records
}

// line is the form in which client programs read and print a record.
func line(r *kgo.Record) string {
	value := "NULL"
	if r.Value != nil {
		value = string(r.Value)
	}
	var headers []string
	for _, h := range r.Headers {
		headers = append(headers, h.Key+"="+string(h.Value))
	}
	return fmt.Sprintf("%s %s %d %s", r.Key, value, r.Timestamp.UnixMilli(), strings.Join(headers, ","))
}

func lines(records []*kgo.Record) (sorted []string) {
	for _, r := range records {
		sorted = append(sorted, line(r))
	}
	slices.Sort(sorted)
	return sorted
}

// assigned counts the members that hold partitions, if the group is stable.
func (u user) assigned(group string) (count int) {
	reply, err := (&kmsg.DescribeGroupsRequest{Groups: []string{group}}).RequestWith(u.ctx, u)
	if err != nil || reply.Groups[0].State != "Stable" {
		return 0
	}
	for _, m := range reply.Groups[0].Members {
		var assignment kmsg.ConsumerMemberAssignment
		if assignment.ReadFrom(m.MemberAssignment) == nil && len(assignment.Topics) > 0 {
			count++
		}
	}
	return count
}

// A member is a consumer running in the background.
type member struct {
	stop  context.CancelFunc
	ended chan struct{}
	err   error // valid once ended is closed
	mu    sync.Mutex
	lines []string
}

func join(u user, c client, topic string) *member {
	ctx, stop := context.WithCancel(u.ctx)
	m := &member{stop: stop, ended: make(chan struct{})}
	go func() {
		defer close(m.ended)
		m.err = c.consume(ctx, u.addr, topic, func(line string) {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.lines = append(m.lines, line)
		})
	}()
	u.t.Cleanup(func() {
		if leave(m); u.t.Failed() {
			u.t.Logf("a member saw %d records: %v", len(m.lines), m.err)
		}
	})
	return m
}

func (m *member) seen() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.lines)
}

// while returns a context that also ends when the member does.
func (m *member) while(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		<-m.ended
		cancel(m.err)
	}()
	return ctx
}

func leave(members ...*member) {
	for _, m := range members {
		m.stop()
	}
	for _, m := range members {
		<-m.ended
	}
}
