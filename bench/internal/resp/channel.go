package resp

import (
	"fmt"
	"math"
	"sync/atomic"

	"github.com/sluice/sluice/bench/internal/load"
	"github.com/sluice/sluice/bench/internal/meter"
)

// Channel is one publisher and its subscribers.
type Channel struct {
	session     *Session
	name        string
	depth, lead int
	publisher   load.Producers
	subscribers []*subscriber
	progressed  chan struct{}
}

type subscriber struct {
	*receiver
	reached atomic.Int64 // its messages, for the publisher to read
}

// Channel connects the subscribers, and a publisher with depth messages in
// flight. A server drops a subscriber that falls far behind, so the publisher
// stays at most lead messages ahead of the slowest. lead must be at least depth.
func (s *Session) Channel(subscribers, depth, lead int) (*Channel, error) {
	ch := &Channel{session: s, name: s.Key(0), depth: depth, lead: lead, progressed: make(chan struct{}, 1)}
	shape := load.Shape{Conns: 1, Depth: depth, BodySize: load.BodySize, Streams: 1, Stamped: true}
	var err error
	if ch.publisher, err = s.producers(shape, func(c Conn) load.Link { return &publisher{Conn: c, channel: ch} }); err != nil {
		return nil, err
	}
	for range subscribers {
		r, err := s.receiver(ch.publisher[0].CheckNth, "message", ch.name)
		if err == nil {
			_, err = r.conn.Do("SUBSCRIBE", ch.name)
		}
		if err != nil {
			return nil, err
		}
		ch.subscribers = append(ch.subscribers, &subscriber{receiver: r})
	}
	return ch, nil
}

// Workers publish until the run stops, and receive until no message is left.
func (ch *Channel) Workers() []meter.Worker {
	workers := ch.publisher.WorkersThen(func() error {
		_, err := ch.session.Do("PUBLISH", ch.name, endMarker)
		return err
	})
	for _, s := range ch.subscribers {
		workers = append(workers, func(t *meter.Tally) error { return ch.listen(t, s) })
	}
	return workers
}

func (ch *Channel) listen(t *meter.Tally, s *subscriber) error {
	// The publisher must not wait for a subscriber that has failed.
	defer ch.advance(s, math.MaxInt)
	for s.markers == 0 {
		if _, err := s.receive(t, ch.lead); err != nil {
			return err
		}
		ch.advance(s, s.messages)
	}
	return nil
}

func (ch *Channel) advance(s *subscriber, messages int) {
	s.reached.Store(int64(messages))
	select {
	case ch.progressed <- struct{}{}:
	default:
	}
}

// await waits until every subscriber has so many messages.
func (ch *Channel) await(messages int) {
	for _, s := range ch.subscribers {
		for s.reached.Load() < int64(messages) {
			<-ch.progressed
		}
	}
}

// Check fails unless every subscriber received every message.
func (ch *Channel) Check() error {
	published := ch.publisher.Acked()[0]
	for i, s := range ch.subscribers {
		if s.messages != published {
			return fmt.Errorf("subscriber %d received %d messages of %d", i, s.messages, published)
		}
	}
	return nil
}

// publisher is a load.Link that publishes with PUBLISH.
type publisher struct {
	Conn
	channel *Channel
	acked   int
}

func (p *publisher) AppendPublish(dst []byte, _ int, body []byte) []byte {
	return AppendCommand(dst, "PUBLISH", p.channel.name, string(body))
}

// Acks also waits until the next batch may go. Waiting in Send would count as
// latency, since a batch is stamped by then.
func (p *publisher) Acks(limit int) (int, error) {
	ch := p.channel
	n, err := p.eachArrived(limit, func() error { return p.Expect(':', len(ch.subscribers)) })
	if p.acked += n; err == nil && n == limit {
		ch.await(p.acked + ch.depth - ch.lead)
	}
	return n, err
}
