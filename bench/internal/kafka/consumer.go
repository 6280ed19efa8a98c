package kafka

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/bench/internal/load"
	"github.com/sluice/sluice/bench/internal/meter"
	"github.com/sluice/sluice/bench/internal/wire"
)

const (
	// partitionMaxBytes is the Java client's default.
	partitionMaxBytes = 1 << 20
	// maxWaitMillis wakes a consumer that is waiting when the producers stop.
	maxWaitMillis = 200
)

// Consumers share a topic's partitions without a group, and read each from its start.
type Consumers struct {
	all []*consumer
	// ends holds each partition's length, once nothing more will be produced.
	ends atomic.Pointer[[]int]
}

type consumer struct {
	conn    *conn
	shape   load.Shape
	request kmsg.FetchRequest
	reply   kmsg.FetchResponse
	// positions are the request's partitions, whose offsets advance in place.
	positions []kmsg.FetchRequestTopicPartition
}

// Consumers connects n consumers for what producers of the given shape send.
func (s *Session) Consumers(n int, shape load.Shape) (*Consumers, error) {
	consumers := new(Consumers)
	for first := range n {
		c := &consumer{shape: shape, request: kmsg.NewFetchRequest()}
		for partition := first; partition < s.topic.Partitions; partition += n {
			p := kmsg.NewFetchRequestTopicPartition()
			p.Partition, p.PartitionMaxBytes = int32(partition), partitionMaxBytes
			c.positions = append(c.positions, p)
		}
		maxBytes := len(c.positions) * partitionMaxBytes
		c.request.Version, c.request.MaxWaitMillis = fetchVersion, maxWaitMillis
		c.request.MinBytes, c.request.MaxBytes = 1, int32(maxBytes)
		c.request.Topics = []kmsg.FetchRequestTopic{{Topic: s.topic.Name, Partitions: c.positions}}
		var err error
		if c.conn, err = s.dial(maxBytes + wire.LoadBuffer); err != nil {
			return nil, err
		}
		consumers.all = append(consumers.all, c)
	}
	return consumers, nil
}

// Following returns the producers' workers, and consumers that read all that they send.
func (cs *Consumers) Following(producers load.Producers) []meter.Worker {
	return append(cs.workers(), producers.WorkersThen(func() error {
		cs.ends.Store(new(producers.Acked()))
		return nil
	})...)
}

// Draining returns workers that read partitions of these lengths once.
func (cs *Consumers) Draining(lengths []int) []meter.Worker {
	cs.ends.Store(&lengths)
	return cs.workers()
}

func (cs *Consumers) workers() (workers []meter.Worker) {
	for _, c := range cs.all {
		workers = append(workers, func(t *meter.Tally) error { return c.read(t, &cs.ends) })
	}
	return workers
}

func (c *consumer) read(t *meter.Tally, finalEnds *atomic.Pointer[[]int]) error {
	for {
		// Loaded before the fetch, so that an empty reply then proves a loss.
		ends := finalEnds.Load()
		if ends != nil && c.compare(*ends) == nil {
			return nil
		}
		n, err := c.fetch(t)
		if err != nil {
			return err
		}
		if n == 0 && ends != nil {
			return c.compare(*ends)
		}
	}
}

func (c *consumer) compare(ends []int) error {
	for _, p := range c.positions {
		if want := ends[p.Partition]; p.FetchOffset != int64(want) {
			return fmt.Errorf("partition %d gave %d records of %d", p.Partition, p.FetchOffset, want)
		}
	}
	return nil
}

func (c *consumer) fetch(t *meter.Tally) (total int, err error) {
	asked := t.Now()
	if err := c.conn.call(&c.request, &c.reply); err != nil {
		return 0, err
	}
	arrived := t.Now()
	if err := checkCode(&c.reply, c.reply.ErrorCode); err != nil {
		return 0, err
	}
	count := func(n int, sentAt time.Duration) {
		if !c.shape.Stamped {
			sentAt = asked
		}
		t.Record(n, arrived-sentAt)
		total += n
	}
	for _, topic := range c.reply.Topics {
		for i := range topic.Partitions {
			if err := c.advance(&topic.Partitions[i], count); err != nil {
				return 0, err
			}
		}
	}
	return total, nil
}

// advance checks and counts one partition's batches, and moves past them.
func (c *consumer) advance(got *kmsg.FetchResponseTopicPartition, count func(n int, sentAt time.Duration)) error {
	if err := checkCode(&c.reply, got.ErrorCode); err != nil {
		return err
	}
	i := slices.IndexFunc(c.positions, func(p kmsg.FetchRequestTopicPartition) bool { return p.Partition == got.Partition })
	if i < 0 {
		return errWrongSubject
	}
	offset := &c.positions[i].FetchOffset
	for batch, rest := cutBatch(got.RecordBatches); batch != nil; batch, rest = cutBatch(rest) {
		n, sentAt, err := checkBatch(batch, *offset, c.shape.BodySize)
		if err != nil {
			return fmt.Errorf("partition %d at offset %d: %w", got.Partition, *offset, err)
		}
		count(n, sentAt)
		*offset += int64(n)
	}
	return nil
}
