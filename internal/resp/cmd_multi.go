package resp

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/engine"
)

func transactionCommands() []*command {
	return []*command{
		{name: "multi", arity: 1, flags: fast | immediate | keepsCaching, summary: "Starts queueing commands.", prepare: multi},
		{name: "exec", arity: 1, flags: immediate, summary: "Runs the queued commands as one.", prepare: exec},
		{name: "discard", arity: 1, flags: fast | immediate, summary: "Drops the queued commands.", prepare: discard},
		{name: "watch", arity: -2, flags: fast | immediate, keys: allArguments(), summary: "Makes EXEC fail if a key changes first.", prepare: watchKeys},
		{name: "unwatch", arity: 1, flags: fast, summary: "Forgets the watched keys.", prepare: unwatchKeys},
	}
}

// queue is an open MULTI. Its steps own their arguments.
type queue struct {
	steps []step
	bytes int64
	// refused means that a command could not be queued, so EXEC will fail.
	refused bool
}

func (q *queue) length() int {
	if q == nil {
		return -1
	}
	return len(q.steps)
}

func multi(c *conn, _ arguments) (action, error) {
	if c.multi != nil {
		return nil, replyError("ERR MULTI calls can not be nested")
	}
	c.multi = &queue{}
	return just(okReply), nil
}

func queuedReply(w *encoder) { w.Status("QUEUED") }

func (c *conn) enqueue(cmd *command, args arguments) reply {
	const stepCost, argumentCost = 256, 24
	q, size := c.multi, 0
	for _, arg := range args {
		size += len(arg)
	}
	var err error
	if cmd.flags&noMulti != 0 || c.logsIn(cmd, args) {
		err = replyError("ERR Command not allowed inside a transaction")
	} else if !q.refused {
		limit := max(maxQueuedBytes, 2*int64(c.server.limits.Request))
		err = c.charge("the queued commands", &q.bytes, int64(stepCost+len(args)*argumentCost+size), limit)
	}
	if err != nil {
		c.refuseQueue()
		return errorReply(err)
	}
	if !q.refused {
		owned, data := make(arguments, len(args)), slices.Concat(args...)
		for i, arg := range args {
			owned[i], data = data[:len(arg):len(arg)], data[len(arg):]
		}
		q.steps = append(q.steps, step{cmd: cmd, args: owned})
	}
	return queuedReply
}

func (c *conn) refuseQueue() {
	if c.multi != nil {
		c.discardQueue()
		c.multi = &queue{refused: true}
	}
}

func (c *conn) discardQueue() {
	if c.multi != nil {
		c.refund(c.multi.bytes)
		c.multi = nil
	}
}

// reject handles a request that names no command, or has the wrong arity for cmd.
func (c *conn) reject(cmd *command, err error) (action, reply) {
	if cmd != nil && cmd.fullName == "exec" {
		return c.endTransaction(errorReply(abortedBy(strings.TrimPrefix(string(asReplyError(err)), "ERR ")))), nil
	}
	c.refuseQueue()
	return nil, errorReply(err)
}

func abortedBy(cause string) error {
	return replyError("EXECABORT Transaction discarded because of: " + cause)
}

func (c *conn) endTransaction(outcome reply) action {
	c.discardQueue()
	return c.unwatching(outcome)
}

func discard(c *conn, _ arguments) (action, error) {
	if c.multi == nil {
		return nil, replyError("ERR DISCARD without MULTI")
	}
	return c.endTransaction(okReply), nil
}

func exec(c *conn, _ arguments) (action, error) {
	switch {
	case c.multi == nil:
		return nil, replyError("ERR EXEC without MULTI")
	case c.multi.refused:
		return c.endTransaction(errorReply(replyError("EXECABORT Transaction discarded because of previous errors."))), nil
	}
	steps := c.multi.steps
	c.discardQueue()
	for i := range steps {
		c.prepare(&steps[i])
	}
	return func(tx *engine.Tx) (reply, error) {
		if c.watchedKeyChanged(tx) {
			c.unwatch()
			c.dependOnAll(tx)
			return nullArrayReply, nil
		}
		c.transacting = true
		err := tx.Atomically(func() { c.rehearse(tx, steps) }, func() { c.transact(tx, steps) })
		if c.transacting = false; engine.IsRetry(err) {
			return nil, err
		}
		if c.unwatch(); err != nil {
			return nil, abortedBy(string(asReplyError(err)))
		}
		return func(w *encoder) { array(w, steps, func(s step) { w.encode(s.reply, false) }) }, nil
	}, nil
}

func (c *conn) rehearse(tx *engine.Tx, steps []step) {
	database := c.profile.database
	c.rehearsing = true
	// Redis lets one command fail and the others run, which would acknowledge work that was not done.
	strict := slices.ContainsFunc(steps, func(s step) bool { return s.cmd.flags&insists != 0 })
	for i := range steps {
		s := &steps[i]
		if s.act != nil {
			if denied := c.authorize(tx, s); denied != nil {
				tx.Insist(denied)
				break
			}
		}
		err := s.malformed
		if s.act != nil && s.cmd.flags&(write|readonly|rehearsed) != 0 {
			_, err = s.act(tx) // the engine notes what it would need
		}
		if strict {
			tx.Insist(err)
		}
	}
	c.rehearsing = false
	c.useDatabase(database)
}

func (c *conn) transact(tx *engine.Tx, steps []step) {
	for i := range steps {
		if s := &steps[i]; s.act != nil {
			var err error
			if s.reply, err = c.execute(tx, s); err != nil {
				s.reply = errorReply(err)
			}
		}
	}
	c.rows += len(steps)
}
