package resp

import (
	"context"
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
	prefix string
	keys   int // how many have been named
}

// Open connects to addr. The session's keys are its own, so it can share a server with other data.
func Open(ctx context.Context, addr string) (*Session, error) {
	s := &Session{ctx: ctx, addr: addr, prefix: "bench:" + strconv.FormatInt(time.Now().UnixMicro(), 36) + ":"}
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
func (s *Session) Dial() (Conn, error) { return Dial(s.ctx, s.addr, wire.LoadBuffer) }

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
	return load.NewProducers(shape, func() (load.Link, error) {
		c, err := s.Dial()
		return link(c), err
	})
}

// CheckLengths fails unless each stream holds as many messages as were acknowledged.
func (s *Session) CheckLengths(acked []int) error {
	for i, want := range acked {
		if err := s.checkLength("XLEN", s.Key(i), want); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) checkLength(command, key string, want int) error {
	reply, err := s.Do(command, key)
	if err == nil && !slices.Equal(reply, []string{strconv.Itoa(want)}) {
		return fmt.Errorf("%d messages were acknowledged and should be in %s, but %s is %q", want, key, command, reply)
	}
	return err
}

// CreateGroup creates Group at the start of the first stream.
func (s *Session) CreateGroup() error {
	_, err := s.Do("XGROUP", "CREATE", s.Key(0), Group, "0", "MKSTREAM")
	return err
}

// CheckGroup fails unless Group has read and has pending these numbers of messages.
func (s *Session) CheckGroup(read, pending int) error {
	info, err := s.Do("XINFO", "GROUPS", s.Key(0))
	if err != nil {
		return err
	}
	if !hasCount(info, "entries-read", read) || !hasCount(info, "pending", pending) {
		return fmt.Errorf("the group has read %d messages and has %d pending, but XINFO GROUPS says %q", read, pending, info)
	}
	return nil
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
