package resp

import (
	"cmp"
	"math"

	"github.com/sluice/sluice/internal/engine"
)

func listCommands() []*command {
	pusher := func(name string, end engine.End, create bool, summary string) *command {
		return &command{name: name, arity: -3, flags: write | denyOOM | fast, keys: firstArgument(), summary: summary, prepare: pushTo(end, create)}
	}
	return []*command{
		pusher("lpush", engine.Left, true, "Adds elements at the left of a list."),
		pusher("rpush", engine.Right, true, "Adds elements at the right of a list."),
		pusher("lpushx", engine.Left, false, "Adds elements at the left of a list that exists."),
		pusher("rpushx", engine.Right, false, "Adds elements at the right of a list that exists."),
		{name: "llen", arity: 2, flags: readonly | fast, keys: firstArgument(), summary: "Counts a list's elements.", prepare: llen},
		{name: "lrange", arity: 4, flags: readonly, keys: firstArgument(), summary: "Reads elements between two indexes.", prepare: lrange},
		{name: "lindex", arity: 3, flags: readonly, keys: firstArgument(), summary: "Reads the element at an index.", prepare: lindex},
		{name: "lpos", arity: -3, flags: readonly, keys: firstArgument(), summary: "Finds the indexes of an element.", prepare: lpos},
		{name: "lset", arity: 4, flags: write | denyOOM, keys: firstArgument(), summary: "Replaces the element at an index.", prepare: lset},
		{name: "linsert", arity: 5, flags: write | denyOOM, keys: firstArgument(), summary: "Adds an element beside another.", prepare: linsert},
		{name: "lrem", arity: 4, flags: write, keys: firstArgument(), summary: "Removes the elements with a value.", prepare: lrem},
		{name: "ltrim", arity: 4, flags: write, keys: firstArgument(), summary: "Keeps only the elements between two indexes.", prepare: ltrim},
	}
}

const errSignedRange = replyError("ERR value is out of range, value must between -9223372036854775807 and 9223372036854775807")

func pushTo(end engine.End, create bool) preparer {
	return func(c *conn, args arguments) (action, error) {
		elements := make([]string, len(args)-2)
		for i, arg := range args[2:] {
			elements[i] = string(arg)
		}
		return func(tx *engine.Tx) (reply, error) {
			pushed, err := tx.Push(c.key(args[1]), end, elements, create)
			if pushed.Dropped {
				return nullReply, nil
			}
			return integer(pushed.Length), unlessMissing(err)
		}, nil
	}
}

// onList is the action of a command whose first argument is a list.
func (c *conn) onList(args arguments, missing reply, do func(tx *engine.Tx, key engine.Key, list engine.List) (reply, error)) action {
	return func(tx *engine.Tx) (reply, error) {
		key := c.key(args[1])
		list, err := tx.List(key)
		if err != nil {
			return missing, unlessMissing(err)
		}
		return do(tx, key, list)
	}
}

func llen(c *conn, args arguments) (action, error) {
	return c.onList(args, integer(0), func(_ *engine.Tx, _ engine.Key, list engine.List) (reply, error) {
		return integer(list.Len()), nil
	}), nil
}

// indexRange is two inclusive indexes. A negative one counts from the right.
type indexRange struct{ first, last int64 }

func parseIndexRange(args arguments) (r indexRange, err error) {
	if r.first, err = parseInt(args[0]); err == nil {
		r.last, err = parseInt(args[1])
	}
	return r, err
}

func fromLeft(index int64, length int) int64 {
	if index < 0 {
		return index + int64(length)
	}
	return index
}

// within is the range as [from, to) of a list.
func (r indexRange) within(length int) (from, to int) {
	first, last := max(0, fromLeft(r.first, length)), min(fromLeft(r.last, length), int64(length)-1)
	if first > last {
		return 0, 0
	}
	return int(first), int(last) + 1
}

func lrange(c *conn, args arguments) (action, error) {
	r, err := parseIndexRange(args[2:])
	return c.onList(args, emptyArrayReply, func(_ *engine.Tx, _ engine.Key, list engine.List) (reply, error) {
		elements := list.Slice(r.within(list.Len()))
		c.rows += len(elements)
		return func(w *encoder) { w.Strings(elements) }, nil
	}), err
}

