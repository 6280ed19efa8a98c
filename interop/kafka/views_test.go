package kafka

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/interop/wire"
)

func TestRedisAndKafkaShareStreams(t *testing.T) {
	if *realKafka {
		t.Skip("Kafka does not speak RESP")
	}
	server := startBroker(t)
	run := func(name string, test func(t *testing.T, u user, redis func(...string) wire.Value)) {
		t.Run(name, func(t *testing.T) {
			conn, err := wire.Dial(server.Addr())
			check(t, err)
			defer conn.Close()
			test(t, connect(t, server), func(command ...string) wire.Value {
				t.Helper()
				reply, err := conn.Do(command...)
				check(t, err)
				return reply
			})
		})
	}
	run("kafka-to-redis", func(t *testing.T, u user, redis func(...string) wire.Value) {
		u.create("out", 1)
		long := strings.Repeat("compressible", 50)
		u.another(kgo.ProducerBatchCompression(kgo.ZstdCompression())).produce(
			&kgo.Record{Topic: "out", Key: []byte("k"), Value: []byte(long),
				Headers: []kgo.RecordHeader{{Key: "z", Value: []byte("1")}, {Key: "a", Value: []byte("2")}}},
			&kgo.Record{Topic: "out", Value: []byte("bare")})
		equal(t, "entries", fields(redis("XRANGE", "out", "-", "+")), []string{"key k body " + long + " z 1 a 2", "body bare"})
	})
	run("redis-to-kafka", func(t *testing.T, u user, redis func(...string) wire.Value) {
		id := redis("XADD", "in", "*", "z", "1", "body", "text", "key", "k", "a", "2").Text
		redis("XDEL", "in", redis("XADD", "in", "*", "body", "deleted").Text)
		redis("XADD", "in", "*", "key", "j", "item", "tea", "raw", "\xff")
		records := u.read("in", 2)
		millis, _, _ := strings.Cut(id, "-")
		equal(t, "with a body", lines(records[:1]), []string{"k text " + millis + " z=1,a=2"})
		var got any
		check(t, json.Unmarshal(records[1].Value, &got))
		want := map[string]any{"key": "j", "item": "tea", "raw": map[string]any{"base64": "/w=="}}
		if r := records[1]; !reflect.DeepEqual(got, want) || string(r.Key) != "j" || r.Offset != 2 {
			t.Errorf("without a body: %s at offset %d", line(r), r.Offset)
		}
	})
	run("partitions", func(t *testing.T, u user, redis func(...string) wire.Value) {
		const partitions, keys = 3, 20
		u.create("wide", partitions)
		for i := range keys {
			redis("XADD", "wide", "*", "key", fmt.Sprint("user", i), "body", "b")
		}
		// franz-go hashes keys as the Java client does.
		murmur2 := kgo.StickyKeyPartitioner(nil).ForTopic("wide")
		want := make([][]string, partitions)
		for _, r := range u.read("wide", keys) {
			if p := murmur2.Partition(r, partitions); p != int(r.Partition) {
				t.Errorf("%s is in partition %d, want %d", r.Key, r.Partition, p)
			}
			want[r.Partition] = append(want[r.Partition], fmt.Sprintf("key %s body b", r.Key))
		}
		for p := range partitions {
			key := fmt.Sprint("wide/", p)
			equal(t, key, fields(redis("XRANGE", key, "-", "+")), want[p])
		}
	})
	run("transactions", func(t *testing.T, u user, redis func(...string) wire.Value) {
		u.create("ledger", 1)
		p := u.another(kgo.TransactionalID("ledger"))
		p.begin("ledger", "aborted")
		p.end(kgo.TryAbort)
		p.begin("ledger", "committed")
		equal(t, "while open", fields(redis("XRANGE", "ledger", "-", "+")), nil)
		p.end(kgo.TryCommit)
		equal(t, "after the commit", fields(redis("XRANGE", "ledger", "-", "+")), []string{"body committed"})
	})
}

// fields returns each entry's names and values, with spaces between them.
func fields(entries wire.Value) (all []string) {
	for _, entry := range entries.Items {
		var words []string
		for _, item := range entry.Items[1].Items {
			words = append(words, item.Text)
		}
		all = append(all, strings.Join(words, " "))
	}
	return all
}
