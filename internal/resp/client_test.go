package resp

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"net"
	"strconv"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/resp/wire"
)

// encode turns inline commands into arrays of bulk strings.
func encode(lines ...string) []byte {
	var out []byte
	w := wire.Writer{Sink: func(b []byte) { out = append(out, b...) }}
	for _, line := range lines {
		parser := wire.Parser{Limits: wire.Limits{Inline: math.MaxInt}}
		args, _, err := parser.Parse([]byte(" "+line+"\n"), nil)
		if err != nil {
			panic(err)
		}
		w.Array(len(args))
		for _, arg := range args {
			w.Bulk(arg)
		}
	}
	w.Flush()
	return out
}

// readReply shows a reply as scripts spell it. A clean end of input is io.EOF.
func readReply(r *bufio.Reader) (string, error) {
	line, err := r.ReadString('\n')
	if err != nil && line == "" {
		return "", err
	}
	text, ok := strings.CutSuffix(line[1:], "\r\n")
	n, notNumber := strconv.Atoi(text)
	switch kind := line[0]; {
	case !ok || strings.Contains(text, "\r"):
	case kind == '-':
		return "error " + text, nil
	case kind == '+':
		return text, nil
	case kind == '_' || (kind == '$' || kind == '*') && n == -1:
		return "nil", nil
	case notNumber != nil:
	case kind == ':':
		return text, nil
	case kind == '$' || kind == '=':
		data := make([]byte, n+2)
		if _, err := io.ReadFull(r, data); err != nil || string(data[n:]) != "\r\n" {
			break
		}
		if kind == '=' {
			return string(data[len("txt:"):n]), nil
		}
		return string(data[:n]), nil
	case kind == '%':
		return readElements(r, 2*n)
	case kind == '*' || kind == '~' || kind == '>':
		return readElements(r, n)
	}
	return "", fmt.Errorf("malformed reply at %q", line)
}

func readElements(r *bufio.Reader, n int) (string, error) {
	elements := make([]string, n)
	for i := range elements {
		var err error
		if elements[i], err = readReply(r); err != nil {
			return "", fmt.Errorf("element %d of %d: %v", i, n, err)
		}
	}
	return "[" + strings.Join(elements, " ") + "]", nil
}

// matches compares a reply with a pattern in which "..." is any text, and an
// error's code alone stands for any error with that code.
func matches(pattern, got string) bool {
	if strings.HasPrefix(pattern, "error ") && strings.Count(pattern, " ") == 1 {
		pattern += " ..."
	}
	pieces := strings.Split(pattern, "...")
	rest, ok := strings.CutPrefix(got, pieces[0])
	if len(pieces) == 1 {
		return ok && rest == ""
	}
	for _, piece := range pieces[1 : len(pieces)-1] {
		if ok {
			_, rest, ok = strings.Cut(rest, piece)
		}
	}
	return ok && strings.HasSuffix(rest, pieces[len(pieces)-1])
}

// client reads only when a test tells it to.
type client struct {
	net.Conn
	t testing.TB
	r *bufio.Reader
}

func newClient(t testing.TB, nc net.Conn) *client {
	t.Cleanup(func() { _ = nc.Close() })
	return &client{nc, t, bufio.NewReader(nc)}
}

func (c *client) write(data []byte) {
	c.t.Helper()
	if _, err := c.Write(data); err != nil {
		c.t.Fatal(err)
	}
}

func (c *client) send(lines ...string) {
	c.t.Helper()
	c.write(encode(lines...))
}

// next returns a reply, or "closed".
func (c *client) next() string {
	got, err := readReply(c.r)
	if err == io.EOF {
		return "closed"
	} else if err != nil {
		return "error reading: " + err.Error()
	}
	return got
}

func (c *client) expect(patterns ...string) {
	c.t.Helper()
	for _, pattern := range patterns {
		if got := c.next(); !matches(pattern, got) {
			c.t.Fatalf("got %.300s\nwant %.300s", got, pattern)
		}
	}
}

func (c *client) do(line, pattern string) {
	c.t.Helper()
	c.send(line)
	c.expect(pattern)
}
