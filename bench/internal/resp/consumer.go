package resp

import (
	"strconv"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/bench/internal/load"
	"github.com/sluice/sluice/bench/internal/meter"
)

// Consumer reads in Group. It sends the XACK for one page together with the
// XREADGROUP for the next.
type Consumer struct {
	conn     Conn
	read     []byte
	ackStart []byte // XACK's arguments before the IDs
	requests []byte
	held     page
	acked    int
	order    *KeyOrder // nil unless messages have keys
}

// Consumers are all the consumers of a run.
type Consumers []*Consumer

// Consumers connects n consumers that pass these options, such as COUNT, to XREADGROUP.
func (s *Session) Consumers(n int, options ...string) (Consumers, error) {
	consumers := make(Consumers, n)
	for i := range consumers {
		conn, err := s.Dial()
		if err != nil {
			return nil, err
		}
		read := append([]string{"XREADGROUP", "GROUP", Group, "consumer-" + strconv.Itoa(i)}, options...)
		consumers[i] = &Consumer{
			conn:     conn,
			read:     AppendCommand(nil, append(read, "STREAMS", s.Key(0), ">")...),
			ackStart: appendBulk(appendBulk(appendBulk(nil, "XACK"), s.Key(0)), Group),
		}
	}
	return consumers, nil
}

// Following are the producers' workers, and workers that consume their stamped
// messages to the last, so that no producer is left waiting for room. Latency
// runs from a message's publication to the reply to its XACK.
func (cs Consumers) Following(producers load.Producers) []meter.Worker {
	var ended atomic.Bool
	return append(
		producers.WorkersThen(func() error { ended.Store(true); return nil }),
		cs.workers(func(c *Consumer, t *meter.Tally) error { return c.follow(t, &ended) })...)
}

// Draining are workers that consume until no message is left. Latency runs from
// the request for a page to the reply to its XACK.
func (cs Consumers) Draining() []meter.Worker { return cs.workers((*Consumer).drain) }

// Acked is the number of confirmed acknowledgements, warm-up included.
func (cs Consumers) Acked() (total int) {
	for _, c := range cs {
		total += c.acked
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
	c.acked += n
	return c.conn.Expect(':', n)
}
