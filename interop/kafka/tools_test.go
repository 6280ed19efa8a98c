package kafka

import (
	"regexp"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/interop/peers"
)

func TestCommandLineTools(t *testing.T) {
	_, err := peers.KafkaClasspath(t.Context())
	check(t, err)
	u := connect(t, startBroker(t))
	// Some tools print an error and exit with 0, so the output is what counts.
	run := func(want, tool string, args ...string) {
		t.Helper()
		output, err := peers.RunKafkaJava(u.ctx, tool, append([]string{"--bootstrap-server", u.addr}, args...)...)
		if err != nil || !regexp.MustCompile(want).MatchString(output) {
			t.Fatalf("%s %v: want %q, got %v\n%s", tool, args, want, err, output)
		}
	}
	run(`Created topic orders`, peers.KafkaTopics, "--create", "--topic", "orders", "--partitions", "2", "--config", "retention.ms=3600000")
	run(`^$`, peers.KafkaTopics, "--alter", "--topic", "orders", "--partitions", "3")
	run(`(?s)TopicId: \S{22}\s+PartitionCount: 3\s+ReplicationFactor: 1.*retention.ms=3600000.*Partition: 2\s+Leader: \d`,
		peers.KafkaTopics, "--describe", "--topic", "orders")
	run(`Completed updating`, peers.KafkaConfigs, "--alter", "--topic", "orders",
		"--add-config", "retention.bytes=1000000000", "--delete-config", "retention.ms")
	run(`are:\n\s+retention.bytes=1000000000 .*\n$`, peers.KafkaConfigs, "--describe", "--topic", "orders")

	producer := u.another(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	for range 10 {
		producer.produce(&kgo.Record{Topic: "orders", Value: []byte("order")})
	}
	consumer := u.another(kgo.ConsumeTopics("orders"), kgo.ConsumerGroup("billing"), kgo.ClientID("clerk"), kgo.DisableAutoCommit())
	check(t, consumer.CommitRecords(u.ctx, consumer.poll(10)[5]))
	run(`billing\s+Stable`, peers.KafkaConsumerGroups, "--list", "--state")
	run(`billing\s+orders\s+0\s+6\s+10\s+4\s+\S+\s+\S*127.0.0.1\s+clerk`, peers.KafkaConsumerGroups, "--describe", "--group", "billing")
	consumer.Close()
	run(`billing\s+orders\s+0\s+8`, peers.KafkaConsumerGroups, "--reset-offsets", "--group", "billing",
		"--topic", "orders:0", "--to-offset", "8", "--execute")
	equal(t, "committed", []int64{u.committed("billing")}, []int64{8})
	run(`was successful`, peers.KafkaConsumerGroups, "--delete", "--group", "billing")

	cut := writeFile(t, t.TempDir(), "cut.json", `{"version":1,"partitions":[{"topic":"orders","partition":0,"offset":4}]}`)
	run(`orders-0\s+low_watermark: 4`, peers.KafkaDeleteRecords, "--offset-json-file", cut)
	run(`orders:0:4\norders:1:0\n`, peers.KafkaGetOffsets, "--topic", "orders", "--time", "earliest")
	equal(t, "first offset", []int64{u.read("orders", 6)[0].Offset}, []int64{4})
	run(`^$`, peers.KafkaTopics, "--delete", "--topic", "orders")
	run(`^\s*$`, peers.KafkaTopics, "--list", "--exclude-internal")
}
