package resp

import (
	"time"

	"github.com/sluice/sluice/bench/internal/load"
	"github.com/sluice/sluice/bench/internal/meter"
)

// endMarker follows the last message, to release a receiver that waits with no timeout.
const endMarker = "end"

// A receiver counts stamped bodies that each come as the last element of an array.
type receiver struct {
	conn   Conn
	prefix []byte // the array up to the body
	check  func(n int, body []byte) error

	sentAt            []time.Duration
	messages, markers int
}

// receiver connects one for arrays that start with these labels.
func (s *Session) receiver(check func(n int, body []byte) error, labels ...string) (*receiver, error) {
	prefix := appendHeader(nil, '*', len(labels)+1)
	for _, label := range labels {
		prefix = appendBulk(prefix, label)
	}
	conn, err := s.Dial()
	return &receiver{conn: conn, prefix: prefix, check: check}, err
}

// receive waits for arrays and consumes those that have arrived, at most limit.
func (r *receiver) receive(t *meter.Tally, limit int) (int, error) {
	r.sentAt = r.sentAt[:0]
	n, err := r.conn.eachArrived(limit, r.receiveOne)
	recordSince(t, r.sentAt)
	return n, err
}

func (r *receiver) receiveOne() error {
	body, err := r.conn.bulkAfter(r.prefix)
	if err != nil {
		return err
	}
	if string(body) == endMarker {
		r.markers++
		return nil
	}
	if err := r.check(r.messages, body); err != nil {
		return err
	}
	r.messages++
	r.sentAt = append(r.sentAt, load.SentAt(body))
	return nil
}
