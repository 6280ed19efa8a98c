package resp

import (
	"strconv"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/bench/internal/load"
	"github.com/sluice/sluice/bench/internal/meter"
)

// Consumer reads in a group. It sends the XACK for one page together with the
// XREADGROUP for the next.
type Consumer struct {
	conn     Conn
	read     []byte
	ackStart []byte // XACK's arguments before the IDs
	requests []byte
	held     page
	acked    atomic.Int64
	order    *KeyOrder // nil unless messages have keys
}

// Consumers are all the consumers of a run.
type Consumers []*Consumer

// Consumers connects n consumers that pass these options, such as COUNT, to XREADGROUP.
func (s *Session) Consumers(n int, options ...string) (Consumers, error) {
	consumers := make(Consumers, n)
	for i := range consumers {
		var err error
		if consumers[i], err = s.consumer(Group, "consumer-"+strconv.Itoa(i), options); err != nil {
			return nil, err
		}
	}
	return consumers, nil
}

func (s *Session) consumer(group, name string, options []string) (*Consumer, error) {
	conn, err := s.Dial()
	read := append([]string{"XREADGROUP", "GROUP", group, name}, options...)
	return &Consumer{
		conn:     conn,
		read:     AppendCommand(nil, append(read, "STREAMS", s.Key(0), ">")...),
		ackStart: appendBulk(appendBulk(appendBulk(nil, "XACK"), s.Key(0)), group),
	}, err
}

// Following are the producers' workers, and workers that consume their stamped
// messages to the last, so that no producer is left waiting for room. Latency
// runs from a message's publication to the reply to its XACK.
func (cs Consumers) Following(producers load.Producers) []meter.Worker {
	workers, end := cs.followers()
	return append(producers.WorkersThen(func() error { end(); return nil }), workers...)
}

// followers consume until end has been called and no message is left.
func (cs Consumers) followers() (workers []meter.Worker, end func()) {
	var ended atomic.Bool
	return cs.workers(func(c *Consumer, t *meter.Tally) error { return c.follow(t, &ended) }), func() { ended.Store(true) }
}

// Draining are workers that consume until no message is left. Latency runs from
// the request for a page to the reply to its XACK.
func (cs Consumers) Draining() []meter.Worker { return cs.workers((*Consumer).drain) }

// Acked is the number of confirmed acknowledgements, warm-up included.
func (cs Consumers) Acked() (total int) {
	for _, c := range cs {
		total += int(c.acked.Load())
	}
	return total
}

func (cs Consumers) workers(work func(*Consumer, *meter.Tally) error) []meter.Worker {
	workers := make([]meter.Worker, len(cs))
	for i, c := range cs {
		workers[i] = func(t *meter.Tally) error { return work(c, t) }
	}
	return workers
}

func (c *Consumer) follow(t *meter.Tally, ended *atomic.Bool) error {
	for {
		// Only a read that starts after the last publish can show that nothing is left.
		last := ended.Load()
		if err := c.ackAndSend(c.read); err != nil {
			return err
		}
		recordSince(t, c.held.sentAt)
		if err := c.receive(); err != nil || last && c.held.len() == 0 {
			return err
		}
	}
}

func (c *Consumer) receive() error {
	err := c.held.readGroupReply(c.conn)
	c.order.take(c.held.keyed)
	return err
}

// recordSince records each run of equal times at once: a producer stamps a whole batch alike.
func recordSince(t *meter.Tally, sentAt []time.Duration) {
	now, first := t.Now(), 0
	for i := range sentAt {
		if i+1 == len(sentAt) || sentAt[i+1] != sentAt[first] {
			t.Record(i+1-first, now-sentAt[first])
			first = i + 1
		}
	}
}

func (c *Consumer) drain(t *meter.Tally) error {
	var heldSince time.Duration
	for !t.Stopped() {
		asked := t.Now()
		if err := c.ackAndSend(c.read); err != nil {
			return err
		}
		t.Record(c.held.len(), t.Now()-heldSince)
		heldSince = asked
		if err := c.receive(); err != nil || c.held.len() == 0 {
			return err
		}
	}
	return nil
}

// ackAndSend acknowledges the held page, sends next in the same write, and
// waits until every acknowledgement is confirmed.
func (c *Consumer) ackAndSend(next []byte) error {
	n := c.held.len()
	if n == 0 {
		return c.conn.Send(next)
	}
	c.order.release(c.held.keyed)
	c.requests = append(appendHeader(c.requests[:0], '*', 3+n), c.ackStart...)
	c.requests = append(append(c.requests, c.held.ids...), next...)
	if err := c.conn.Send(c.requests); err != nil {
		return err
	}
	c.acked.Add(int64(n))
	return c.conn.Expect(':', n)
}
