package resp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/sluice/sluice/bench/internal/load"
	"github.com/sluice/sluice/bench/internal/meter"
)

// ClientWork is the work case through go-redis, with pipelines from one pool.
type ClientWork struct {
	session   *Session
	client    *redis.Client
	key       string
	shape     load.Shape
	producers load.Producers
	ended     atomic.Bool
	acked     atomic.Int64
}

// WorkThroughClient creates Group, for producers of a stamped shape and as many consumers.
func (s *Session) WorkThroughClient(shape load.Shape) (w *ClientWork, err error) {
	// A retry would hide a failure, and could add a message twice.
	client := redis.NewClient(&redis.Options{Addr: s.addr, MaxRetries: -1, ReadTimeout: time.Minute, PoolSize: 2 * shape.Conns})
	context.AfterFunc(s.ctx, func() { _ = client.Close() })
	w = &ClientWork{session: s, client: client, key: s.Key(0), shape: shape}
	w.producers, err = load.NewProducers(shape, func() (load.Link, error) { return load.Calling(w.add), nil })
	return w, errors.Join(err, s.CreateGroup())
}

func (w *ClientWork) add(bodies []byte) error {
	pipe := w.client.Pipeline()
	for body := range slices.Chunk(bodies, w.shape.BodySize) {
		pipe.XAdd(w.session.ctx, &redis.XAddArgs{Stream: w.key, Values: []string{"body", string(body)}})
	}
	_, err := pipe.Exec(w.session.ctx)
	return err
}

// Workers add until the run stops, and consume until no message is left.
func (w *ClientWork) Workers() []meter.Worker {
	workers := w.producers.WorkersThen(func() error { w.ended.Store(true); return nil })
	for i := range w.shape.Conns {
		workers = append(workers, func(t *meter.Tally) error { return w.consume(t, "consumer-"+strconv.Itoa(i)) })
	}
	return workers
}

// consume reads and then acknowledges, each in a round trip of its own, as applications do.
func (w *ClientWork) consume(t *meter.Tally, name string) error {
	read := &redis.XReadGroupArgs{Group: Group, Consumer: name, Streams: []string{w.key, ">"}, Count: int64(w.shape.Depth), Block: 200 * time.Millisecond}
	for {
		last := w.ended.Load()
		streams, err := w.client.XReadGroup(w.session.ctx, read).Result()
		switch {
		case err == nil:
			err = w.acknowledge(t, streams[0].Messages)
		case errors.Is(err, redis.Nil) && last:
			return nil
		case errors.Is(err, redis.Nil):
			continue
		}
		if err != nil {
			return err
		}
	}
}

func (w *ClientWork) acknowledge(t *meter.Tally, messages []redis.XMessage) error {
	var held page
	ids := make([]string, len(messages))
	for i, m := range messages {
		body, _ := m.Values["body"].(string) // addBody refuses an empty one
		if err := held.addBody([]byte(body)); err != nil {
			return err
		}
		ids[i] = m.ID
	}
	n, err := w.client.XAck(w.session.ctx, w.key, Group, ids...).Result()
	if err == nil && int(n) != len(ids) {
		return fmt.Errorf("XACK confirmed %d messages of %d", n, len(ids))
	}
	w.acked.Add(n)
	recordSince(t, held.sentAt)
	return err
}

// Check fails unless each message that was added was acknowledged once.
func (w *ClientWork) Check() error {
	return w.session.CheckConsumed(Consumed{Added: w.producers.Acked()[0], Groups: 1, Acked: int(w.acked.Load())})
}
