package resp

import (
	"errors"
	"fmt"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/message"
)

func stringCommands() []*command {
	const setter = write | denyOOM
	return []*command{
		{name: "set", arity: -3, flags: setter, keys: firstArgument(), summary: "Makes a key a string.", prepare: set},
		{name: "setnx", arity: 3, flags: setter | fast, keys: firstArgument(), summary: "Sets a key that does not exist.", prepare: setIfMissing},
		{name: "setex", arity: 4, flags: setter, keys: firstArgument(), summary: "Sets a key for some seconds.", prepare: setExpiring("ex")},
		{name: "psetex", arity: 4, flags: setter, keys: firstArgument(), summary: "Sets a key for some milliseconds.", prepare: setExpiring("px")},
		{name: "get", arity: 2, flags: readonly | fast, keys: firstArgument(), summary: "Reads a string.", prepare: get},
		{name: "mget", arity: -2, flags: readonly | fast, keys: allArguments(), summary: "Reads strings.", prepare: getMany},
		{name: "getdel", arity: 2, flags: write | fast, keys: firstArgument(), summary: "Reads a string and deletes it.", prepare: getAndDelete},
		{name: "digest", arity: 2, flags: readonly | fast, keys: firstArgument(), summary: "Gives a string's hash.", prepare: getDigest},
	}
}

// setOptions are those of SET, as lower-case keywords with their values.
type setOptions struct {
	// existence is "nx" or "xx", comparison one of the "if" options, and expiry the rest.
	existence, comparison, expiry string
	compared, time                []byte
	returnsOld                    bool
}

func (o *setOptions) parse(args arguments) error {
	// An option may repeat, but not follow another of its kind.
	choose := func(kind *string, option string) bool {
		previous := *kind
		*kind = option
		return previous == "" || previous == option
	}
	for ; len(args) > 0; args = args[1:] {
		ok, hasValue := true, len(args) > 1
		switch option := oneOf(args[0], "nx", "xx", "get", "keepttl", "ex", "px", "exat", "pxat", "ifeq", "ifne", "ifdeq", "ifdne"); option {
		case "nx", "xx":
			ok = choose(&o.existence, option)
		case "get":
			o.returnsOld = true
		case "keepttl":
			ok = choose(&o.expiry, option)
		case "ex", "px", "exat", "pxat":
			if ok = hasValue && choose(&o.expiry, option); ok {
				o.time, args = args[1], args[1:]
			}
		case "":
			ok = false
		default:
			if ok = hasValue && o.existence == "" && choose(&o.comparison, option); ok {
				o.compared, args = args[1], args[1:]
			}
		}
		if !ok {
			return errSyntax
		}
	}
	return nil
}

func (o *setOptions) expiresAt(tx *engine.Tx, command []byte) (message.Millis, error) {
	if o.time == nil {
		return 0, nil
	}
	scale := timeScale{unit: 1, fromNow: !strings.HasSuffix(o.expiry, "at")}
	if o.expiry[0] == 'e' {
		scale.unit = 1000
	}
	n, err := parseInt(o.time)
	if err != nil {
		return 0, err
	}
	return scale.time(tx, n, 1, command)
}

// allows takes the outcome of reading the key as a string.
func (o *setOptions) allows(old string, read error) (bool, error) {
	exists := !isMissing(read)
	switch {
	case o.existence == "nx" && exists, o.existence == "xx" && !exists:
		return false, nil
	case o.comparison == "":
		return true, nil
	case !exists:
		return strings.HasSuffix(o.comparison, "ne"), nil
	case read != nil:
		return false, read
	}
	same := old == string(o.compared)
	if strings.HasPrefix(o.comparison, "ifd") {
		if len(o.compared) != 16 {
			return false, replyError("ERR must be exactly 16 hexadecimal characters")
		}
		same = is(o.compared, digest(old))
	}
	return same == strings.HasSuffix(o.comparison, "eq"), nil
}

func digest(value string) string { return fmt.Sprintf("%016x", xxh3.HashString(value)) }

// action answers done or refused, unless it is to return the old value.
func (o *setOptions) action(c *conn, args arguments, value string, done, refused reply) action {
	return func(tx *engine.Tx) (reply, error) {
		key, done, refused := c.key(args[1]), done, refused
		at, err := o.expiresAt(tx, args[0])
		if err != nil {
			return nil, err
		}
		old, read := tx.Text(key)
		if o.returnsOld {
			if done = nullReply; read == nil {
				done = bulk(old.Value)
			} else if !isMissing(read) {
				return nil, read
			}
			refused = done
		}
		if allowed, err := o.allows(old.Value, read); !allowed {
			return refused, err
		}
		if o.expiry == "keepttl" {
			at, _ = tx.Expiry(key)
		} else if at != 0 && at <= tx.Now() {
			return done, unlessMissing(tx.Delete(key))
		}
		return done, tx.SetText(key, engine.Text{Value: value, ExpiresAt: at})
	}
}

func set(c *conn, args arguments) (action, error) {
	o := new(setOptions)
	return o.action(c, args, string(args[2]), okReply, nullReply), o.parse(args[3:])
}

func setIfMissing(c *conn, args arguments) (action, error) {
	return (&setOptions{existence: "nx"}).action(c, args, string(args[2]), boolean(true), boolean(false)), nil
}

func setExpiring(expiry string) preparer {
	return func(c *conn, args arguments) (action, error) {
		return (&setOptions{expiry: expiry, time: args[2]}).action(c, args, string(args[3]), okReply, nil), nil
	}
}

// onString is the action of a command that answers null unless its key is a string.
func (c *conn) onString(args arguments, do func(tx *engine.Tx, value string) (reply, error)) action {
	return func(tx *engine.Tx) (reply, error) {
		text, err := tx.Text(c.key(args[1]))
		if err != nil {
			return nullReply, unlessMissing(err)
		}
		return do(tx, text.Value)
	}
}

func get(c *conn, args arguments) (action, error) {
	return c.onString(args, func(_ *engine.Tx, value string) (reply, error) { return bulk(value), nil }), nil
}

func getAndDelete(c *conn, args arguments) (action, error) {
	return c.onString(args, func(tx *engine.Tx, value string) (reply, error) { return bulk(value), tx.Delete(c.key(args[1])) }), nil
}

func getDigest(c *conn, args arguments) (action, error) {
	return c.onString(args, func(_ *engine.Tx, value string) (reply, error) {
		return func(w *encoder) { w.String(digest(value)) }, nil
	}), nil
}

func getMany(c *conn, args arguments) (action, error) {
	return func(tx *engine.Tx) (reply, error) {
		values := make([]reply, len(args)-1)
		for i, name := range args[1:] {
			text, err := tx.Text(c.key(name))
			if values[i] = bulk(text.Value); isMissing(err) || errors.Is(err, engine.ErrWrongType) {
				values[i] = nullReply
			}
		}
		c.rows += len(values)
		return func(w *encoder) { array(w, values, func(r reply) { r(w) }) }, nil
	}, nil
}
