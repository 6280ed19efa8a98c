package resp

import (
	"bytes"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/engine"
)

func counterCommands() []*command {
	counter := func(name string, arity int, summary string, prepare preparer) *command {
		return &command{name: name, arity: arity, flags: write | denyOOM | fast, keys: firstArgument(), summary: summary, prepare: prepare}
	}
	return []*command{
		counter("incr", 2, "Adds one to a number.", increment(1)),
		counter("decr", 2, "Subtracts one from a number.", increment(-1)),
		counter("incrby", 3, "Adds to a number.", increment(1)),
		counter("decrby", 3, "Subtracts from a number.", increment(-1)),
		counter("incrbyfloat", 3, "Adds to a number that need not be whole.", incrementFloat),
	}
}

// update is the action of a command that changes a number, which starts at 0.
func (c *conn) update(name []byte, change func(old []byte) (string, reply, error)) action {
	return func(tx *engine.Tx) (outcome reply, err error) {
		key := c.key(name)
		text, err := tx.Text(key)
		if isMissing(err) {
			text.Value = "0"
		} else if err != nil {
			return nil, err
		}
		if text.Value, outcome, err = change([]byte(text.Value[:min(len(text.Value), maxFloatText)])); err != nil {
			return nil, err
		}
		return outcome, tx.SetText(key, text)
	}
}

func increment(sign int64) preparer {
	return func(c *conn, args arguments) (_ action, err error) {
		by := int64(1)
		if len(args) > 2 {
			if by, err = parseInt(args[2]); sign < 0 && by == math.MinInt64 {
				err = replyError("ERR decrement would overflow")
			}
		}
		return c.update(args[1], func(old []byte) (string, reply, error) {
			n, err := parseInt(old)
			sum := n + sign*by
			if err == nil && sum < n != (sign*by < 0) {
				err = replyError("ERR increment or decrement would overflow")
			}
			return strconv.FormatInt(sum, 10), integer(sum), err
		}), err
	}
}

// Redis on x86 computes in the 80-bit format, whose rounding its replies show.
const (
	floatPrecision                     = 64
	minFloatExponent, maxFloatExponent = -16445, 16384
	maxFloatText                       = 5120
)

// parseFloat takes what C's strtold does, except NaN and what is out of range.
func parseFloat(arg []byte) (*big.Float, bool) {
	if len(arg) >= maxFloatText || bytes.IndexByte(arg, '_') >= 0 {
		return nil, false
	}
	text, base := strings.ToLower(string(arg)), 10
	if strings.Contains(text, "0x") {
		base = 0
	} else if strings.Contains(text, "p") {
		return nil, false
	}
	f, _, err := big.ParseFloat(strings.Replace(text, "infinity", "inf", 1), base, floatPrecision, big.ToNearestEven)
	if err != nil || f.IsInf() && !strings.Contains(text, "inf") {
		return nil, false
	}
	return f, f.MantExp(nil) >= minFloatExponent && f.MantExp(nil) <= maxFloatExponent
}

func incrementFloat(c *conn, args arguments) (action, error) {
	by, validStep := parseFloat(args[2])
	return c.update(args[1], func(old []byte) (string, reply, error) {
		n, valid := parseFloat(old)
		if !valid || !validStep {
			return "", nil, replyError("ERR value is not a valid float")
		}
		if n.IsInf() || by.IsInf() || n.Add(n, by).MantExp(nil) > maxFloatExponent {
			return "", nil, replyError("ERR increment would produce NaN or Infinity")
		}
		text := strings.TrimSuffix(strings.TrimRight(n.Text('f', 17), "0"), ".")
		if text == "-0" {
			text = "0"
		}
		return text, bulk(text), nil
	}), nil
}
