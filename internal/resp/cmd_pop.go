package resp

import (
	"bytes"
	"errors"
	"math"
	"math/big"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/engine"
)

func popCommands() []*command {
	two, allButLast := keySpec{1, 2}, keySpec{1, -2}
	return []*command{
		{name: "lpop", arity: -2, flags: write | fast, keys: firstArgument(), summary: "Takes elements from the left of a list.", prepare: popFrom(engine.Left)},
		{name: "rpop", arity: -2, flags: write | fast, keys: firstArgument(), summary: "Takes elements from the right of a list.", prepare: popFrom(engine.Right)},
		{name: "blpop", arity: -3, flags: write | blocking, keys: allButLast, summary: "Waits to take an element from the left of a list.", prepare: blockingPop(engine.Left)},
		{name: "brpop", arity: -3, flags: write | blocking, keys: allButLast, summary: "Waits to take an element from the right of a list.", prepare: blockingPop(engine.Right)},
		{name: "lmpop", arity: -4, flags: write | movableKeys, findKeys: countedKeys(1), summary: "Takes elements from the first list that has any.", prepare: multiPop(false)},
		{name: "blmpop", arity: -5, flags: write | blocking | movableKeys, findKeys: countedKeys(2), summary: "LMPOP that waits.", prepare: multiPop(true)},
		{name: "lmove", arity: 5, flags: write | denyOOM, keys: two, summary: "Moves an element from one list to another.", prepare: move(true, false)},
		{name: "blmove", arity: 6, flags: write | denyOOM | blocking, keys: two, summary: "LMOVE that waits.", prepare: move(true, true)},
		{name: "rpoplpush", arity: 3, flags: write | denyOOM, keys: two, summary: "LMOVE from the right to the left.", prepare: move(false, false)},
		{name: "brpoplpush", arity: 4, flags: write | denyOOM | blocking, keys: two, summary: "RPOPLPUSH that waits.", prepare: move(false, true)},
	}
}

func popFrom(end engine.End) preparer {
	return func(c *conn, args arguments) (_ action, err error) {
		count, missing := int64(1), reply(nullReply)
		if len(args) > 3 {
			return nil, wrongArity(string(bytes.ToLower(args[0])))
		} else if len(args) == 3 {
			count, err = parseNatural(args[2], "ERR value is out of range, must be positive")
			missing = nullArrayReply
		}
		return func(tx *engine.Tx) (reply, error) {
			elements, err := tx.Pop(c.key(args[1]), end, clampCount(count), nil)
			c.rows += len(elements)
			switch {
			case err != nil || len(elements) == 0 && count > 0:
				return missing, unlessMissing(err)
			case len(args) == 2:
				return bulk(elements[0]), nil
			}
			return func(w *encoder) { w.Strings(elements) }, nil
		}, err
	}
}

// listWait is how a command waits for a list to have an element.
type listWait struct {
	names   arguments
	blocks  bool
	timeout time.Duration
}

// parseSeconds reads a timeout.
func parseSeconds(arg []byte) (time.Duration, error) {
	if string(arg) == "0" {
		return 0, nil
	}
	seconds, ok := parseFloat(arg)
	if !ok {
		return 0, replyError("ERR timeout is not a float or out of range")
	}
	millis := seconds.Mul(seconds, big.NewFloat(1000))
	ms, accuracy := millis.Int64()
	if accuracy == big.Below && ms < math.MaxInt64 {
		ms++
	}
	if ms < 0 {
		return 0, errNegativeTimeout
	}
	return timeoutOf(ms)
}

// stillEmpty reports that a blocked command has nothing to try: it ignores keys that become other types.
func (w *listWait) stillEmpty(c *conn, tx *engine.Tx) bool {
	return c.wait.blocked && !slices.ContainsFunc(w.names, func(name []byte) bool {
		list, err := tx.List(c.key(name))
		return err == nil && list.Len() > 0
	})
}

func (w *listWait) block(c *conn, otherwise reply) (reply, error) {
	if !w.blocks || c.transacting {
		return otherwise, nil
	}
	return nil, c.blockage(w.names, w.timeout, "list")
}

