package resp

import (
	"bytes"
	"math"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/message"
)

func expiryCommands() []*command {
	setter := func(name string, scale timeScale, summary string) *command {
		return &command{name: name, arity: -3, flags: write | fast, keys: firstArgument(), summary: summary, prepare: scale.expire}
	}
	getter := func(name string, scale timeScale, summary string) *command {
		return &command{name: name, arity: 2, flags: readonly | fast, keys: firstArgument(), summary: summary, prepare: scale.expiry}
	}
	return []*command{
		setter("expire", timeScale{1000, true}, "Has a key deleted after some seconds."),
		setter("pexpire", timeScale{1, true}, "Has a key deleted after some milliseconds."),
		setter("expireat", timeScale{1000, false}, "Has a key deleted at a Unix time in seconds."),
		setter("pexpireat", timeScale{1, false}, "Has a key deleted at a Unix time in milliseconds."),
		getter("ttl", timeScale{1000, true}, "Gives the seconds that a key has left."),
		getter("pttl", timeScale{1, true}, "Gives the milliseconds that a key has left."),
		getter("expiretime", timeScale{1000, false}, "Gives a key's expiry as a Unix time in seconds."),
		getter("pexpiretime", timeScale{1, false}, "Gives a key's expiry as a Unix time in milliseconds."),
		{name: "persist", arity: 2, flags: write | fast, keys: firstArgument(), summary: "Cancels a key's expiry.", prepare: persist},
	}
}

// timeScale is how a command counts time.
type timeScale struct {
	unit    message.Millis
	fromNow bool
}

func (s timeScale) origin(tx *engine.Tx) message.Millis {
	if s.fromNow {
		return tx.Now()
	}
	return 0
}

// expiryCondition is the options NX, XX, GT and LT.
type expiryCondition struct {
	unset, set, later, sooner bool
}

func parseExpiryCondition(options arguments) (c expiryCondition, err error) {
	for _, option := range options {
		switch oneOf(option, "nx", "xx", "gt", "lt") {
		case "nx":
			c.unset = true
		case "xx":
			c.set = true
		case "gt":
			c.later = true
		case "lt":
			c.sooner = true
		default:
			return c, errorf("ERR Unsupported option %s", clip(option))
		}
	}
	switch {
	case c.unset && (c.set || c.later || c.sooner):
		err = replyError("ERR NX and XX, GT or LT options at the same time are not compatible")
	case c.later && c.sooner:
		err = replyError("ERR GT and LT options at the same time are not compatible")
	}
	return c, err
}

func (c expiryCondition) allows(current, next message.Millis) bool {
	if current == 0 { // never, which is later than any time
		return !c.set && !c.later
	}
	return !c.unset && (!c.later || next > current) && (!c.sooner || next < current)
}

// time is what a command means by the number n, which must not be below least.
func (s timeScale) time(tx *engine.Tx, n, least int64, command []byte) (message.Millis, error) {
	origin := s.origin(tx)
	if n < least || message.Millis(n) > (math.MaxInt64-origin)/s.unit {
		return 0, errorf("ERR invalid expire time in '%s' command", bytes.ToLower(command))
	}
	return origin + message.Millis(n)*s.unit, nil
}

func (s timeScale) expire(c *conn, args arguments) (action, error) {
	condition, err := parseExpiryCondition(args[3:])
	if err != nil {
		return nil, err
	}
	n, err := parseInt(args[2])
	return func(tx *engine.Tx) (reply, error) {
		key := c.key(args[1])
		at, err := s.time(tx, n, math.MinInt64/int64(s.unit), args[0])
		if err != nil {
			return nil, err
		}
		if current, err := tx.Expiry(key); err != nil || !condition.allows(current, at) {
			return boolean(false), unlessMissing(err)
		}
		return boolean(true), tx.Expire(key, at)
	}, err
}

func (s timeScale) expiry(c *conn, args arguments) (action, error) {
	return func(tx *engine.Tx) (reply, error) {
		at, err := tx.Expiry(c.key(args[1]))
		switch {
		case err != nil:
			return integer(-2), unlessMissing(err)
		case at == 0:
			return integer(-1), nil
		}
		left := uint64(max(0, at-s.origin(tx)))
		return integer(int64((left + uint64(s.unit)/2) / uint64(s.unit))), nil
	}, nil
}

func persist(c *conn, args arguments) (action, error) {
	return func(tx *engine.Tx) (reply, error) {
		had, err := tx.Persist(c.key(args[1]))
		return boolean(had), unlessMissing(err)
	}, nil
}
