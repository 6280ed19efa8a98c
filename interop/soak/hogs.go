//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/interop/drive"
	"github.com/sluice/sluice/interop/frames"
)

// A hog asks for more than a socket holds, or sends part of a request, and then
// lingers for longer than a client library would let it.
type hog struct {
	addr    string
	request []byte
}

const (
	hogsAtOnce = 4
	// longestLinger outlasts the minute after which the broker closes a client that reads nothing.
	longestLinger = 80 * time.Second
	hogRepeats    = 40
)

func (r *run) hogs() ([]hog, error) {
	amqpRequest := []byte("AMQP\x00\x00\x09\x01")
	for _, line := range []struct {
		channel uint16
		text    string
	}{
		{0, `connection.start-ok mechanism=PLAIN response="\x00guest\x00guest" locale=en_US`},
		{0, "connection.tune-ok channel-max=1 frame-max=131072"},
		{0, "connection.open /"},
		{1, "channel.open"},
		{1, "queue.declare exclusive arguments={x-max-length=20}"},
		{1, `queue.bind "" ` + exchange},
		{1, "basic.qos 0 20"},
		{1, "basic.consume"},
	} {
		frame, err := frames.Encode(line.channel, line.text, 128<<10)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", line.text, err)
		}
		amqpRequest = append(amqpRequest, frame...)
	}
	fetch := kmsg.NewPtrFetchRequest()
	fetch.Version, fetch.MaxBytes = 4, mib
	fetch.Topics = []kmsg.FetchRequestTopic{{Topic: "kafka-compacted", Partitions: []kmsg.FetchRequestTopicPartition{{PartitionMaxBytes: mib}}}}
	const host = " HTTP/1.1\r\nHost: localhost\r\n"
	half := make([]byte, mib/2)
	return []hog{
		{r.broker.Addr(), bytes.Repeat([]byte("XRANGE redis-maxlen - +\r\n"), hogRepeats)},
		{r.broker.Addr(), []byte("SUBSCRIBE redis-pubsub\r\n")},
		{r.broker.Addr(), []byte("BLPOP nothing 0\r\n")},
		{r.broker.Addr(), slices.Concat([]byte("MULTI\r\nRPUSH nothing a\r\n*3\r\n$5\r\nRPUSH\r\n$7\r\nnothing\r\n$1048576\r\n"), half)},
		{r.broker.KafkaAddr(), bytes.Repeat(kmsg.NewRequestFormatter().AppendRequest(nil, fetch, 1), hogRepeats)},
		// The length, and a Produce request's key and version.
		{r.broker.KafkaAddr(), slices.Concat([]byte{0, 16, 0, 0, 0, 0, 0, 3}, half)},
		{r.broker.AMQPAddr(), amqpRequest},
		{r.broker.HTTPAddr(), bytes.Repeat([]byte("GET /api/v1/streams/redis-maxlen/messages?limit=200"+host+"\r\n"), hogRepeats)},
		{r.broker.HTTPAddr(), slices.Concat([]byte("POST /api/v1/streams/nothing/messages"+host+"Content-Length: 1048576\r\n\r\n"), half)},
	}, nil
}

// linger keeps to the turns, and begins a long stay only early in one. What a
// hog pins would otherwise pass for a leak in the steady samples.
func (r *run) linger(ctx context.Context, h hog) {
	if r.phase() == steady {
		return
	}
	socket, err := dialTCP(ctx, h.addr)
	if err != nil {
		return
	}
	how := r.network.rarer(trickle, stall)
	r.network.counts[how].Add(1)
	_ = socket.SetReadBuffer(4096) // with a larger one it is only less of a hog
	_ = socket.SetWriteDeadline(time.Now().Add(clientTimeout))
	_, _ = socket.Write(h.request) // the broker may push back, or be killed

	stay := rand.N(2 * slowSpell)
	if r.phase() == fillingMemory && rand.IntN(15) == 0 {
		stay = rand.N(longestLinger)
	}
	lingering, cancel := context.WithTimeout(ctx, stay)
	defer cancel()
	drive.Repeat(lingering, 5*tricklePause, func() {
		if how == trickle {
			_ = socket.SetReadDeadline(time.Now().Add(tricklePause))
			_, _ = socket.Read(make([]byte, trickleBytes))
		}
	})
	if ctx.Err() != nil {
		_ = socket.Close()
		return
	}
	r.network.vanish(socket, r.network.rarer(reset, halfOpen))
}
