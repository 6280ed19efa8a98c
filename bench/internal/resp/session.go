package resp

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/bench/internal/load"
	"github.com/sluice/sluice/bench/internal/meter"
	"github.com/sluice/sluice/bench/internal/wire"
)

// Group is the name of the consumer group on a session's first stream.
const Group = "workers"

// Session is one run's use of a server. Its embedded connection is for setting
// up and checking. All its connections close when its context ends.
type Session struct {
	Conn
	ctx    context.Context
	addr   string
	tls    *tls.Config
	prefix string
	keys   int // how many have been named
}

// Open connects to addr. The session's keys are its own, so it can share a server with other data.
func Open(ctx context.Context, addr string) (*Session, error) { return OpenTLS(ctx, addr, nil) }

// OpenTLS is Open with TLS, unless config is nil.
func OpenTLS(ctx context.Context, addr string, config *tls.Config) (*Session, error) {
	s := &Session{ctx: ctx, addr: addr, tls: config, prefix: "bench:" + strconv.FormatInt(time.Now().UnixMicro(), 36) + ":"}
	return s, s.Reconnect()
}

// OpenPrefixed is Open for keys that another protocol names too. Each is prefix and a number.
func OpenPrefixed(ctx context.Context, addr, prefix string) (*Session, error) {
	s := &Session{ctx: ctx, addr: addr, prefix: prefix}
	return s, s.Reconnect()
}

// Reconnect replaces the session's own connection, as a restart requires.
func (s *Session) Reconnect() error {
	c, err := s.Dial()
	if err != nil {
		return err
	}
	if s.Conn != (Conn{}) {
		s.Close()
	}
	s.Conn = c
	return nil
}

// MoveTo continues the session on another node of a cluster.
func (s *Session) MoveTo(addr string) error {
	s.addr = addr
	return s.Reconnect()
}

// Dial opens a further connection.
func (s *Session) Dial() (Conn, error) { return s.dial(wire.LoadBuffer) }

func (s *Session) dial(bufferSize int) (Conn, error) {
	c, err := wire.DialTLS(s.ctx, s.addr, bufferSize, s.tls)
	return Conn{c}, err
}

// Key names the session's i-th key.
func (s *Session) Key(i int) string {
	s.keys = max(s.keys, i+1)
	return s.prefix + strconv.Itoa(i)
}

// DeleteKeys deletes the keys that the session has named.
func (s *Session) DeleteKeys() error {
	if s.keys == 0 {
		return nil
	}
	args := []string{"DEL"}
	for i := range s.keys {
		args = append(args, s.Key(i))
	}
	_, err := s.Do(args...)
	return err
}

// Process asks the server for its process ID.
func (s *Session) Process() (meter.Process, error) {
	reply, err := s.Do("INFO", "server")
	if err != nil {
		return meter.Unknown, err
	}
	_, rest, _ := strings.Cut(strings.Join(reply, ""), "\nprocess_id:")
	var p meter.Process
	if _, err := fmt.Sscan(rest, &p); err != nil {
		return meter.Unknown, fmt.Errorf("INFO gives no process_id")
	}
	return p, nil
}

// AwaitBackgroundSaves waits until Redis has no child process writing its data
// out, which would take a core from the measurement that follows.
func (s *Session) AwaitBackgroundSaves() error {
	for {
		reply, err := s.Do("INFO", "persistence")
		if err != nil || !strings.Contains(strings.Join(reply, ""), "_in_progress:1") {
			return err
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// Producers connects producers that XADD to the session's keys.
func (s *Session) Producers(shape load.Shape) (load.Producers, error) {
	return s.adders(shape)
}

func (s *Session) adders(shape load.Shape, options ...string) (load.Producers, error) {
	return s.producers(shape, func(c Conn) load.Link { return adder{c, s, shape.Keys, options} })
}

func (s *Session) producers(shape load.Shape, link func(Conn) load.Link) (load.Producers, error) {
	bufferSize := wire.LoadBuffer
	if shape.Conns >= 1000 {
		bufferSize = wire.IdleBuffer
	}
	return load.NewProducers(shape, func() (load.Link, error) {
		c, err := s.dial(bufferSize)
		return link(c), err
	})
}

// CheckLengths fails unless each stream holds as many messages as were acknowledged.
func (s *Session) CheckLengths(acked []int) error {
	const pipeline = 1000
	for first := 0; first < len(acked); first += pipeline {
		wanted := acked[first:min(first+pipeline, len(acked))]
		var requests []byte
		for i := range wanted {
			requests = AppendCommand(requests, "XLEN", s.Key(first+i))
		}
		if err := s.Send(requests); err != nil {
			return err
		}
		// Every reply is read even after a wrong one, so that the connection can still clean up.
		var wrong error
		for i, want := range wanted {
			wrong = cmp.Or(wrong, s.expectLength("XLEN", s.Key(first+i), want))
		}
		if wrong != nil {
			return wrong
		}
	}
	return nil
}

func (s *Session) expectLength(command, key string, want int) error {
	got, err := s.Header(':')
	if err == nil && got != want {
		return fmt.Errorf("%d messages were acknowledged and should be in %s, but %s is %d", want, key, command, got)
	}
	return err
}

func hasCount(fields []string, name string, want int) bool {
	return slices.Contains(counts(fields, name), want)
}

// counts returns the number that follows each field of that name.
func counts(fields []string, name string) (numbers []int) {
	for i := 1; i < len(fields); i++ {
		if n, err := strconv.Atoi(fields[i]); err == nil && fields[i-1] == name {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// adder is a load.Link that publishes with XADD.
type adder struct {
	Conn
	session *Session
	keys    int
	options []string // before the ID
}

func (a adder) AppendPublish(dst []byte, stream int, body []byte) []byte {
	args := slices.Concat([]string{"XADD", a.session.Key(stream)}, a.options, []string{"*"})
	if a.keys > 0 {
		args = append(args, "key", strconv.Itoa(load.KeyOf(body, a.keys)))
	}
	return AppendCommand(dst, append(args, "body", string(body))...)
}

func (a adder) Acks(limit int) (int, error) {
	if _, err := a.Bulk(); err != nil {
		return 0, err
	}
	data := a.Buffered()
	n, scanned := 1, 0
	for ; n < limit; n++ {
		_, size := scanBulk(data[scanned:])
		if size == 0 {
			break
		}
		scanned += size
	}
	a.Discard(scanned)
	return n, nil
}
