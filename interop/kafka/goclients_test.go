package kafka

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/IBM/sarama"
	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"
)

// goClient makes a client from a producer that is given one codec, by number.
func goClient(
	produce func(ctx context.Context, addr string, codec int, records []*kgo.Record) error,
	consume func(ctx context.Context, addr, topic string, saw func(string)) error,
) client {
	return client{codecs: codecs, consume: consume,
		produce: func(ctx context.Context, addr, _ string, byCodec map[string][]*kgo.Record) (err error) {
			for codec, records := range byCodec {
				err = errors.Join(err, produce(ctx, addr, slices.Index(codecs, codec), records))
			}
			return err
		}}
}

func franzGo(*testing.T) client {
	return goClient(func(ctx context.Context, addr string, codec int, records []*kgo.Record) error {
		compression := []kgo.CompressionCodec{
			kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression(),
		}
		producer, err := kgo.NewClient(kgo.SeedBrokers(addr), kgo.ProducerBatchCompression(compression[codec]))
		if err != nil {
			return err
		}
		defer producer.Close()
		defer context.AfterFunc(ctx, producer.Close)() // a record in flight outlives its context
		return producer.ProduceSync(ctx, records...).FirstErr()
	}, func(ctx context.Context, addr, topic string, saw func(string)) error {
		consumer, err := kgo.NewClient(kgo.SeedBrokers(addr), kgo.ConsumeTopics(topic), kgo.ConsumerGroup(topic))
		if err != nil {
			return err
		}
		defer consumer.Close()
		for {
			fetches := consumer.PollFetches(ctx)
			if err := errors.Join(fetches.Err(), consumer.CommitUncommittedOffsets(ctx)); err != nil {
				return err
			}
			fetches.EachRecord(func(r *kgo.Record) { saw(line(r)) })
		}
	})
}

func saramaClient(*testing.T) client {
	return goClient(func(_ context.Context, addr string, codec int, records []*kgo.Record) error {
		config := sarama.NewConfig()
		config.Producer.Return.Successes = true // a SyncProducer demands it
		config.Producer.Compression = sarama.CompressionCodec(codec)
		producer, err := sarama.NewSyncProducer([]string{addr}, config)
		if err != nil {
			return err
		}
		var messages []*sarama.ProducerMessage
		for _, r := range records {
			m := &sarama.ProducerMessage{Topic: r.Topic, Key: sarama.ByteEncoder(r.Key), Timestamp: r.Timestamp}
			if r.Value != nil {
				m.Value = sarama.ByteEncoder(r.Value)
			}
			for _, h := range r.Headers {
				m.Headers = append(m.Headers, sarama.RecordHeader{Key: []byte(h.Key), Value: h.Value})
			}
			messages = append(messages, m)
		}
		return errors.Join(producer.SendMessages(messages), producer.Close())
	}, func(ctx context.Context, addr, topic string, saw func(string)) error {
		config := sarama.NewConfig()
		config.Consumer.Offsets.Initial = sarama.OffsetOldest
		group, err := sarama.NewConsumerGroup([]string{addr}, topic, config)
		if err != nil {
			return err
		}
		for err == nil && ctx.Err() == nil {
			err = group.Consume(ctx, []string{topic}, saramaHandler(saw))
		}
		return errors.Join(err, group.Close())
	})
}

type saramaHandler func(string)

func (saramaHandler) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (saramaHandler) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (saw saramaHandler) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for m := range claim.Messages() {
		r := &kgo.Record{Key: m.Key, Value: m.Value, Timestamp: m.Timestamp}
		for _, h := range m.Headers {
			r.Headers = append(r.Headers, kgo.RecordHeader{Key: string(h.Key), Value: h.Value})
		}
		session.MarkMessage(m, "")
		saw(line(r))
	}
	return nil
}

func kafkaGo(*testing.T) client {
	return goClient(func(ctx context.Context, addr string, codec int, records []*kgo.Record) error {
		writer := &kafkago.Writer{Addr: kafkago.TCP(addr), Compression: kafkago.Compression(codec)}
		var messages []kafkago.Message
		for _, r := range records {
			m := kafkago.Message{Topic: r.Topic, Key: r.Key, Value: r.Value, Time: r.Timestamp}
			for _, h := range r.Headers {
				m.Headers = append(m.Headers, kafkago.Header(h))
			}
			messages = append(messages, m)
		}
		return errors.Join(writer.WriteMessages(ctx, messages...), writer.Close())
	}, func(ctx context.Context, addr, topic string, saw func(string)) error {
		reader := kafkago.NewReader(kafkago.ReaderConfig{Brokers: []string{addr}, Topic: topic, GroupID: topic})
		for {
			m, err := reader.ReadMessage(ctx)
			if err != nil {
				return errors.Join(err, reader.Close())
			}
			r := &kgo.Record{Key: m.Key, Value: m.Value, Timestamp: m.Time}
			for _, h := range m.Headers {
				r.Headers = append(r.Headers, kgo.RecordHeader(h))
			}
			saw(line(r))
		}
	})
}
