package differential

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/sluice/sluice/interop/peers"
	"github.com/sluice/sluice/interop/wire"
)

// A server is one side of the comparison.
type server struct {
	process *peers.Process
	// redis is set for Redis, whose lag is corrected and which never restarts.
	redis bool
	// dir is Sluice's data directory. With none it does not restart either.
	dir string

	protocol int
	clients  map[string]*client
}

// observer is the name of the connection that counts blocked and subscribed clients.
const observer = "observer"

var blockedClients = regexp.MustCompile(`\nblocked_clients:(\d+)`)

func startRedis(ctx context.Context, dir string, args ...string) (*server, error) {
	process, err := peers.StartRedis(ctx, dir, append([]string{
		"--save", "",
		// Redis trims by whole nodes under "~". With one entry to a node it
		// does what Sluice promises: trims exactly, up to LIMIT.
		"--stream-node-max-bytes", "1",
		// Short timeouts fire on time.
		"--hz", "500",
	}, args...)...)
	return &server{process: process, redis: true}, err
}

// startSluice runs in memory if dir is empty.
func startSluice(ctx context.Context, dir string) (*server, error) {
	var args []string
	if dir == "" {
		args = append(args, "--in-memory")
	}
	process, err := peers.StartSluice(ctx, dir, args...)
	return &server{process: process, dir: dir}, err
}

// reset leaves the server empty. Sluice starts anew, so that a failure owes
// nothing to the scripts that ran before.
func (s *server) reset(ctx context.Context, protocol int) error {
	s.disconnect()
	s.protocol = protocol
	if s.redis {
		c, err := s.client(observer)
		if err != nil {
			return err
		}
		if _, err := c.Do("FLUSHALL"); err != nil {
			return err
		}
		// Redis may not yet have noticed that the last script's subscribers left.
		if _, err := c.Do("CLIENT", "KILL", "TYPE", "pubsub"); err != nil {
			return err
		}
		return s.awaitBlocked(0)
	}
	s.process.Kill()
	if err := os.RemoveAll(s.dir); err != nil {
		return err
	}
	return s.process.Restart(ctx)
}

func (s *server) close() {
	s.disconnect()
	s.process.Kill()
}

func (s *server) disconnect() {
	for _, c := range s.clients {
		c.Close()
	}
	s.clients = map[string]*client{}
}

func (s *server) client(name string) (*client, error) {
	if c, ok := s.clients[name]; ok {
		return c, nil
	}
	conn, err := wire.Dial(s.process.Addr())
	if err != nil {
		return nil, err
	}
	c := &client{Conn: conn, families: families(), probeLag: s.redis}
	s.clients[name] = c
	hello, err := c.Do("HELLO", strconv.Itoa(s.protocol))
	c.id = hello.Field("id").Text
	return c, err
}

// perform takes one step, or several that form a pipeline, and returns the replies.
func (s *server) perform(ctx context.Context, steps script) ([]wire.Value, error) {
	last := steps[len(steps)-1]
	switch last.action {
	case restart, crash:
		return nil, s.restart(ctx, last.action)
	case blocked:
		count, err := strconv.Atoi(last.args[0])
		if err != nil {
			return nil, err
		}
		return nil, s.awaitBlocked(count)
	case subscribed:
		count, err := strconv.Atoi(last.args[1])
		if err != nil {
			return nil, err
		}
		return nil, await("subscribed", count, func() (int, error) { return s.countSubscribers(last.args[0]) })
	}

	c, err := s.client(last.client)
	if err != nil {
		return nil, err
	}
	commands := make([]wire.Command, len(steps))
	for i, step := range steps {
		commands[i] = s.expand(step.args)
	}
	switch last.action {
	case hangUp:
		c.Close()
		delete(s.clients, last.client)
		return nil, nil
	case block:
		return nil, s.block(c, commands)
	case send:
		return nil, c.Send(commands...)
	case receive:
		if len(last.args) > 0 {
			return s.receiveSeveral(c, last.args[0])
		}
		return s.receive(c)
	default:
		return c.exchange(commands)
	}
}

func (s *server) restart(ctx context.Context, how action) error {
	defer s.disconnect()
	if s.dir == "" {
		return nil
	}
	if how == crash {
		s.process.Kill()
	}
	return s.process.Restart(ctx)
}

func (s *server) expand(args wire.Command) wire.Command {
	expanded := make(wire.Command, len(args))
	for i, arg := range args {
		if name, ok := strings.CutPrefix(arg, "id:"); ok && s.clients[name] != nil {
			arg = s.clients[name].id
		}
		expanded[i] = expandBlob(arg)
	}
	return expanded
}

func (s *server) block(c *client, commands []wire.Command) error {
	before, err := s.countBlocked()
	if err != nil {
		return err
	}
	for _, command := range commands {
		c.waiting = append(c.waiting, request{command: command})
	}
	if err := c.Send(commands...); err != nil {
		return err
	}
	return s.awaitBlocked(before + 1)
}

func (s *server) receive(c *client) ([]wire.Value, error) {
	reply, err := c.Receive()
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET):
		return []wire.Value{{Kind: wire.Status, Text: "(connection closed)"}}, nil
	case err != nil:
		return nil, err
	case len(c.waiting) == 0:
		return []wire.Value{reply}, nil
	}
	requests := c.waiting
	c.waiting = c.waiting[1:]
	return c.digest(requests, []wire.Value{reply}), nil
}

func (s *server) receiveSeveral(c *client, count string) ([]wire.Value, error) {
	n, err := strconv.Atoi(count)
	if err != nil {
		return nil, err
	}
	var replies []wire.Value
	for range n {
		reply, err := s.receive(c)
		if err != nil {
			return nil, err
		}
		replies = append(replies, reply...)
	}
	return []wire.Value{inAnyOrder(replies)}, nil
}

func (s *server) awaitBlocked(want int) error { return await("blocked", want, s.countBlocked) }

func await(state string, want int, count func() (int, error)) error {
	for deadline := time.Now().Add(wire.Timeout); ; time.Sleep(time.Millisecond) {
		got, err := count()
		if err != nil || got == want {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%d clients are %s, want %d", got, state, want)
		}
	}
}

func (s *server) countSubscribers(channel string) (int, error) {
	c, err := s.client(observer)
	if err != nil {
		return 0, err
	}
	reply, err := c.Do("PUBSUB", "NUMSUB", channel)
	return int(reply.Field(channel).Int()), err
}

func (s *server) countBlocked() (int, error) {
	c, err := s.client(observer)
	if err != nil {
		return 0, err
	}
	info, err := c.Do("INFO", "clients")
	if err != nil {
		return 0, err
	}
	match := blockedClients.FindStringSubmatch(info.Text)
	if match == nil {
		return 0, fmt.Errorf("INFO clients has no blocked_clients: %q", info.Text)
	}
	return strconv.Atoi(match[1])
}
