package resp

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/message"
)

func pendingCommands() []*command {
	return []*command{
		{name: "xack", arity: -4, flags: write | fast, keys: firstArgument(), summary: "Acknowledges messages.", prepare: xack},
		{name: "xnack", arity: -7, flags: write | fast, keys: firstArgument(), summary: "Hands pending messages back for any consumer to claim.", prepare: xnack},
		{name: "xpending", arity: -3, flags: readonly, keys: firstArgument(), summary: "Lists or counts the messages that a group has not acknowledged.", prepare: xpending},
	}
}

// ackRequest is an XACK. It is pooled like addRequest.
type ackRequest struct {
	conn        *conn
	name, group []byte
	ids         []message.ID
	malformed   error
	acked       int
	action      action
	reply       reply
}

func xack(c *conn, args arguments) (action, error) {
	r := c.acks.get()
	if r.conn == nil {
		r.conn, r.action, r.reply = c, r.decide, r.encode
	}
	start := len(c.ids)
	c.ids, r.malformed = appendIDs(c.ids, args[3:])
	r.name, r.group, r.ids = args[1], args[2], c.ids[start:]
	return r.action, nil
}

func (r *ackRequest) decide(tx *engine.Tx) (_ reply, err error) {
	key, group := r.conn.key(r.name), view(r.group)
	if r.malformed != nil && tx.HasGroup(key, group) == nil {
		return nil, r.malformed
	}
	r.conn.guardAck(tx, r.name, r.group, r.ids)
	r.acked, err = tx.Ack(key, group, r.ids)
	return r.reply, unlessMissing(err)
}

func (r *ackRequest) encode(w *encoder) { w.count(r.acked) }

// onGroup is the action of a command whose arguments start with a key and a
// group, both of which must exist. That is checked before malformed is reported.
func (c *conn) onGroup(args arguments, malformed error, do func(tx *engine.Tx, key engine.Key, group string) (reply, error)) action {
	return func(tx *engine.Tx) (outcome reply, err error) {
		key, group := c.key(args[1]), view(args[2])
		if malformed != nil {
			err = cmp.Or(tx.HasGroup(key, group), malformed)
		} else {
			outcome, err = do(tx, key, group)
		}
		return outcome, explainMissing(err, args[1], args[2], "")
	}
}

func xnack(c *conn, args arguments) (action, error) {
	ids, options, malformed := parseRelease(args[3], args[4:])
	return c.onGroup(args, malformed, func(tx *engine.Tx, key engine.Key, group string) (reply, error) {
		released, err := tx.Release(key, group, ids, options)
		return integer(released), err
	}), nil
}

func parseRelease(mode []byte, args arguments) (_ []message.ID, o engine.ReleaseOptions, err error) {
	switch oneOf(mode, "silent", "fail", "fatal") {
	case "silent":
		o.Count = engine.CountUndone
	case "fatal":
		o.Count = engine.CountExhausted
	case "":
		err = replyError("ERR mode must be SILENT, FAIL, or FATAL")
	}
	var given arguments
	for err == nil && len(args) > 0 {
		switch {
		case is(args[0], "force"):
			o.Force, args = true, args[1:]
		case is(args[0], "ids") && len(args) > 1:
			given, args, err = cutIDs(args[1:], replyError("ERR numids must be a positive integer"), replyError("ERR number of IDs doesn't match numids"))
		case is(args[0], "retrycount") && len(args) > 1:
			o.Deliveries, err = parseAtLeast(args[1], 0, errNotInteger, replyError("ERR Invalid RETRYCOUNT value, must be >= 0"))
			o.Count, args = engine.CountGiven, args[2:]
		default:
			err = errorf("ERR Unrecognized XNACK option '%s'", clip(args[0]))
		}
	}
	if err == nil && given == nil {
		err = replyError("ERR syntax error, expected IDS keyword")
	}
	ids, malformed := parseIDs(given)
	return ids, o, cmp.Or(err, malformed)
}

func xpending(c *conn, args arguments) (action, error) {
	if len(args) == 3 {
		return c.onGroup(args, nil, c.summarizePending), nil
	}
	filter, err := parsePendingFilter(args[3:])
	return c.onGroup(args, nil, func(tx *engine.Tx, key engine.Key, group string) (reply, error) {
		list, err := tx.Pending(key, group, filter)
		now := tx.Now()
		c.rows += len(list)
		return func(w *encoder) {
			array(w, list, func(p engine.Pending) {
				w.Array(4)
				w.id(p.ID)
				w.String(p.Consumer)
				if p.Released {
					w.Int(-1)
				} else {
					w.elapsed(p.DeliveredAt, now)
				}
				w.Int(p.Deliveries)
			})
		}, err
	}), err
}

func parsePendingFilter(args arguments) (f engine.PendingFilter, err error) {
	if len(args) < 3 || len(args) > 6 {
		return f, errSyntax
	}
	if is(args[0], "idle") {
		idle, err := parseInt(args[1])
		if f.MinIdle, args = message.Millis(idle), args[2:]; err != nil || len(args) < 3 {
			return f, cmp.Or[error](err, errSyntax)
		}
	}
	count, err := parseInt(args[2])
	if err != nil {
		return f, err
	}
	if f.Limit = clampCount(count); len(args) > 3 {
		f.Consumer, f.HasConsumer = view(args[3]), true
	}
	f.First, f.Last, err = parseInterval(args[0], args[1])
	return f, err
}

func (c *conn) summarizePending(tx *engine.Tx, key engine.Key, name string) (reply, error) {
	group, err := tx.Group(key, name)
	if err != nil {
		return nil, err
	}
	consumers, err := tx.Consumers(key, name)
	c.rows += len(consumers)
	return func(w *encoder) {
		w.Array(4)
		w.count(group.Pending)
		if group.Pending == 0 {
			w.Null()
			w.Null()
			w.NullArray()
			return
		}
		w.id(group.FirstPending)
		w.id(group.LastPending)
		owners := slices.DeleteFunc(consumers, func(consumer engine.ConsumerInfo) bool { return consumer.Pending == 0 })
		array(w, owners, func(owner engine.ConsumerInfo) { w.Strings([]string{owner.Name, strconv.Itoa(owner.Pending)}) })
	}, err
}
