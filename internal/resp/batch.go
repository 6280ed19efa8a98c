package resp

import (
	"context"
	"errors"
	"time"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/intake"
	"github.com/sluice/sluice/internal/journal"
	"github.com/sluice/sluice/internal/message"
)

// step is one request on its way through a batch. Without an action, its reply
// was settled when it was prepared.
type step struct {
	cmd   *command
	args  arguments
	act   action
	reply reply
	muted bool
	// malformed is why it has no action, if its arguments were wrong.
	malformed error
}

// push is a message that goes out ahead of the reply of step before.
type push struct {
	before int
	reply  reply
}

// batch is the requests of one read. Its slices are reused, so that the
// commonest commands allocate nothing.
type batch struct {
	steps []step
	// replied <= decided <= len(steps)
	replied, decided int
	// waiting means that steps[decided] is with the engine's waiters.
	waiting bool
	pushes  []push
	// endsBatch is set by a command that changes how later ones are prepared.
	endsBatch bool
	// fullSince is when a step found no room, unless one has got some since. Once it
	// times out the rest fail at once, so that the client is answered before it resends.
	fullSince message.Millis

	args     arguments
	payloads []byte
	ids      []message.ID
	adds     pool[addRequest]
	acks     pool[ackRequest]
	// added is the names of the streams that the adds go to, until they are decided.
	added [][]byte
}

// pool lends values until the end of the batch.
type pool[T any] struct {
	values []*T
	lent   int
}

// get returns a value as its last user left it.
func (p *pool[T]) get() *T {
	if p.lent++; p.lent > len(p.values) {
		p.values = append(p.values, new(T))
	}
	return p.values[p.lent-1]
}

func (b *batch) reset() {
	// The budget covers only the input, so the copies of a large request do not stay.
	const maxKeptPayloads, maxKeptArgs = 2 * intake.BusySize, 64 << 10
	if cap(b.payloads) > maxKeptPayloads || cap(b.args) > maxKeptArgs {
		*b = batch{}
	}
	clear(b.steps)
	b.steps, b.args, b.payloads, b.ids = b.steps[:0], b.args[:0], b.payloads[:0], b.ids[:0]
	b.replied, b.decided, b.adds.lent, b.acks.lent = 0, 0, 0, 0
	b.endsBatch, b.fullSince, b.added = false, 0, b.added[:0]
}

// prepareBatch turns the complete requests of the input into steps.
func (c *conn) prepareBatch() {
	for !c.last && !c.endsBatch && len(c.steps) < maxBatchSteps {
		start := len(c.args)
		all, size, err := c.parser.Parse(c.in.Unparsed(), c.args)
		if size, err = c.limitStranger(size, err); err != nil {
			c.steps, c.last = append(c.steps, step{reply: errorReply(err)}), true
		}
		if size == 0 {
			return
		}
		c.args = all
		c.in.Take(size)
		if args := all[start:len(all):len(all)]; len(args) > 0 {
			c.prepareRequest(args)
		}
	}
}

func (c *conn) prepareRequest(args arguments) {
	cmd, err := c.server.commands.resolve(args, c.previous)
	c.previous = cmd
	if err == nil && cmd.flags&beforeLogin == 0 && c.visit.User() == nil {
		err = errNoLogin
	}
	if err == nil && cmd.flags&whileSubscribed == 0 && c.onlyListens() {
		err = errorf("ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context", cmd.fullName)
	}
	s := step{cmd: cmd, args: args}
	switch {
	case cmd == nil && oneOf(args[0], "post", "host:") != "":
		c.refuseWebRequest()
		return
	case err != nil:
		s.act, s.reply = c.reject(cmd, err)
	case c.multi != nil && cmd.flags&immediate == 0:
		s.reply = c.enqueue(cmd, args)
	default:
		c.prepare(&s)
	}
	s.muted = c.replies.muted()
	c.steps = append(c.steps, s)
}

func (c *conn) prepare(s *step) {
	if s.act, s.malformed = s.cmd.prepare(c, s.args); s.malformed != nil {
		s.act, s.reply = nil, errorReply(s.malformed)
	}
}

// refuseWebRequest stops a browser that a page has pointed at this port before
// the body of its request can run as commands.
func (c *conn) refuseWebRequest() {
	c.last = true
	c.reset()
	s, now := c.server, time.Now().Unix()
	if last := s.webWarnedAt.Load(); now-last >= 60 && s.webWarnedAt.CompareAndSwap(last, now) {
		s.opts.Logger.Warn("closed a connection that sent HTTP to the Redis port", "address", c.socket.RemoteAddr().String())
	}
}

