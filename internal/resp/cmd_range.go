package resp

import (
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/message"
)

func rangeCommands() []*command {
	return []*command{
		{name: "xlen", arity: 2, flags: readonly | fast, keys: firstArgument(), summary: "Counts a stream's messages.", prepare: xlen},
		{name: "xrange", arity: -4, flags: readonly, keys: firstArgument(), summary: "Reads messages between two IDs.", prepare: xrange},
		{name: "xrevrange", arity: -4, flags: readonly, keys: firstArgument(), summary: "Reads messages between two IDs, newest first.", prepare: xrevrange},
	}
}

func xlen(c *conn, args arguments) (action, error) {
	return func(tx *engine.Tx) (reply, error) {
		n, err := tx.Len(c.key(args[1]))
		return integer(n), unlessMissing(err)
	}, nil
}

func xrange(c *conn, args arguments) (action, error) {
	return readRange(c, args, args[2], args[3], (*engine.Tx).Range)
}

func xrevrange(c *conn, args arguments) (action, error) {
	return readRange(c, args, args[3], args[2], (*engine.Tx).RangeBackward)
}

type selector func(tx *engine.Tx, key engine.Key, first, last message.ID, limit int) (engine.Selection, error)

func readRange(c *conn, args arguments, start, end []byte, choose selector) (action, error) {
	first, last, err := parseInterval(start, end)
	count := int64(engine.NoLimit)
	for options := args[4:]; err == nil && len(options) > 0; options = options[2:] {
		if len(options) == 1 || !is(options[0], "count") {
			return nil, errSyntax
		}
		count, err = parseInt(options[1])
	}
	return func(tx *engine.Tx) (reply, error) {
		messages, err := choose(tx, c.key(args[1]), first, last, clampCount(count))
		switch {
		case err != nil:
			return emptyArrayReply, unlessMissing(err)
		case count <= 0:
			return nullArrayReply, nil
		}
		c.rows += messages.Len()
		return func(w *encoder) { w.entries(&messages) }, nil
	}, err
}
