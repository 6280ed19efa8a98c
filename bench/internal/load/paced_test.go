package load

import (
	"testing"
	"time"

	"github.com/sluice/sluice/bench/internal/meter"
)

// stalled is a server that acknowledges nothing until it has been sent a number of requests.
type stalled struct {
	left    int
	resumed chan struct{}
}

func (*stalled) AppendPublish(dst []byte, _ int, body []byte) []byte { return append(dst, body...) }

func (s *stalled) Send([]byte) error {
	if s.left--; s.left == 0 {
		close(s.resumed)
	}
	return nil
}

func (s *stalled) Acks(limit int) (int, error) {
	<-s.resumed
	return limit, nil
}

func TestAStallCountsAgainstEveryMessageThatWasDue(t *testing.T) {
	const messages, length = 100, 100 * time.Millisecond
	producers, err := NewProducers(Shape{Conns: 1, Depth: 1, BodySize: BodySize, Streams: 1}, func() (Link, error) {
		return &stalled{messages, make(chan struct{})}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	sample, err := meter.Run(t.Context(), meter.Window{}, meter.Unknown, producers.Paced(messages/length.Seconds(), length)...)
	if err != nil {
		t.Fatal(err)
	}
	if acked := producers.Acked()[0]; acked != messages || sample.P50 < length*45/100 || sample.Max < length*95/100 {
		t.Fatalf("%d messages were acknowledged, with a median of %v and a maximum of %v", acked, sample.P50, sample.Max)
	}
}