// runBatch decides and answers the steps: in one Do, unless one of them blocks
// or their replies are large.
func (c *conn) runBatch() error {
	for {
		position, err := c.server.engine.Do(c.server.stopping, c.decideAll)
		c.answer(position)
		switch {
		case errors.Is(err, context.Canceled):
			return errClosing
		case err != nil:
			return asReplyError(err)
		case c.waiting && c.w.failure == nil:
			if err := c.await(); err != nil {
				return err
			}
		case c.loginIsDue() && c.w.failure == nil:
			c.finishLogin()
		}
		if c.w.failure != nil {
			return c.w.failure
		}
		if c.replied == len(c.steps) {
			c.reset()
			return nil
		}
	}
}

// decide runs under the engine's lock, and goes on from where it last stopped.
func (c *conn) decide(tx *engine.Tx) error {
	c.rows, c.profile.queued, tx.Patience.Since = 0, c.multi.length(), c.fullSince
	if len(c.steps) > 0 {
		c.profile.lastActive = tx.Now()
	}
	if len(c.added) > 1 {
		tx.Warm(c.namespace, c.added)
		c.added = c.added[:0]
	}
	for ; !c.killed; c.decided++ {
		c.collectPushes(tx)
		if c.decided == len(c.steps) || c.rows > maxBatchRows || c.loginIsDue() {
			return nil
		}
		s := &c.steps[c.decided]
		if s.act == nil {
			continue
		}
		c.profile.lastCommand = s.cmd
		outcome, err := c.execute(tx, s)
		if err != nil {
			if !c.wait.begin(tx, s, err) {
				return err
			}
			c.waiting = true
			return nil
		}
		s.reply = outcome
		tx.FollowUp()
	}
	return errClosing
}

// execute runs a step's action, whose failure is its reply. The only errors are
// those that leave it to be run again: a retry, a *blockage or ErrMustWait.
func (c *conn) execute(tx *engine.Tx, s *step) (reply, error) {
	if err := c.authorize(tx, s); err != nil {
		c.dropHalfRead()
		return errorReply(err), nil
	}
	server := c.server
	if s.cmd.flags&write != 0 {
		server.author = c
	}
	outcome, err := s.act(tx)
	if s.cmd.flags&write != 0 {
		server.author = nil
	}
	if err != nil {
		if _, blocks := err.(*blockage); blocks || err == engine.ErrMustWait || engine.IsRetry(err) {
			return nil, err
		}
		outcome = errorReply(err)
	} else if c.wait.blocked {
		c.wait.succeeded = true
	}
	server.processed++
	c.profile.commands++
	if c.tracker != nil {
		if s.cmd.flags&readonly != 0 {
			server.tracking.noteRead(c, s.cmd.keysIn(s.args))
		}
		if s.cmd.flags&keepsCaching == 0 && !c.transacting {
			c.tracker.opted = false
		}
	}
	return outcome, nil
}

// announcePush needs the engine's lock.
func (c *conn) announcePush() {
	if !c.hasPushes.Swap(true) {
		c.interrupt()
	}
}

func (c *conn) collectPushes(tx *engine.Tx) {
	if !c.hasPushes.Load() {
		return
	}
	c.hasPushes.Store(false)
	if c.tracker != nil {
		c.pushes = append(c.pushes, push{c.decided, c.takeInvalidations()})
	}
	if c.subscriber != nil {
		c.pushes = append(c.pushes, push{c.decided, c.takeMessages(tx)})
	}
	c.dependOnAll(tx)
}

// dependOnAll is for a reply that shows a change to keys that it did not read.
// It needs busy.
func (c *conn) dependOnAll(tx *engine.Tx) { c.position = tx.Position() }

// answer encodes what has been decided, to be sent once position is committed.
func (c *conn) answer(position journal.Position) {
	c.position = max(c.position, position)
	for ; ; c.replied++ {
		for len(c.pushes) > 0 && c.pushes[0].before == c.replied {
			c.pushes[0].reply(&c.w)
			c.pushes = c.pushes[1:]
		}
		if c.replied == c.decided {
			break
		}
		s := &c.steps[c.replied]
		c.w.encode(s.reply, s.muted)
	}
	c.w.Flush()
}
