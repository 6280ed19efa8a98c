// Package load holds the closed and open loops that all protocols share. A producer
// encodes its requests before the run; while measured it only writes a batch and
// counts the acknowledgements.
package load

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/bench/internal/meter"
)

// Shape describes the producers of a case.
type Shape struct {
	Conns    int
	Depth    int // requests sent at once on a connection
	Batch    int // messages in a request, for a protocol that has batches; 0 means 1
	BodySize int
	Streams  int
	Keys     int // how many keys the messages draw from; with 0 they have none
	// Stamped puts the time of sending in the first body of each request. The
	// producers then count nothing, and leave that to the consumers.
	Stamped bool
}

// Link is a producer's connection, in some protocol.
type Link interface {
	// AppendPublish appends a request that holds body verbatim. With a
	// Shape.Batch, body is that many bodies end to end.
	AppendPublish(dst []byte, stream int, body []byte) []byte
	Send(requests []byte) error
	// Acks waits for acknowledgements and consumes those that have arrived, at
	// most limit. Any other reply is an error.
	Acks(limit int) (int, error)
}

// A producer sends ringBytes before its bodies repeat, or its share of allRingsBytes if that is less.
const ringBytes, allRingsBytes = 1 << 20, 64 << 20

type request struct {
	start, bodyStart, end int
	stream                int
}

// Producer sends a ring of requests round and round.
type Producer struct {
	link    Link
	shape   Shape
	encoded []byte
	ring    []request
	next    int
	acked   int // requests
}

// Producers are all the producers of a run.
type Producers []*Producer

// NewProducers makes shape.Conns producers, each on a link from connect. The
// bodies and the order of streams are the same in every run.
func NewProducers(shape Shape, connect func() (Link, error)) (Producers, error) {
	shape.Batch = max(shape.Batch, 1)
	producers := make(Producers, shape.Conns)
	for i := range producers {
		link, err := connect()
		if err != nil {
			return nil, err
		}
		producers[i] = newProducer(link, shape, i)
	}
	return producers, nil
}

func newProducer(link Link, shape Shape, index int) *Producer {
	p := &Producer{link: link, shape: shape}
	random := rand.NewChaCha8([32]byte{byte(index), byte(index >> 8)})
	streams, least := shape.route(index, random)
	bodies := make([]byte, shape.Batch*shape.BodySize)
	for len(p.encoded) < min(ringBytes, allRingsBytes/shape.Conns) || len(p.ring) < max(least, shape.Keys/shape.Batch) || len(p.ring)%shape.Depth != 0 {
		for body := range slices.Chunk(bodies, shape.BodySize) {
			fillBody(body, random)
		}
		r := request{start: len(p.encoded), stream: streams[len(p.ring)%shape.Streams]}
		p.encoded = link.AppendPublish(p.encoded, r.stream, bodies)
		r.bodyStart = r.start + bytes.Index(p.encoded[r.start:], bodies[:shape.BodySize])
		r.end = len(p.encoded)
		p.ring = append(p.ring, r)
	}
	return p
}

// route returns the order in which a producer visits the streams, and how many
// of them its ring must reach.
func (s Shape) route(producer int, random *rand.ChaCha8) (streams []int, least int) {
	if s.Batch == 1 {
		return rand.New(random).Perm(s.Streams), s.Streams
	}
	// A batch for every stream in every ring could take gigabytes, so the
	// producers start evenly apart and cover the streams between them.
	for i := range s.Streams {
		streams = append(streams, (producer*s.Streams/s.Conns+i)%s.Streams)
	}
	return streams, (s.Streams + s.Conns - 1) / s.Conns
}

// Workers publish until the run stops.
func (ps Producers) Workers() []meter.Worker { return ps.WorkersFor(math.MaxInt) }

// WorkersThen are like Workers, and the last to return calls end, even after a
// failure: consumers wait for it.
func (ps Producers) WorkersThen(end func() error) []meter.Worker {
	var returned atomic.Int64
	workers := ps.Workers()
	for i, work := range workers {
		workers[i] = func(t *meter.Tally) error {
			err := work(t)
			if int(returned.Add(1)) == len(ps) {
				err = errors.Join(err, end())
			}
			return err
		}
	}
	return workers
}

// WorkersFor send total requests between them.
func (ps Producers) WorkersFor(total int) []meter.Worker {
	workers := make([]meter.Worker, len(ps))
	for i, p := range ps {
		share := total / (len(ps) - i)
		total -= share
		workers[i] = func(t *meter.Tally) error { return p.publish(t, share) }
	}
	return workers
}

// Acked is the number of messages acknowledged on each stream, warm-up included.
func (ps Producers) Acked() []int {
	counts := make([]int, ps[0].shape.Streams)
	for _, p := range ps {
		for i, r := range p.ring {
			counts[r.stream] += p.acked / len(p.ring) * p.shape.Batch
			if i < p.acked%len(p.ring) {
				counts[r.stream] += p.shape.Batch
			}
		}
	}
	return counts
}

// CheckNth fails unless body is the n-th that p sends, counting from 0. It may
// be called while p runs.
func (p *Producer) CheckNth(n int, body []byte) error {
	sent := p.encoded[p.ring[n%len(p.ring)].bodyStart:][:p.shape.BodySize]
	if len(body) != len(sent) || !bytes.Equal(body[stampSize:], sent[stampSize:]) {
		return fmt.Errorf("message %d is lost, damaged or out of order: got %.40q", n, body)
	}
	return nil
}

func (p *Producer) publish(t *meter.Tally, remaining int) error {
	// The time of one batch's last reply is the time the next is sent, which
	// leaves one clock read for each read from the socket.
	now := t.Now()
	for remaining > 0 && !t.Stopped() {
		size := min(p.shape.Depth, remaining, len(p.ring)-p.next)
		err := p.send(size, now)
		if err == nil {
			now, err = p.await(t, size, now)
		}
		if err != nil {
			return err
		}
		remaining -= size
	}
	return nil
}

// send writes the next n requests of the ring.
func (p *Producer) send(n int, now time.Duration) error {
	batch := p.ring[p.next : p.next+n]
	p.next = (p.next + n) % len(p.ring)
	if p.shape.Stamped {
		for _, r := range batch {
			stamp(p.encoded[r.bodyStart:], now)
		}
	}
	return p.link.Send(p.encoded[batch[0].start:batch[n-1].end])
}

// await takes the acknowledgements of so many requests, and returns the time of the last.
func (p *Producer) await(t *meter.Tally, requests int, sent time.Duration) (now time.Duration, err error) {
	for waiting := requests; waiting > 0; {
		n, err := p.link.Acks(waiting)
		if err != nil {
			return 0, err
		}
		waiting -= n
		now = t.Now()
		if !p.shape.Stamped {
			t.Record(n*p.shape.Batch, now-sent)
		}
	}
	p.acked += requests
	return now, nil
}