// popRequest takes from the first of some lists that has elements.
type popRequest struct {
	conn *conn
	listWait
	end engine.End
	// count is 0 for one element that is not in an array.
	count int

	name     []byte
	elements []string
	one      [1]string
}

func (r *popRequest) decide(tx *engine.Tx) (_ reply, err error) {
	c := r.conn
	// Which list would give is not known yet, so none may count on the room.
	if c.rehearsing && len(r.names) > 1 || r.stillEmpty(c, tx) {
		return r.block(c, nullArrayReply)
	}
	for _, r.name = range r.names {
		if r.elements, err = tx.Pop(c.key(r.name), r.end, max(1, r.count), r.one[:0]); len(r.elements) > 0 {
			c.rows += len(r.elements)
			return r.encode, nil
		} else if unlessMissing(err) != nil {
			return nil, err
		}
	}
	return r.block(c, nullArrayReply)
}

func (r *popRequest) encode(w *encoder) {
	w.Array(2)
	if w.Bulk(r.name); r.count == 0 {
		w.String(r.elements[0])
	} else {
		w.Strings(r.elements)
	}
}

func blockingPop(end engine.End) preparer {
	return func(c *conn, args arguments) (action, error) {
		last := len(args) - 1
		timeout, err := parseSeconds(args[last])
		return (&popRequest{conn: c, listWait: listWait{args[1:last], true, timeout}, end: end}).decide, err
	}
}

// countedKeys finds the keys that follow their number, which is at an index.
func countedKeys(index int) func(arguments) arguments {
	return func(args arguments) arguments {
		if count, err := parseInt(args[index]); err == nil && count > 0 && count < int64(len(args)-index) {
			return args[index+1:][:count]
		}
		return nil
	}
}

func parseEnd(arg []byte) (engine.End, error) {
	switch oneOf(arg, "left", "right") {
	case "left":
		return engine.Left, nil
	case "right":
		return engine.Right, nil
	}
	return 0, errSyntax
}

func multiPop(blocks bool) preparer {
	return func(c *conn, args arguments) (action, error) {
		const errKeys, errCount = replyError("ERR numkeys should be greater than 0"), replyError("ERR count should be greater than 0")
		r, rest := &popRequest{conn: c, listWait: listWait{blocks: blocks}}, args[1:]
		if blocks {
			rest = rest[1:]
		}
		keys, err := parseAtLeast(rest[0], 1, errKeys, errKeys)
		if err != nil {
			return nil, err
		}
		if keys >= int64(len(rest)-1) {
			return nil, errSyntax
		}
		r.names, rest = rest[1:1+keys], rest[1+keys:]
		r.end, err = parseEnd(rest[0])
		for rest = rest[1:]; err == nil && len(rest) > 0; rest = rest[2:] {
			if len(rest) == 1 || r.count != 0 || !is(rest[0], "count") {
				return nil, errSyntax
			}
			var count int64
			count, err = parseAtLeast(rest[1], 1, errCount, errCount)
			r.count = clampCount(count)
		}
		if r.count = max(1, r.count); err == nil && blocks {
			r.timeout, err = parseSeconds(args[1])
		}
		return r.decide, err
	}
}

func move(namesEnds, blocks bool) preparer {
	return func(c *conn, args arguments) (_ action, err error) {
		from, to, wait := engine.Right, engine.Left, listWait{names: args[1:2], blocks: blocks}
		if namesEnds {
			if from, err = parseEnd(args[3]); err == nil {
				to, err = parseEnd(args[4])
			}
		}
		if err == nil && blocks {
			wait.timeout, err = parseSeconds(args[len(args)-1])
		}
		return func(tx *engine.Tx) (reply, error) {
			if blocks && wait.stillEmpty(c, tx) {
				return wait.block(c, nullReply)
			}
			element, moved, err := tx.Move(c.key(args[1]), from, c.key(args[2]), to)
			if moved || unlessMissing(err) != nil && (!blocks || !errors.Is(err, engine.ErrMustWait)) {
				return bulk(element), err
			}
			return wait.block(c, nullReply)
		}, err
	}
}
