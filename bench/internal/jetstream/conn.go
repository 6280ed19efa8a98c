// Package jetstream loads NATS JetStream over the raw NATS protocol, so that it
// is not held back by a client library that the other servers do not pay for.
package jetstream

import (
	"bytes"
	"context"
	"fmt"
	"strconv"

	"github.com/sluice/sluice/bench/internal/wire"
)

// Conn is subscribed to one inbox, which gets all its replies and deliveries.
type Conn struct {
	*wire.Conn
	inbox   string
	replyTo []byte
}

// Dial connects to addr until ctx ends. The inbox must be unique on the server.
func Dial(ctx context.Context, addr, inbox string, bufferSize int) (*Conn, error) {
	raw, err := wire.Dial(ctx, addr, bufferSize)
	if err != nil {
		return nil, err
	}
	c := &Conn{Conn: raw, inbox: inbox}
	// With no_responders, a publish that no stream takes gets an error and not silence.
	hello := `CONNECT {"verbose":false,"headers":true,"no_responders":true}` + "\r\nSUB " + inbox + " 1\r\n"
	if err := c.Send([]byte(hello)); err != nil {
		return nil, err
	}
	return c, c.Ping()
}

// Ping makes a round trip on a connection that expects no message.
func (c *Conn) Ping() error {
	if err := c.Send([]byte("PING\r\n")); err != nil {
		return err
	}
	for {
		line, err := c.Line()
		if err != nil || string(line) == "PONG" {
			return err
		}
		if err := c.control(line); err != nil {
			return err
		}
	}
}

func (c *Conn) control(line []byte) error {
	switch {
	case string(line) == "PING":
		return c.Send([]byte("PONG\r\n"))
	case bytes.HasPrefix(line, []byte("INFO ")):
		return nil
	}
	return fmt.Errorf("the server replied %.200q", line)
}

// pullExpired is the number of messages that a pull request ended without.
type pullExpired int

func (n pullExpired) Error() string { return fmt.Sprintf("a pull expired %d messages short", int(n)) }

// statusError interprets a message with headers, which here is always a status report.
func statusError(status []byte) error {
	_, rest, _ := bytes.Cut(status, []byte("Nats-Pending-Messages:"))
	var short pullExpired
	if _, err := fmt.Sscan(string(rest), &short); err == nil && bytes.HasPrefix(status, []byte("NATS/1.0 408")) {
		return short
	}
	return fmt.Errorf("the server replied %.200q", status)
}

func appendRequest[T string | []byte](dst []byte, subject T, inbox string, payload []byte) []byte {
	dst = append(append(dst, "PUB "...), subject...)
	dst = append(append(append(dst, ' '), inbox...), ' ')
	dst = append(strconv.AppendInt(dst, int64(len(payload)), 10), "\r\n"...)
	return append(append(dst, payload...), "\r\n"...)
}

// next consumes "MSG subject sid [reply-to] size" and returns its payload. It
// leaves the reply subject, or nothing, in c.replyTo.
func (c *Conn) next() ([]byte, error) {
	for {
		line, err := c.Line()
		if err != nil {
			return nil, err
		}
		isStatus := bytes.HasPrefix(line, []byte("HMSG "))
		if !isStatus && !bytes.HasPrefix(line, []byte("MSG ")) {
			if err := c.control(line); err != nil {
				return nil, err
			}
			continue
		}
		last := bytes.LastIndexByte(line, ' ')
		size, err := strconv.Atoi(string(line[last+1:]))
		if err != nil {
			return nil, fmt.Errorf("malformed line %.80q", line)
		}
		_, replyTo, _ := bytes.Cut(line[:last], []byte(" 1 "))
		c.replyTo = append(c.replyTo[:0], replyTo...)
		payload, err := c.Payload(size)
		if err == nil && isStatus {
			return nil, statusError(payload)
		}
		return payload, err
	}
}

// hasMessage reports that a message has begun to arrive, so next will not wait long.
func (c *Conn) hasMessage() bool { return bytes.HasPrefix(c.Buffered(), []byte("M")) }
