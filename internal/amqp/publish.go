package amqp

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/sluice/sluice/internal/amqp/wire"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/table"
)

type expectation uint8

const (
	nothing expectation = iota
	header
	body
)

// incoming is the message that a channel is receiving.
type incoming struct {
	expects expectation
	// address is its exchange and then its routing key, which starts at keyAt.
	address []byte
	keyAt   int
	// left is how much of the body is still to come.
	left        int
	publication engine.Publication
	// payload is charged to the connection, and used again if it is small.
	payload []byte
}

func (ch *channel) publish(r *wire.Reader) error {
	in := &ch.incoming
	var mandatory, immediate bool
	r.Short()
	in.address = append(in.address[:0], r.ShortString()...)
	in.keyAt, in.address = len(in.address), append(in.address, r.ShortString()...)
	if flags(r, &mandatory, &immediate); immediate {
		return fault(wire.NotImplemented, "immediate=true")
	}
	in.expects, in.publication = header, engine.Publication{Mandatory: mandatory}
	return malformed(r)
}

func (ch *channel) handleContent(f *wire.Frame) (err error) {
	switch in := &ch.incoming; {
	case in.expects == nothing:
		return fault(wire.UnexpectedFrame, "expected a method frame, got content")
	case in.expects == header && f.Type == wire.FrameHeader:
		err = ch.takeHeader(f.Payload)
	case in.expects == header:
		err = fault(wire.UnexpectedFrame, "expected content header for class 60")
	case f.Type != wire.FrameBody:
		err = fault(wire.UnexpectedFrame, "expected content body")
	case len(f.Payload) > in.left:
		err = fault(wire.UnexpectedFrame, "the body is longer than its header says")
	default:
		in.payload, in.left = append(in.payload, f.Payload...), in.left-len(f.Payload)
	}
	if err == nil && ch.incoming.left == 0 && ch.state == open {
		err = ch.finishMessage()
	}
	if err != nil {
		return asException(err).during(wire.BasicPublish)
	}
	return nil
}

func (ch *channel) takeHeader(frame []byte) error {
	in := &ch.incoming
	class, size, encoded, err := wire.ParseContentHeader(frame)
	if err == nil && class != wire.ClassBasic {
		return fault(wire.UnexpectedFrame, "expected content header for class 60, got one for class %d", class)
	}
	var properties table.Properties
	if err = cmp.Or(err, properties.Parse(encoded)); err != nil {
		return fault(wire.FrameError, "cannot decode the content header: %v", err)
	}
	if limit := ch.conn.engine.MaxMessageSize(); size > uint64(limit) {
		return fault(wire.PreconditionFailed, "message size %d is larger than configured max size %d", size, limit)
	}
	changed, err := ch.interpret(&properties)
	if err != nil {
		return err
	}
	if changed {
		encoded = properties.Append(nil)
	}
	const lengths = 16
	if err := ch.reservePayload(len(in.address) + len(encoded) + lengths + int(size)); err != nil || ch.state != open {
		return err
	}
	letter := message.Letter{Exchange: in.address[:in.keyAt], RoutingKey: in.address[in.keyAt:], Properties: encoded}
	in.payload, in.left, in.expects = message.AppendLetterHead(in.payload, &letter, int(size)), int(size), body
	return nil
}

// reservePayload finds room for a whole message at once, so that half-read ones cannot wait
// for each other. The channel may close meanwhile.
func (ch *channel) reservePayload(size int) error {
	c, in := ch.conn, &ch.incoming
	if size <= cap(in.payload) {
		return nil
	}
	c.unbuffer(cap(in.payload))
	in.payload = nil
	if err := c.buffer(size); err != nil {
		return err
	}
	if ch.state != open {
		c.unbuffer(size)
		return nil
	}
	in.payload = make([]byte, 0, size)
	return nil
}

func (ch *channel) dropIncoming() {
	ch.conn.unbuffer(cap(ch.incoming.payload))
	ch.incoming = incoming{}
}

// interpret checks the properties that mean something to the broker, and reports whether it has changed any.
func (ch *channel) interpret(p *table.Properties) (changed bool, err error) {
	if p.Flags&table.HasExpiration != 0 {
		if ms, err := strconv.ParseInt(string(p.Expiration), 10, 64); err != nil || ms < 0 || ms > maxTTL {
			return false, fault(wire.PreconditionFailed, "invalid expiration '%s': it takes milliseconds, from 0 to %d", p.Expiration, int64(maxTTL))
		}
	}
	if user := ch.conn.user; p.Flags&table.HasUserID != 0 && string(p.UserID) != user {
		return false, fault(wire.PreconditionFailed, "user_id property set to '%s' but authenticated user was '%s'", p.UserID, user)
	}
	if changed = string(p.ReplyTo) == replyQueue; changed {
		if ch.replies == nil {
			return false, fault(wire.PreconditionFailed, "fast reply consumer does not exist")
		}
		p.ReplyTo = []byte(ch.replies.Queue)
	}
	publication, blind := &ch.incoming.publication, false
	for name, value := range p.Headers.All() {
		switch key := string(name); key {
		case "CC", "BCC":
			if value.Kind != table.KindArray {
				return false, fault(wire.PreconditionFailed, "invalid message: header %s takes an array, not a %s", string(name), value.TypeName())
			}
			blind = blind || key == "BCC"
		case "x-delay":
			publication.Delay = delayOf(value)
		}
	}
	if blind {
		publication.Blind = slices.Collect(message.Strings(bytes.Clone(p.Headers), "BCC"))
		p.Headers = p.Headers.Without("BCC")
	}
	return changed || blind, nil
}

// delayOf takes a number of milliseconds, however it is written. Anything else is no delay.
func delayOf(value table.Value) time.Duration {
	ms, err := strconv.ParseFloat(string(value.AppendText(nil)), 64)
	if err != nil || math.IsNaN(ms) || ms <= 0 {
		return 0
	}
	return time.Duration(min(ms, maxTTL)) * time.Millisecond
}

func (ch *channel) finishMessage() error {
	const maxReused = 32 << 10
	c, in := ch.conn, &ch.incoming
	p := in.publication
	if p.Payload, in.expects = in.payload, nothing; ch.confirming {
		ch.published++
		p.Number = ch.published
	}
	// A large payload is handed over, and its size stays charged until the batch has run.
	if reused := cap(in.payload) <= maxReused && c.buffered <= freeBuffers; reused && ch.transaction == nil {
		p.Payload, in.payload = c.batch.keep(p.Payload), in.payload[:0]
	} else if in.payload = nil; ch.transaction == nil {
		c.batch.charged += cap(p.Payload)
	} else {
		return ch.publishInTransaction(&p)
	}
	c.batch.ops = append(c.batch.ops, op{channel: ch, publication: [1]engine.Publication{p}})
	return nil
}
