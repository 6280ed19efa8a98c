package kafka

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/kafka/membership"
)

func offsetCommit(c *conn, r *kmsg.OffsetCommitRequest) (kmsg.Response, error) {
	response := new(kmsg.OffsetCommitResponse)
	var parts []committing
	for _, topic := range r.Topics {
		answers := make([]kmsg.OffsetCommitResponseTopicPartition, len(topic.Partitions))
		for i, p := range topic.Partitions {
			answers[i].Partition = p.Partition
			parts = append(parts, committing{partitionKey(topic.Topic, p.Partition), p.Offset, p.Metadata, &answers[i].ErrorCode})
		}
		response.Topics = append(response.Topics, kmsg.OffsetCommitResponseTopic{Topic: topic.Topic, Partitions: answers})
	}
	who := membership.Identity{Group: r.Group, Member: r.MemberID, Instance: r.InstanceID, Generation: r.Generation}
	return response, c.commit(&who, nil, parts, (*engine.Tx).CommitOffset)
}
