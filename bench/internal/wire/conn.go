// Package wire is a buffered client connection. It hands out slices of its own
// buffer, so scanning replies allocates nothing. It knows no protocol.
package wire

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
)

const (
	// LoadBuffer lets one read take a whole batch of replies.
	LoadBuffer = 256 << 10
	// IdleBuffer is for connections that are opened by the thousand.
	IdleBuffer = 2 << 10
)

// Conn is for one goroutine that sends and one that reads. A slice it returns is valid until its next read.
type Conn struct {
	socket           net.Conn
	unwatch          func() bool
	buf              []byte
	start, end       int
	reading, writing watchdog
}

// Dial connects to addr. The connection closes when ctx ends.
func Dial(ctx context.Context, addr string, bufferSize int) (*Conn, error) {
	return DialTLS(ctx, addr, bufferSize, nil)
}

// DialTLS is Dial with TLS, unless config is nil.
func DialTLS(ctx context.Context, addr string, bufferSize int, config *tls.Config) (*Conn, error) {
	tcp, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	socket, err := newSocket(tcp.(*net.TCPConn))
	if err != nil {
		return nil, errors.Join(err, tcp.Close())
	}
	c := &Conn{
		socket: socket, buf: make([]byte, bufferSize),
		unwatch: context.AfterFunc(ctx, func() { _ = socket.Close() }),
		reading: newWatchdog(socket.SetReadDeadline), writing: newWatchdog(socket.SetWriteDeadline),
	}
	if config != nil {
		c.socket = tls.Client(socket, config)
	}
	return c, nil
}

// Close closes the connection. Nothing is buffered for writing, so it cannot lose data.
func (c *Conn) Close() {
	c.unwatch()
	_ = c.socket.Close()
}

// Send writes all of p.
func (c *Conn) Send(p []byte) error {
	for len(p) > 0 {
		n, err := c.socket.Write(p)
		if n > 0 {
			c.writing.progressed = true
		}
		if err != nil && !c.writing.forgives(err) {
			return err
		}
		p = p[n:]
	}
	return nil
}

// Buffered returns the bytes that have arrived and are not yet consumed.
func (c *Conn) Buffered() []byte { return c.buf[c.start:c.end] }

// Discard consumes the first n buffered bytes.
func (c *Conn) Discard(n int) { c.start += n }

// Fill waits for more bytes.
func (c *Conn) Fill() error {
	c.end = copy(c.buf, c.Buffered())
	c.start = 0
	if c.end == len(c.buf) {
		return fmt.Errorf("a reply does not fit the buffer of %d bytes", len(c.buf))
	}
	for {
		n, err := c.socket.Read(c.buf[c.end:])
		if n > 0 {
			c.end += n
			c.reading.progressed = true
			return nil
		}
		if !c.reading.forgives(err) {
			return fmt.Errorf("waiting for a reply: %w", err)
		}
	}
}

// Line consumes a line that is not empty and returns it without its CRLF.
func (c *Conn) Line() ([]byte, error) {
	for {
		data := c.Buffered()
		if i := bytes.IndexByte(data, '\n'); i >= 0 {
			if i < 2 || data[i-1] != '\r' {
				return nil, fmt.Errorf("malformed line %.80q", data[:i+1])
			}
			c.Discard(i + 1)
			return data[:i-1], nil
		}
		if err := c.Fill(); err != nil {
			return nil, err
		}
	}
}

// Take consumes n bytes and returns them.
func (c *Conn) Take(n int) ([]byte, error) {
	if n < 0 || n > len(c.buf) {
		return nil, fmt.Errorf("a payload of %d bytes does not fit the buffer of %d", n, len(c.buf))
	}
	for c.end-c.start < n {
		if err := c.Fill(); err != nil {
			return nil, err
		}
	}
	data := c.Buffered()[:n]
	c.Discard(n)
	return data, nil
}

// Payload consumes n bytes and the CRLF after them, and returns the n bytes.
func (c *Conn) Payload(n int) ([]byte, error) {
	data, err := c.Take(n + 2)
	if err != nil {
		return nil, err
	}
	if n < 0 || data[n] != '\r' || data[n+1] != '\n' {
		return nil, fmt.Errorf("no CRLF after a payload of %d bytes", n)
	}
	return data[:n], nil
}
