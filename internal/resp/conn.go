package resp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/auth"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/intake"
	"github.com/sluice/sluice/internal/journal"
	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/outbox"
	"github.com/sluice/sluice/internal/resp/wire"
)

const (
	// shrinkEvery is how often a connection gives back buffers that it has grown.
	shrinkEvery = 2 * time.Second
	// inputPatience is how long part of a large request may hold memory while no more arrives.
	inputPatience = time.Minute
	// A closing connection discards input until there is none for lingerQuiet, but
	// no longer than lingerMax.
	lingerQuiet = 50 * time.Millisecond
	lingerMax   = 2 * time.Second

	errClosing     = replyError("ERR the connection is closing")
	errInputMemory = replyError("OOM the server has no memory to spare for a request this large")
	errInputStall  = replyError("ERR Protocol error: a large request stopped arriving for a minute")
	errInputSize   = replyError("ERR Protocol error: too much input behind a blocked command")
)

// conn is one client. Unless a comment says otherwise, a field belongs to
// whoever holds busy.
type conn struct {
	// These never change, and any goroutine may use them.
	server *Server
	id     int64
	socket net.Conn
	out    *outbox.Outbox
	opened time.Time
	visit  *auth.Visit

	// busy is held by the connection's goroutine, except while it waits for a request.
	// Then a herald may take it, but leaves the input alone.
	busy sync.Mutex

	in          intake.Buffer
	parser      wire.Parser
	deadline    time.Time // the socket's read deadline, as far as is known
	shrinkAt    time.Time // zero if there is nothing to give back
	interrupted atomic.Bool
	// nudged hears of an interrupt when the socket is not being read.
	nudged chan struct{}

	// The state of preparing, which runs ahead of deciding.
	batch
	previous *command
	multi    *queue
	replies  replyMode
	// last is set once no further request is to be read.
	last       bool
	identities []identity
	login      *login
	// strangerInput is what counts against maxStrangerInput.
	strangerInput int
	// halfRead is a read that keeps messages while it retries.
	halfRead *readRequest

	w encoder
	// position is what the replies being encoded depend on.
	position journal.Position
	// decideAll is c.decide, bound once.
	decideAll func(*engine.Tx) error

	// The engine's lock guards the rest.
	profile   profile
	namespace string
	watch     watch
	tracker   *tracker
	subscriptions
	wait   wait
	killed bool
	// transacting is set inside EXEC, and rehearsing during its rehearsal.
	transacting, rehearsing bool
	// rows counts what the current Do has gathered for replies, or searched.
	rows int
	// hasPushes may be read without the lock. It says that tracker or subscriber has news.
	hasPushes atomic.Bool
}

func newConn(s *Server, socket net.Conn, id int64) *conn {
	c := &conn{
		server: s, id: id, socket: socket, opened: time.Now(), nudged: make(chan struct{}, 1),
		out: outbox.New(socket, s.engine.Journal(), s.engine.Memory().Unread()),
		in:  intake.New(s.engine.Memory(), s.limits.Request+maxInline),
	}
	c.profile = profile{protocol: 2, queued: -1, lastActive: message.Millis(c.opened.UnixMilli())}
	c.w.Sink, c.w.logger, c.decideAll = c.send, s.opts.Logger, c.decide
	c.wait.init(c)
	c.visit = s.opts.Gate.Enter(socket.RemoteAddr().String(), func() {
		c.out.Abort()
		c.interrupt()
	})
	c.fitLimits()
	return c
}

func (c *conn) serve() {
	defer c.visit.Leave()
	c.busy.Lock() // for good
	err := c.converse()
	if refusal, ok := errors.AsType[replyError](err); ok && refusal != errClosing {
		c.w.Error(string(refusal))
		c.w.Flush()
	}
	c.leave()
	c.linger()
	if err := c.out.Drain(); errors.Is(err, outbox.ErrStalled) {
		c.server.opts.Logger.Warn("closed a Redis client", "id", c.id, "address", c.socket.RemoteAddr().String(), "reason", err)
	}
	c.out.Close()
	c.in.Release()
	c.server.remove(c)
}

