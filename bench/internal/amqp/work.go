package amqp

import (
	"fmt"

	"github.com/sluice/sluice/bench/internal/load"
	"github.com/sluice/sluice/bench/internal/meter"
)

// endMarker follows the last message. A consumer stops at the first that it meets,
// and acknowledges none.
const endMarker = "end"

// A consumer takes messages from the session's first queue.
type consumer interface {
	// consume acknowledges messages until an endMarker, and returns how many.
	consume(*meter.Tally) (int, error)
	hangUp() error
}

// Work is producers and consumers of one queue.
type Work struct {
	session   *Session
	producers load.Producers
	consumers []consumer
	acked     []int // by consumer
	markers   int
	backlog   int // what a Drain finds in the queue
}

// Work connects producers of a stamped shape, and as many consumers, whose prefetch is its depth.
func (s *Session) Work(shape load.Shape) (*Work, error) {
	return s.work(shape, s.producer, s.consumer)
}

// Drain is Work with one consumer and no producers, on a queue that holds a backlog.
func (s *Session) Drain(backlog, prefetch int) (*Work, error) {
	c, err := s.consumer(prefetch)
	return &Work{session: s, consumers: []consumer{c}, acked: make([]int, 1), markers: 1, backlog: backlog}, err
}

func (s *Session) work(shape load.Shape, produce func() (load.Link, error), consume func(prefetch int) (consumer, error)) (*Work, error) {
	// With so many markers, one is left for a consumer even if the others fill their prefetch.
	w := &Work{session: s, acked: make([]int, shape.Conns), markers: shape.Conns * shape.Depth}
	for range shape.Conns {
		c, err := consume(shape.Depth)
		if err != nil {
			return nil, err
		}
		w.consumers = append(w.consumers, c)
	}
	var err error
	w.producers, err = load.NewProducers(shape, produce)
	return w, err
}

// Workers publish until the run stops, and consume until no message is left.
func (w *Work) Workers() []meter.Worker {
	workers := w.producers.WorkersThen(w.sendMarkers)
	if w.producers == nil {
		workers = append(workers, func(*meter.Tally) error { return w.sendMarkers() })
	}
	for i, c := range w.consumers {
		workers = append(workers, func(t *meter.Tally) (err error) {
			w.acked[i], err = c.consume(t)
			return err
		})
	}
	return workers
}

func (w *Work) sendMarkers() error {
	link, err := w.session.producer()
	if err != nil {
		return err
	}
	var requests []byte
	for range w.markers {
		requests = link.AppendPublish(requests, 0, []byte(endMarker))
	}
	err = link.Send(requests)
	for waiting := w.markers; waiting > 0 && err == nil; {
		var n int
		n, err = link.Acks(waiting)
		waiting -= n
	}
	return err
}

// Check fails unless as many messages were acknowledged as confirmed, and the
// server has taken every acknowledgement: once the consumers have gone, only the
// markers may be back in the queue.
func (w *Work) Check() error {
	acked := 0
	for i, c := range w.consumers {
		if err := c.hangUp(); err != nil {
			return err
		}
		acked += w.acked[i]
	}
	confirmed := w.backlog
	if w.producers != nil {
		confirmed = w.producers.Acked()[0]
	}
	if acked != confirmed {
		return fmt.Errorf("%d messages were confirmed and %d consumed", confirmed, acked)
	}
	return w.session.CheckLengths([]int{w.markers})
}
