package resp

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/sluice/sluice/bench/internal/load"
	"github.com/sluice/sluice/bench/internal/meter"
)

// List is producers that LPUSH to the session's first key, and consumers that BRPOP from it.
type List struct {
	session   *Session
	key       string
	depth     int
	producers load.Producers
	consumers []*receiver
}

// List connects producers of a stamped shape, and as many consumers with the same depth.
func (s *Session) List(shape load.Shape) (*List, error) {
	l := &List{session: s, key: s.Key(0), depth: shape.Depth}
	for range shape.Conns {
		r, err := s.receiver(func(_ int, body []byte) error { return load.CheckBody(body) }, l.key)
		if err != nil {
			return nil, err
		}
		l.consumers = append(l.consumers, r)
	}
	var err error
	l.producers, err = s.producers(shape, func(c Conn) load.Link { return pusher{c, l.key} })
	return l, err
}

// Workers push until the run stops, and pop until no message is left.
func (l *List) Workers() []meter.Worker {
	workers := l.producers.WorkersThen(func() error {
		_, err := l.session.Do(append([]string{"LPUSH", l.key}, slices.Repeat([]string{endMarker}, l.markers())...)...)
		return err
	})
	for _, r := range l.consumers {
		workers = append(workers, func(t *meter.Tally) error { return l.pop(t, r) })
	}
	return workers
}

// markers are enough to answer every BRPOP that can be waiting.
func (l *List) markers() int { return len(l.consumers) * l.depth }

func (l *List) pop(t *meter.Tally, r *receiver) error {
	requests := bytes.Repeat(AppendCommand(nil, "BRPOP", l.key, "0"), l.depth)
	for r.markers == 0 {
		if err := r.conn.Send(requests); err != nil {
			return err
		}
		for waiting := l.depth; waiting > 0; {
			n, err := r.receive(t, waiting)
			if err != nil {
				return err
			}
			waiting -= n
		}
	}
	return nil
}

// Check fails unless as many messages were popped as pushed, and only markers are left.
func (l *List) Check() error {
	popped, left := 0, l.markers()
	for _, r := range l.consumers {
		popped, left = popped+r.messages, left-r.markers
	}
	if pushed := l.producers.Acked()[0]; popped != pushed {
		return fmt.Errorf("%d messages were pushed and %d popped", pushed, popped)
	}
	if err := l.session.Send(AppendCommand(nil, "LLEN", l.key)); err != nil {
		return err
	}
	return l.session.expectLength("LLEN", l.key, left)
}

// pusher is a load.Link that publishes with LPUSH.
type pusher struct {
	Conn
	key string
}

func (p pusher) AppendPublish(dst []byte, _ int, body []byte) []byte {
	return AppendCommand(dst, "LPUSH", p.key, string(body))
}

func (p pusher) Acks(limit int) (int, error) {
	return p.eachArrived(limit, func() error {
		_, err := p.Header(':')
		return err
	})
}