// converse returns why it stopped: a replyError is for the client to hear.
func (c *conn) converse() error {
	for !c.last && !c.server.isStopping() {
		c.prepareBatch()
		if len(c.steps) > 0 || c.last || c.hasPushes.Load() {
			if err := c.runBatch(); err != nil {
				return err
			}
			if err := c.awaitListener(); err != nil {
				return err
			}
			continue
		}
		c.in.Compact()
		deadline := c.shrinkAt
		c.busy.Unlock()
		received, err := c.receive(deadline)
		c.busy.Lock()
		if err != nil {
			return err
		}
		if !received && hasPassed(c.shrinkAt) {
			if err := c.shrink(); err != nil {
				return err
			}
		} else if c.shrinkAt.IsZero() {
			c.shrinkAt = time.Now().Add(shrinkEvery)
		}
	}
	return nil
}

// hasPassed takes the zero time for never.
func hasPassed(deadline time.Time) bool { return !deadline.IsZero() && !time.Now().Before(deadline) }

// longAgo is a deadline that has always passed.
func longAgo() time.Time { return time.Unix(1, 0) }

// interrupt makes the current or next receive return. Any goroutine may call it,
// after it has changed what the connection should notice.
func (c *conn) interrupt() {
	c.interrupted.Store(true)
	select {
	case c.nudged <- struct{}{}:
	default:
	}
	_ = c.socket.SetReadDeadline(longAgo()) // fails only when closed, which also ends a read
}

// receive reads once. It reports false at the deadline or on an interrupt,
// which may be an old one.
func (c *conn) receive(deadline time.Time) (bool, error) {
	if !deadline.Equal(c.deadline) {
		c.deadline = deadline
		_ = c.socket.SetReadDeadline(deadline) // the read reports a closed socket
	}
	// An interrupt whose deadline was just overwritten has already set the flag.
	if !c.interrupted.Load() {
		switch err := c.in.Fill(c.socket); {
		case err == intake.ErrNoMemory:
			return false, errInputMemory
		case err == intake.ErrLimit:
			return false, errInputSize
		case err == nil || !errors.Is(err, os.ErrDeadlineExceeded):
			return err == nil, err
		}
	}
	c.interrupted.Store(false)
	c.deadline = longAgo()
	return false, nil
}

func (c *conn) shrink() error {
	if c.in.Stalled() >= int(inputPatience/shrinkEvery) {
		return errInputStall
	}
	c.batch = batch{}
	c.w.Shrink()
	c.shrinkAt = time.Time{}
	if inputDone, outputDone := c.in.Shrink(), c.out.Shrink(); !inputDone || !outputDone {
		c.shrinkAt = time.Now().Add(shrinkEvery)
	}
	return nil
}

func (c *conn) send(data []byte) {
	if c.w.heard() {
		c.w.failure = c.out.Send(data, c.position)
	}
}

// leave takes the connection out of everything that it shares.
func (c *conn) leave() {
	c.discardQueue()
	c.locked(func(tx *engine.Tx) {
		c.wait.end(tx, noReply)
		c.unwatch()
		c.stopTracking()
		c.unsubscribeAll(tx)
	})
	c.dropHalfRead()
	if c.waiting {
		c.w.encode(c.wait.outcome, true) // only to release its messages
	}
}

// kill closes the connection from outside, under the engine's lock. With no
// transaction, any wait ends when the connection notices.
func (c *conn) kill(tx *engine.Tx) {
	if c.killed = true; tx != nil {
		c.wait.end(tx, noReply)
	}
	c.out.Abort()
	c.server.remove(c)
}

// describe needs the engine's lock.
func (c *conn) describe() string {
	return fmt.Sprintf("id=%d addr=%s name=%s", c.id, c.socket.RemoteAddr(), c.profile.name)
}

// locked is for bookkeeping under the engine's lock. It does nothing once the
// engine has stopped, which has by then ended every wait.
func (c *conn) locked(do func(*engine.Tx)) {
	_, _ = c.server.engine.Do(context.Background(), func(tx *engine.Tx) error {
		do(tx)
		return nil
	})
}

// linger discards input for a moment. Closing a socket that has unread input
// resets it, which can destroy the last replies before the client sees them.
func (c *conn) linger() {
	buf := make([]byte, 4<<10)
	for end := time.Now().Add(lingerMax); time.Now().Before(end); {
		_ = c.socket.SetReadDeadline(time.Now().Add(lingerQuiet))
		if _, err := c.socket.Read(buf); err != nil {
			return
		}
	}
}
