package kafka

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/internal/auth"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/journal"
	"github.com/sluice/sluice/internal/outbox"
)

// conn is one client. Its fields belong to its goroutine.
type conn struct {
	*Server
	socket net.Conn
	in     *bufio.Reader
	out    *outbox.Outbox
	visit  *auth.Visit
	login  login
	// alive ends at shutdown, or when the visit is ended.
	alive context.Context

	// client is the ID in the current request, and position what its reply depends on.
	client   string
	position journal.Position
	// borrowed is the buffers that the reply refers to.
	borrowed []*[]byte
	// held is what the reply has taken from the memory budget.
	held int64
}

func newConn(s *Server, socket net.Conn) *conn {
	const readAhead = 16 << 10
	return &conn{
		Server: s, socket: socket, in: bufio.NewReaderSize(socket, readAhead),
		out: outbox.New(socket, s.engine.Journal(), s.engine.Memory().Unread()),
	}
}

// protocolError is input after which the connection cannot go on.
type protocolError string

func (e protocolError) Error() string { return string(e) }

func (c *conn) serve() {
	defer context.AfterFunc(c.Stopping, c.interrupt)()
	defer context.AfterFunc(c.Aborting, c.out.Abort)()
	var end context.CancelFunc
	c.alive, end = context.WithCancel(c.Stopping)
	defer end()
	c.visit = c.options.Gate.Enter(c.socket.RemoteAddr().String(), func() {
		c.out.Abort()
		end()
	})
	defer c.visit.Leave()
	var err error
	for err == nil && c.alive.Err() == nil {
		err = cmp.Or(c.exchange(), c.login.failure)
	}
	if _, malformed := errors.AsType[protocolError](err); malformed && c.mayWarn() {
		c.logClosing(err)
	}
	if err := c.out.Drain(); errors.Is(err, outbox.ErrStalled) {
		c.logClosing(err)
	}
	c.out.Close()
}

func (c *conn) logClosing(reason error) {
	c.options.Logger.Warn("closed a Kafka client", "address", c.socket.RemoteAddr().String(), "reason", reason)
}

func (c *conn) mayWarn() bool {
	now := time.Now().Unix()
	return c.visit.User() != nil || c.warnedAt.Swap(now) != now
}

func (c *conn) interrupt() { _ = c.socket.SetReadDeadline(time.Unix(1, 0)) }

// exchange reads one request and answers it.
func (c *conn) exchange() error {
	if c.login.bare {
		return c.exchangeBareToken()
	}
	f, err := c.readFrame()
	defer f.release()
	if err != nil {
		return err
	}
	defer func() {
		for _, b := range c.borrowed {
			c.recycle(b)
		}
		c.borrowed = slices.Delete(c.borrowed, 0, len(c.borrowed))
		c.hold(0)
	}()
	if f.key == kmsg.ApiVersions.Int16() && f.version > f.api.newest {
		return c.send(f.correlation, c.versions(0, codeUnsupportedVersion))
	}
	request := kmsg.RequestForKey(f.key)
	request.SetVersion(f.version)
	if c.client, err = f.decode(request); err != nil {
		return protocolError(fmt.Sprintf("malformed %s request: %v", kmsg.NameForKey(f.key), err))
	}
	response, err := f.api.handle(c, request)
	if err != nil || response == nil {
		return err
	}
	response.SetVersion(f.version)
	return c.send(f.correlation, response)
}

func (c *conn) borrow() *[]byte {
	c.borrowed = append(c.borrowed, c.buffer())
	return c.borrowed[len(c.borrowed)-1]
}

// hold changes what the reply is charged to size, unless there is no room for that.
func (c *conn) hold(size int) bool {
	budget, more := c.engine.Memory().Unread(), int64(max(0, size))-c.held
	if more > 0 && !budget.TryCharge(more) {
		return false
	} else if more < 0 {
		budget.Release(-more)
	}
	c.held += more
	return true
}

func (c *conn) send(correlation uint32, response kmsg.Response) error {
	b := c.borrow()
	frame := binary.BigEndian.AppendUint32(append(*b, 0, 0, 0, 0), correlation)
	// A client has to be able to read that reply before it knows the versions.
	if response.IsFlexible() && response.Key() != kmsg.ApiVersions.Int16() {
		frame = append(frame, 0)
	}
	*b = response.AppendTo(frame)
	binary.BigEndian.PutUint32(*b, uint32(len(*b)-4))
	if len(*b) > outbox.SoftLimit {
		return c.out.Pass(*b, c.position)
	}
	return c.out.Send(*b, c.position)
}

// do runs decide in the engine. Only a stopped engine, server or visit makes it fail, and the connection then ends.
func (c *conn) do(decide func(*engine.Tx) error) error {
	position, err := c.engine.Do(c.alive, decide)
	c.position = max(c.position, position)
	return err
}

// each calls decide for 0 to n-1, in as few transactions as retries allow, and gives outcome its other results.
func (c *conn) each(n int, decide func(tx *engine.Tx, i int) error, outcome func(i int, err error)) error {
	next := 0
	return c.do(func(tx *engine.Tx) error {
		for ; next < n; next++ {
			err := decide(tx, next)
			if engine.IsRetry(err) {
				return err
			}
			outcome(next, err)
		}
		return nil
	})
}

// waiting runs wait with a context that ends after a while, at shutdown, or when
// the client leaves. It looks for that last only after a delay, as most waits are short.
func (c *conn) waiting(patience, delay time.Duration, wait func(context.Context)) {
	ctx, cancel := context.WithTimeout(c.alive, patience)
	defer cancel()
	watched := make(chan struct{})
	watcher := time.AfterFunc(delay, func() {
		defer close(watched)
		for c.in.Buffered() < c.in.Size() {
			if _, err := c.in.Peek(c.in.Buffered() + 1); err != nil {
				cancel()
				return
			}
		}
	})
	wait(ctx)
	if !watcher.Stop() {
		c.interrupt()
		<-watched
		// The loop of requests notices a shutdown whose own interrupt this undoes.
		_ = c.socket.SetReadDeadline(time.Time{})
	}
}

// until is waiting for a request in the engine. Running out of patience is no error.
func (c *conn) until(patience, delay time.Duration, w engine.Waiter, keys ...engine.Key) (err error) {
	w.Name = func() string { return fmt.Sprintf("kafka addr=%s client=%.128q", c.socket.RemoteAddr(), c.client) }
	c.waiting(patience, delay, func(ctx context.Context) {
		var position journal.Position
		if position, err = c.engine.Until(ctx, w, keys...); err == ctx.Err() {
			err = nil
		}
		c.position = max(c.position, position)
	})
	return err
}

func millis(n int32) time.Duration { return time.Duration(n) * time.Millisecond }
