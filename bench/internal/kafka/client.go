package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/bench/internal/load"
	"github.com/sluice/sluice/bench/internal/meter"
)

// ClientWork is producers and one consumer of the whole topic, each a franz-go client with its defaults.
type ClientWork struct {
	session   *Session
	producers load.Producers
	consumer  *kgo.Client
	ended     atomic.Bool
	positions []int // the consumer's, by partition
}

// WorkThroughClient connects producers of a stamped shape. The library picks the partitions.
func (s *Session) WorkThroughClient(shape load.Shape) (w *ClientWork, err error) {
	w = &ClientWork{session: s, positions: make([]int, s.topic.Partitions)}
	if w.consumer, err = s.client(kgo.ConsumeTopics(s.topic.Name)); err != nil {
		return nil, err
	}
	shape.Streams = 1
	w.producers, err = load.NewProducers(shape, func() (load.Link, error) {
		client, err := s.client(kgo.DefaultProduceTopic(s.topic.Name), kgo.RecordDeliveryTimeout(time.Minute))
		return load.Calling(func(bodies []byte) error {
			records := make([]*kgo.Record, 0, shape.Depth)
			for body := range slices.Chunk(bodies, shape.BodySize) {
				records = append(records, kgo.SliceRecord(body))
			}
			return client.ProduceSync(s.ctx, records...).FirstErr()
		}), err
	})
	return w, err
}

func (s *Session) client(options ...kgo.Opt) (*kgo.Client, error) {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(s.addr))...)
	if err == nil {
		context.AfterFunc(s.ctx, client.Close)
	}
	return client, err
}

// Workers produce until the run stops, and consume all that was produced.
func (w *ClientWork) Workers() []meter.Worker {
	return append(w.producers.WorkersThen(func() error { w.ended.Store(true); return nil }), w.consume)
}

func (w *ClientWork) consume(t *meter.Tally) error {
	for got, heard := 0, t.Now(); !w.ended.Load() || got < w.producers.Acked()[0]; {
		n, err := w.poll(t)
		if err != nil {
			return err
		}
		if got += n; n > 0 {
			heard = t.Now()
		} else if t.Now()-heard > time.Minute {
			return fmt.Errorf("after %d records, none arrived for a minute", got)
		}
	}
	return nil
}

func (w *ClientWork) poll(t *meter.Tally) (n int, err error) {
	ctx, cancel := context.WithTimeout(w.session.ctx, maxWaitMillis*time.Millisecond)
	defer cancel()
	fetches := w.consumer.PollFetches(ctx)
	if err := fetches.Err(); err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return 0, err
	}
	now := t.Now()
	for r := range fetches.RecordsAll() {
		if err := load.CheckBody(r.Value); err != nil {
			return 0, err
		}
		if want := w.positions[r.Partition]; r.Offset != int64(want) {
			return 0, fmt.Errorf("partition %d gave offset %d in place of %d", r.Partition, r.Offset, want)
		}
		w.positions[r.Partition]++
		t.Record(1, now-load.SentAt(r.Value))
		n++
	}
	return n, nil
}

// Check fails unless the consumer got as many records as were acknowledged, and the topic has no more.
func (w *ClientWork) Check() error {
	got := 0
	for _, n := range w.positions {
		got += n
	}
	if acked := w.producers.Acked()[0]; got != acked {
		return fmt.Errorf("%d records were acknowledged and %d consumed", acked, got)
	}
	return w.session.CheckLengths(w.positions)
}
