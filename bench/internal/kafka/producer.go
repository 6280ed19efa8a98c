package kafka

import (
	"bytes"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/bench/internal/load"
	"github.com/sluice/sluice/bench/internal/wire"
)

// Producers connects producers that send one batch in each request, with acks=all.
func (s *Session) Producers(shape load.Shape) (load.Producers, error) {
	return load.NewProducers(shape, func() (load.Link, error) {
		if s.leaders != nil {
			return s.router(shape)
		}
		return s.producer(s.addr, shape)
	})
}

func (s *Session) producer(addr string, shape load.Shape) (*producer, error) {
	c, err := wire.Dial(s.ctx, addr, wire.LoadBuffer)
	return &producer{conn: &conn{Conn: c}, topic: s.topic.Name, shape: shape, reply: kmsg.ProduceResponse{Version: produceVersion}}, err
}

// producer is a load.Link.
type producer struct {
	conn  *conn
	topic string
	shape load.Shape
	reply kmsg.ProduceResponse
	// All of a producer's requests have the same layout.
	requestSize, batchAt, batchSize int
}

func (p *producer) AppendPublish(dst []byte, partition int, bodies []byte) []byte {
	const acksAll = -1
	batch := encodeBatch(bodies, p.shape)
	request := kmsg.ProduceRequest{Version: produceVersion, Acks: acksAll, TimeoutMillis: timeoutMillis, Topics: []kmsg.ProduceRequestTopic{{
		Topic:      p.topic,
		Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: int32(partition), Records: batch}},
	}}}
	// With the partition as its correlation ID, a reply can be checked on its own.
	encoded := appendRequest(nil, &request, int32(partition))
	p.requestSize, p.batchAt, p.batchSize = len(encoded), bytes.Index(encoded, batch), len(batch)
	return append(dst, encoded...)
}

func (p *producer) Send(requests []byte) error {
	if p.shape.Stamped { // the stamp lies under the batch's checksum
		for request := range slices.Chunk(requests, p.requestSize) {
			seal(request[p.batchAt:][:p.batchSize])
		}
	}
	return p.conn.Send(requests)
}

func (p *producer) Acks(limit int) (n int, err error) {
	for ; n == 0 || n < limit && p.conn.hasReply(); n++ {
		partition, err := p.conn.receive(&p.reply)
		if err != nil {
			return 0, err
		}
		topics := p.reply.Topics
		if len(topics) != 1 || len(topics[0].Partitions) != 1 || topics[0].Partitions[0].Partition != partition {
			return 0, errWrongSubject
		}
		if err := checkCode(&p.reply, topics[0].Partitions[0].ErrorCode); err != nil {
			return 0, err
		}
	}
	return n, nil
}
