package servers

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/sluice/sluice/bench/internal/suite"
	"github.com/sluice/sluice/interop/peers"
)

const kafkaSync, kafkaDefaults = "kafka-sync", "kafka-default"

// kafkas differ only in a topic's settings, so they share a JVM and its warm-up.
func kafkas() []Server {
	defaults := Server{Name: kafkaDefaults, Protocol: Kafka, start: peers.StartKafka, kept: new(host), args: kafkaArgs()}
	syncing := defaults
	syncing.Name, syncing.Syncs, syncing.TopicConfigs = kafkaSync, true, map[string]string{"flush.messages": "1"}
	kafka := "Kafka " + peers.KafkaVersion
	syncing.About, defaults.About = kafka+", `flush.messages=1`", kafka+", defaults"
	return []Server{syncing, defaults}
}

func kafkaArgs() []string {
	return []string{
		// The heap and the collector of kafka-server-start.sh.
		"-Xms1g", "-Xmx1g", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20", "-XX:InitiatingHeapOccupancyPercent=35",
		// A deleted topic would otherwise go a minute later, during another run.
		"log.segment.delete.delay.ms=200", "log.initial.task.delay.ms=200",
		// An idle cleaner would otherwise sleep for 15 s, through the run that it should compact in.
		"log.cleaner.backoff.ms=1000",
	}
}

// KafkaSyncing is the baseline that syncs each batch.
func KafkaSyncing() suite.Baseline { return suite.Of(kafkaSync) }

// KafkaDefaults is the baseline that does not sync.
func KafkaDefaults() suite.Baseline { return suite.Of(kafkaDefaults) }

// AwaitTopicRemoval waits until Kafka has removed the files of a deleted topic.
func (i *Instance) AwaitTopicRemoval(ctx context.Context, topic string) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	logs := filepath.Join(i.dir, "*")
	if i.Clustered() {
		logs = filepath.Join(logs, "*")
	}
	for {
		left, err := filepath.Glob(filepath.Join(logs, topic+"-*"))
		if len(left) == 0 {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%d partitions of a deleted topic remain: %w", len(left), ctx.Err())
		case <-time.After(100 * time.Millisecond):
		}
	}
}