func ltrim(c *conn, args arguments) (action, error) {
	r, err := parseIndexRange(args[2:])
	return c.onList(args, okReply, func(tx *engine.Tx, key engine.Key, list engine.List) (reply, error) {
		from, to := r.within(list.Len())
		if err := tx.Splice(key, to, list.Len()-to); err != nil || from == 0 {
			return okReply, err
		}
		return okReply, tx.Splice(key, 0, from)
	}), err
}

// parseIndex returns -1 for an index outside the list.
func parseIndex(arg []byte, list engine.List) (int, error) {
	index, err := parseInt(arg)
	if index = fromLeft(index, list.Len()); err != nil || index < 0 || index >= int64(list.Len()) {
		return -1, err
	}
	return int(index), nil
}

func lindex(c *conn, args arguments) (action, error) {
	return c.onList(args, nullReply, func(_ *engine.Tx, _ engine.Key, list engine.List) (reply, error) {
		index, err := parseIndex(args[2], list)
		if index < 0 {
			return nullReply, err
		}
		return bulk(list.At(index)), nil
	}), nil
}

func lset(c *conn, args arguments) (action, error) {
	return c.onList(args, errorReply(errNoKey), func(tx *engine.Tx, key engine.Key, list engine.List) (reply, error) {
		index, err := parseIndex(args[2], list)
		if index < 0 {
			return nil, cmp.Or[error](err, replyError("ERR index out of range"))
		}
		return okReply, tx.Splice(key, index, 1, string(args[3]))
	}), nil
}

// search looks for an element.
type search struct {
	fromRight bool
	// skip is the matches to pass over. count and within are 0 for no limit.
	skip, count, within int64
}

// search returns indexes, in its own order.
func (c *conn) search(list engine.List, element []byte, s search) (found []int) {
	for n := range min(list.Len(), countOrAll(s.within)) {
		c.rows++
		index := n
		if s.fromRight {
			index = list.Len() - 1 - n
		}
		if list.At(index) != string(element) {
			continue
		}
		if s.skip--; s.skip < 0 {
			if found = append(found, index); len(found) == countOrAll(s.count) {
				break
			}
		}
	}
	return found
}

func linsert(c *conn, args arguments) (action, error) {
	side := oneOf(args[2], "before", "after")
	if side == "" {
		return nil, errSyntax
	}
	return c.onList(args, integer(0), func(tx *engine.Tx, key engine.Key, list engine.List) (reply, error) {
		found := c.search(list, args[3], search{count: 1})
		if len(found) == 0 {
			return integer(-1), nil
		}
		if side == "after" {
			found[0]++
		}
		err := tx.Splice(key, found[0], 0, string(args[4]))
		return integer(list.Len()), err
	}), nil
}

func lrem(c *conn, args arguments) (action, error) {
	count, err := parseAtLeast(args[2], -math.MaxInt64, errNotInteger, errSignedRange)
	return c.onList(args, integer(0), func(tx *engine.Tx, key engine.Key, list engine.List) (reply, error) {
		found := c.search(list, args[3], search{fromRight: count < 0, count: max(count, -count)})
		return integer(len(found)), tx.DeleteElements(key, found)
	}), err
}

func lpos(c *conn, args arguments) (action, error) {
	s, several, missing := search{count: 1}, false, reply(nullReply)
	for options := args[3:]; len(options) > 0; options = options[2:] {
		var err error
		switch option := oneOf(options[0], "rank", "count", "maxlen"); {
		case len(options) == 1 || option == "":
			err = errSyntax
		case option == "rank":
			var rank int64
			if rank, err = parseAtLeast(options[1], -math.MaxInt64, errNotInteger, errSignedRange); err == nil && rank == 0 {
				err = replyError("ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... or use negative to start from the end of the list")
			}
			s.fromRight, s.skip = rank < 0, max(rank, -rank)-1
		case option == "count":
			s.count, err = parseNatural(options[1], "ERR COUNT can't be negative")
			several, missing = true, emptyArrayReply
		default:
			s.within, err = parseNatural(options[1], "ERR MAXLEN can't be negative")
		}
		if err != nil {
			return nil, err
		}
	}
	return c.onList(args, missing, func(_ *engine.Tx, _ engine.Key, list engine.List) (reply, error) {
		switch found := c.search(list, args[2], s); {
		case len(found) == 0:
			return missing, nil
		case several:
			return func(w *encoder) { array(w, found, w.count) }, nil
		default:
			return integer(found[0]), nil
		}
	}), nil
}
