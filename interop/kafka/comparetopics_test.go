package kafka

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// createTopic takes configs as name=value.
func createTopic(topic string, partitions int32, replicas int16, configs ...string) *kmsg.CreateTopicsRequest {
	t := kmsg.CreateTopicsRequestTopic{Topic: topic, NumPartitions: partitions, ReplicationFactor: replicas}
	for _, config := range configs {
		name, value, _ := strings.Cut(config, "=")
		t.Configs = append(t.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
	}
	return &kmsg.CreateTopicsRequest{TimeoutMillis: 10_000, Topics: []kmsg.CreateTopicsRequestTopic{t}}
}

// create makes the script's topic, with one partition, and waits until it serves.
func (s *script) create(configs ...string) {
	s.see("create", createTopic(s.name, 1, 1, configs...), "NumPartitions", "ReplicationFactor")
	s.until("ok", "end of a new topic", listOffsets(s.name, 0, latest), "Offset")
}

func metadata(topic string, autoCreate bool) *kmsg.MetadataRequest {
	return &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}, AllowAutoTopicCreation: autoCreate}
}

func topicsScript(s *script) {
	other := s.name + "-other"
	s.see("metadata of a missing topic", metadata(s.name, false), "Partitions")
	s.see("metadata of an unknown ID", &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{TopicID: [16]byte{9, 9}}}})
	s.see("auto-create a bad name", metadata("a b", true))
	s.create()
	s.see("metadata", metadata(s.name, false), "Brokers", "Partitions", "Replicas", "ISR", "IsInternal")
	s.see("create again", createTopic(s.name, 1, 1))
	for _, name := range []string{"", ".", "..", "a b", "a/1", "é", strings.Repeat("n", 250)} {
		s.see("create "+name[:min(len(name), 9)], createTopic(name, 1, 1))
	}
	s.see("no partitions", createTopic(other, 0, 1))
	s.see("negative partitions", createTopic(other, -2, 1))
	s.see("no replicas", createTopic(other, 1, 0))
	s.see("more replicas than brokers", createTopic(other, 1, 3))
	dry := createTopic(other, -1, -1)
	dry.ValidateOnly = true
	s.see("validate only", dry, "NumPartitions", "ReplicationFactor")
	s.see("metadata after validating", metadata(other, false))
	s.until("Partitions=1", "auto-create", metadata(other, true), "Partitions")

	grow := func(topic string, count int32) kmsg.Request {
		return &kmsg.CreatePartitionsRequest{TimeoutMillis: 10_000, Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: topic, Count: count}}}
	}
	s.see("grow", grow(s.name, 3))
	s.until("Partitions=3", "metadata after growing", metadata(s.name, false), "Partitions")
	s.see("grow to the same size", grow(s.name, 3))
	s.see("shrink", grow(s.name, 2))
	s.see("grow a missing topic", grow("missing", 2))

	s.see("produce", produce(s.name, 0, s.batch(2).bytes()), "BaseOffset")
	id := func() [16]byte { return s.send(metadata(s.name, false)).(*kmsg.MetadataResponse).Topics[0].TopicID }
	before := id()
	remove := &kmsg.DeleteTopicsRequest{TimeoutMillis: 10_000, TopicNames: []string{s.name}}
	s.see("delete", remove)
	s.until("UNKNOWN_TOPIC", "metadata after deleting", metadata(s.name, false))
	s.see("delete again", remove)
	s.create()
	s.note("the ID is new", id() != before)
}

func configsScript(s *script) {
	describe := func(topic, name string) kmsg.Request {
		return &kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{
			{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: []string{name}}}}
	}
	alter := func(topic string, op kmsg.IncrementalAlterConfigOp, config string) *kmsg.IncrementalAlterConfigsRequest {
		name, value, _ := strings.Cut(config, "=")
		return &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
			ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic,
			Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: name, Op: op, Value: &value}}}}}
	}
	const set, remove = kmsg.IncrementalAlterConfigOpSet, kmsg.IncrementalAlterConfigOpDelete
	s.create("retention.ms=3600000")
	for _, name := range []string{"retention.ms", "retention.bytes", "cleanup.policy", "no.such.config"} {
		s.see("describe "+name, describe(s.name, name), "Configs", "Value", "Source")
	}
	s.see("describe a missing topic", describe("missing", "retention.ms"))
	s.see("alter a missing topic", alter("missing", set, "retention.ms=1"))
	for _, config := range []string{"no.such.config=1", "retention.ms=soon", "retention.ms=-2", "cleanup.policy=shred"} {
		s.see("create with "+config, createTopic(s.name+"-other", 1, 1, config))
		s.see("set "+config, alter(s.name, set, config))
	}
	s.see("append to a number", alter(s.name, kmsg.IncrementalAlterConfigOpAppend, "retention.ms=1"))
	dry := alter(s.name, set, "retention.ms=7200000")
	dry.ValidateOnly = true
	s.see("validate only", dry)
	for _, config := range []string{"retention.bytes=5000000", "cleanup.policy=compact"} {
		name, value, _ := strings.Cut(config, "=")
		s.see("set "+config, alter(s.name, set, config))
		s.until(value, "describe "+name, describe(s.name, name), "Value", "Source")
		// Kafka keeps an idle retention on a topic that only compacts, and Sluice drops it.
		if name != "cleanup.policy" {
			s.see("what validating left", describe(s.name, "retention.ms"), "Value")
		}
	}
	s.see("delete retention.bytes", alter(s.name, remove, "retention.bytes"))
	s.until("Value=-1", "describe what was deleted", describe(s.name, "retention.bytes"), "Value", "Source")
	s.see("no key in a compacted topic", produce(s.name, 0, s.batch(1).bytes()))
}
