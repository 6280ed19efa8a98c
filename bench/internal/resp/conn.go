// Package resp loads any server that speaks the Redis protocol (RESP2), with
// the same bytes for each. Every error reply is an error.
package resp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/sluice/sluice/bench/internal/wire"
)

// Error is an error reply.
type Error string

func (e Error) Error() string { return "the server replied " + strconv.Quote(string(e)) }

// Conn scans replies in place.
type Conn struct{ *wire.Conn }

// Dial connects to addr until ctx ends.
func Dial(ctx context.Context, addr string, bufferSize int) (Conn, error) {
	c, err := wire.Dial(ctx, addr, bufferSize)
	return Conn{c}, err
}

// AppendCommand encodes a command.
func AppendCommand(dst []byte, args ...string) []byte {
	dst = appendHeader(dst, '*', len(args))
	for _, arg := range args {
		dst = appendBulk(dst, arg)
	}
	return dst
}

func appendHeader(dst []byte, kind byte, n int) []byte {
	return append(strconv.AppendInt(append(dst, kind), int64(n), 10), '\r', '\n')
}

func appendBulk[T string | []byte](dst []byte, s T) []byte {
	return append(append(appendHeader(dst, '$', len(s)), s...), '\r', '\n')
}

// scanHeader is the fast path: it parses a whole header of the given kind with
// a small number that is not negative. For anything else, size is 0.
func scanHeader(data []byte, kind byte) (n, size int) {
	if len(data) == 0 || data[0] != kind {
		return 0, 0
	}
	i := 1
	for ; i < len(data) && i < 10 && data[i]-'0' <= 9; i++ {
		n = n*10 + int(data[i]-'0')
	}
	if i == 1 || i+1 >= len(data) || data[i] != '\r' || data[i+1] != '\n' {
		return 0, 0
	}
	return n, i + 2
}

// scanBulk is the fast path for a bulk string. Unless data starts with a whole one, size is 0.
func scanBulk(data []byte) (s []byte, size int) {
	n, start := scanHeader(data, '$')
	end := start + n
	if start == 0 || end+2 > len(data) || data[end] != '\r' || data[end+1] != '\n' {
		return nil, 0
	}
	return data[start:end], end + 2
}

// Header consumes the header of an array ('*') or bulk string ('$'), or an
// integer (':'), and returns its number, which is -1 for a null.
func (c Conn) Header(kind byte) (int, error) {
	if n, size := scanHeader(c.Buffered(), kind); size > 0 {
		c.Discard(size)
		return n, nil
	}
	line, err := c.line()
	if err != nil {
		return 0, err
	}
	n, err := strconv.Atoi(string(line[1:]))
	if err != nil || line[0] != kind {
		return 0, fmt.Errorf("expected a reply of type %q, got %.80q", kind, line)
	}
	return n, nil
}

// Expect consumes a header that must hold the number want.
func (c Conn) Expect(kind byte, want int) error {
	n, err := c.Header(kind)
	if err == nil && n != want {
		return fmt.Errorf("expected the reply %c%d, got %c%d", kind, want, kind, n)
	}
	return err
}

// Bulk consumes a bulk string that is not null.
func (c Conn) Bulk() ([]byte, error) {
	if s, size := scanBulk(c.Buffered()); size > 0 {
		c.Discard(size)
		return s, nil
	}
	n, err := c.Header('$')
	if err != nil {
		return nil, err
	}
	if n < 0 {
		return nil, errors.New("expected a string, got a null")
	}
	return c.Payload(n)
}

// literal consumes exactly these bytes, which may be any part of a reply.
func (c Conn) literal(want []byte) error {
	for !bytes.HasPrefix(c.Buffered(), want) {
		if got := c.Buffered(); !bytes.HasPrefix(want, got) {
			// The copy lets a caller keep want on its stack.
			return fmt.Errorf("expected %q, got %.200q", string(want), got)
		}
		if err := c.Fill(); err != nil {
			return err
		}
	}
	c.Discard(len(want))
	return nil
}

// bulkAfter consumes exactly prefix, and then a bulk string.
func (c Conn) bulkAfter(prefix []byte) ([]byte, error) {
	if err := c.literal(prefix); err != nil {
		return nil, err
	}
	return c.Bulk()
}

// eachArrived waits for a reply, and calls read for it and for each that has
// begun to arrive behind it, at most limit times. It returns how many were read.
func (c Conn) eachArrived(limit int, read func() error) (n int, err error) {
	for n == 0 || n < limit && len(c.Buffered()) > 0 {
		if err := read(); err != nil {
			return n, err
		}
		n++
	}
	return n, nil
}

func (c Conn) line() ([]byte, error) {
	line, err := c.Line()
	if err != nil {
		return nil, err
	}
	if text, isError := bytes.CutPrefix(line, []byte("-")); isError {
		return nil, Error(text)
	}
	return line, nil
}

// Do runs a command outside the measured path. It returns the strings and
// numbers in the reply, in order, with arrays flattened and a null as "".
func (c Conn) Do(args ...string) ([]string, error) {
	if err := c.Send(AppendCommand(nil, args...)); err != nil {
		return nil, err
	}
	reply, err := c.appendReply(nil)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", args[0], err)
	}
	return reply, nil
}

// Ping makes a round trip.
func (c Conn) Ping() error {
	_, err := c.Do("PING")
	return err
}

func (c Conn) appendReply(dst []string) ([]string, error) {
	line, err := c.line()
	if err != nil {
		return nil, err
	}
	kind, text := line[0], string(line[1:])
	n, notNumber := strconv.Atoi(text)
	switch {
	case kind == '+' || kind == ':':
		return append(dst, text), nil
	case notNumber != nil || kind != '$' && kind != '*':
		return nil, fmt.Errorf("malformed reply %.80q", line)
	case n < 0:
		return append(dst, ""), nil
	case kind == '$':
		s, err := c.Payload(n)
		return append(dst, string(s)), err
	}
	for ; n > 0 && err == nil; n-- {
		dst, err = c.appendReply(dst)
	}
	return dst, err
}
