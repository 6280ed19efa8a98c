package resp

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/sluice/sluice/bench/internal/load"
	"github.com/sluice/sluice/bench/internal/meter"
)

// Delayers connects producers that SLUICE.ADD to the first stream, with delays
// of whole milliseconds drawn evenly from shortest to longest. The stamp of a
// body is when it is due.
func (s *Session) Delayers(shape load.Shape, shortest, longest time.Duration) (load.Producers, error) {
	var seed uint64
	return s.producers(shape, func(c Conn) load.Link {
		seed++
		random := rand.New(rand.NewPCG(seed, 0))
		return &delayer{
			Conn:     c,
			start:    appendBulk(appendBulk(appendBulk(appendHeader(nil, '*', 7), "SLUICE.ADD"), s.Key(0)), "DELAY"),
			bodySize: shape.BodySize,
			drawMS:   func() int64 { return shortest.Milliseconds() + random.Int64N((longest-shortest).Milliseconds()+1) },
		}
	})
}

// CheckDelayed fails unless so many messages of the first stream wait to be due.
func (s *Session) CheckDelayed(want int) error {
	info, err := s.Do("SLUICE.STREAM", "GET", s.Key(0))
	if err == nil && !hasCount(info, "delayed", want) {
		return fmt.Errorf("%d messages should be delayed, but SLUICE.STREAM GET says %q", want, info)
	}
	return err
}

// delayer is a load.Link that encodes as it sends. A ring of whole requests
// would repeat a few thousand delays, which is easier on the server.
type delayer struct {
	Conn
	start    []byte // the command up to the delay
	bodySize int
	drawMS   func() int64
	requests []byte
}

func (d *delayer) AppendPublish(dst []byte, _ int, body []byte) []byte { return append(dst, body...) }

func (d *delayer) Send(bodies []byte) error {
	d.requests = d.requests[:0]
	var text [24]byte
	for body := range slices.Chunk(bodies, d.bodySize) {
		ms := d.drawMS()
		load.Postpone(body, time.Duration(ms)*time.Millisecond)
		d.requests = appendBulk(append(d.requests, d.start...), append(strconv.AppendInt(text[:0], ms, 10), "ms"...))
		d.requests = appendBulk(append(d.requests, "$6\r\nFIELDS\r\n$4\r\nbody\r\n"...), body)
	}
	return d.Conn.Send(d.requests)
}

func (d *delayer) Acks(limit int) (int, error) {
	return d.eachArrived(limit, func() error { return d.literal([]byte("+DELAYED\r\n")) })
}

// Awaiting is a worker that consumes total messages from stamped Delayers, and
// records how late each arrives. It fails if one is early, or if some are still
// missing when the run has lasted for patience.
func (c *Consumer) Awaiting(total int, patience time.Duration) meter.Worker {
	return func(t *meter.Tally) error {
		for got := 0; got < total && !t.Stopped(); got += c.held.len() {
			if t.Now() > patience {
				return fmt.Errorf("only %d delayed messages of %d arrived in %v", got, total, patience)
			}
			if err := c.ackAndSend(c.read); err != nil {
				return err
			}
			if err := c.receive(); err != nil {
				return err
			}
			arrived := t.Now()
			for _, due := range c.held.sentAt {
				if arrived < due {
					return fmt.Errorf("a delayed message arrived %v early", due-arrived)
				}
				t.Record(1, arrived-due)
			}
		}
		return c.ackAndSend(nil)
	}
}
