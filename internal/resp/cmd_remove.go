package resp

import (
	"math"
	"slices"

	"github.com/sluice/sluice/internal/engine"
)

func removeCommands() []*command {
	return []*command{
		{name: "xtrim", arity: -4, flags: write, keys: firstArgument(), summary: "Removes a stream's oldest messages.", prepare: xtrim},
		{name: "xdel", arity: -3, flags: write | fast, keys: firstArgument(), summary: "Removes messages by ID.", prepare: xdel},
		{name: "xdelex", arity: -5, flags: write | fast, keys: firstArgument(), summary: "Removes messages by ID, with regard to groups.", prepare: xdelex},
		{name: "xackdel", arity: -6, flags: write | fast, keys: firstArgument(), summary: "Acknowledges messages and removes them.", prepare: xackdel},
	}
}

// referenceOption is KEEPREF, DELREF or ACKED, of which a command takes one.
type referenceOption struct {
	value engine.References
	given bool
}

func (o *referenceOption) take(arg []byte) bool {
	switch {
	case o.given:
		return false
	case is(arg, "delref"):
		o.value = engine.DeleteReferences
	case is(arg, "acked"):
		o.value = engine.OnlyAcknowledged
	case !is(arg, "keepref"):
		return false
	}
	o.given = true
	return true
}

// trimOptions are those that XADD and XTRIM share. Trimming is always exact, so
// all that "~" does is to allow a LIMIT.
type trimOptions struct {
	engine.Trim
	references           referenceOption
	approximate, limited bool
}

// take reads one option, and returns how many arguments it used: 0 if it is not one of these.
func (o *trimOptions) take(args arguments) (used int, err error) {
	switch option := args[0]; {
	case o.references.take(option):
		o.References = o.references.value
		return 1, nil
	case len(args) == 1:
	case is(option, "limit"):
		o.limited = true
		o.Limit, err = parseAtLeast(args[1], 0, errNotInteger, replyError("ERR The LIMIT argument must be >= 0."))
		return 2, err
	case is(option, "maxlen") || is(option, "minid"):
		if o.By != engine.TrimNothing {
			return 0, replyError("ERR syntax error, MAXLEN and MINID options at the same time are not compatible")
		}
		if used = 2; len(args) > 2 && (string(args[1]) == "~" || string(args[1]) == "=") {
			used, o.approximate = 3, args[1][0] == '~'
		}
		if is(option, "maxlen") {
			o.By = engine.TrimToLength
			o.MaxLen, err = parseAtLeast(args[used-1], 0, errNotInteger, replyError("ERR The MAXLEN argument must be >= 0."))
		} else {
			o.By = engine.TrimBelowID
			o.MinID, err = parseID(args[used-1], 0)
		}
	}
	return used, err
}

func (o *trimOptions) check(required bool) error {
	switch {
	case o.Limit > 0 && o.By == engine.TrimNothing:
		return replyError("ERR syntax error, LIMIT cannot be used without specifying a trimming strategy")
	case required && o.By == engine.TrimNothing:
		return replyError("ERR syntax error, XTRIM must be called with a trimming strategy")
	case o.limited && !o.approximate:
		return replyError("ERR syntax error, LIMIT cannot be used without the special ~ option")
	}
	return nil
}

func xtrim(c *conn, args arguments) (action, error) {
	var o trimOptions
	for options := args[2:]; len(options) > 0; {
		used, err := o.take(options)
		if err != nil {
			return nil, err
		}
		if used == 0 {
			return nil, errSyntax
		}
		options = options[used:]
	}
	return func(tx *engine.Tx) (reply, error) {
		removed, err := tx.Trim(c.key(args[1]), o.Trim)
		return integer(removed), unlessMissing(err)
	}, o.check(true)
}

func xdel(c *conn, args arguments) (action, error) {
	ids, malformed := parseIDs(args[2:])
	return func(tx *engine.Tx) (reply, error) {
		key := c.key(args[1])
		if err := reportFirst(tx, key, nil, malformed); err != nil {
			return nil, err
		}
		outcomes, err := tx.DeleteMessages(key, ids, engine.KeepReferences)
		deleted := slices.DeleteFunc(outcomes, func(o engine.Outcome) bool { return o != engine.Deleted })
		return integer(len(deleted)), unlessMissing(err)
	}, nil
}

// cutIDs splits "numids id ... rest" after the IDs.
func cutIDs(args arguments, badCount, tooFew error) (ids, rest arguments, err error) {
	n, err := parseAtLeast(args[0], 1, badCount, badCount)
	if err != nil || n > math.MaxInt32 {
		return nil, nil, badCount
	}
	if n >= int64(len(args)) {
		return nil, nil, tooFew
	}
	return args[1 : 1+n], args[1+n:], nil
}

func parseDeleteOptions(options arguments) (ids arguments, _ engine.References, err error) {
	var references referenceOption
	for err == nil && len(options) > 0 {
		switch {
		case references.take(options[0]):
			options = options[1:]
		case is(options[0], "ids") && len(options) > 1:
			ids, options, err = cutIDs(options[1:], replyError("ERR Number of IDs must be a positive integer"),
				replyError("ERR The `numids` parameter must match the number of arguments"))
		default:
			err = errSyntax
		}
	}
	if err == nil && ids == nil {
		err = replyError("ERR IDS option is required")
	}
	return ids, references.value, err
}

// outcomesReply finds none of the IDs in a missing stream or group.
func outcomesReply(outcomes []engine.Outcome, asked int, err error) (reply, error) {
	if isMissing(err) {
		outcomes, err = slices.Repeat([]engine.Outcome{engine.NotFound}, asked), nil
	}
	return func(w *encoder) { array(w, outcomes, func(o engine.Outcome) { w.Int(int64(o)) }) }, err
}

func xdelex(c *conn, args arguments) (action, error) {
	given, references, wrong := parseDeleteOptions(args[2:])
	ids, malformed := parseIDs(given)
	return func(tx *engine.Tx) (reply, error) {
		key := c.key(args[1])
		if err := reportFirst(tx, key, wrong, malformed); err != nil {
			return nil, err
		}
		outcomes, err := tx.DeleteMessages(key, ids, references)
		return outcomesReply(outcomes, len(given), err)
	}, nil
}

func xackdel(c *conn, args arguments) (action, error) {
	given, references, wrong := parseDeleteOptions(args[3:])
	ids, malformed := parseIDs(given)
	return func(tx *engine.Tx) (reply, error) {
		key, group := c.key(args[1]), view(args[2])
		if err := reportFirst(tx, key, wrong, nil); err != nil {
			return nil, err
		}
		if malformed != nil && tx.HasGroup(key, group) == nil {
			return nil, malformed
		}
		c.guardAck(tx, args[1], args[2], ids)
		outcomes, err := tx.AckAndDelete(key, group, ids, references)
		return outcomesReply(outcomes, len(given), err)
	}, nil
}
