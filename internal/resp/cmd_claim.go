package resp

import (
	"math"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/message"
)

func claimCommands() []*command {
	return []*command{
		{name: "xclaim", arity: -6, flags: write | fast, keys: firstArgument(), summary: "Takes over pending messages by ID.", prepare: xclaim},
		{name: "xautoclaim", arity: -6, flags: write | fast, keys: firstArgument(), summary: "Takes over pending messages that have been idle.", prepare: xautoclaim},
	}
}

// claimOptions are the arguments of XCLAIM.
type claimOptions struct {
	engine.ClaimOptions
	ids []message.ID
	// idle means that Time counts back from now.
	idle bool
}

func parseClaim(args arguments) (o claimOptions, _ error) {
	minIdle, err := parseIntOr(args[0], replyError("ERR Invalid min-idle-time argument for XCLAIM"))
	o.MinIdle = message.Millis(minIdle)
	o.ids, _ = parseIDs(args[1:]) // the options begin at the first argument that is not an ID
	for i := 1 + len(o.ids); err == nil && i < len(args); i++ {
		var n int64
		switch option, more := args[i], i+1 < len(args); {
		case is(option, "force"):
			o.Force = true
		case is(option, "justid"):
			o.JustID = true
		case is(option, "idle") && more:
			i++
			n, err = parseIntOr(args[i], replyError("ERR Invalid IDLE option argument for XCLAIM"))
			o.Time, o.HasTime, o.idle = message.Millis(n), true, true
		case is(option, "time") && more:
			i++
			n, err = parseIntOr(args[i], replyError("ERR Invalid TIME option argument for XCLAIM"))
			o.Time, o.HasTime, o.idle = message.Millis(n), true, false
		case is(option, "retrycount") && more:
			i++
			o.Deliveries, err = parseIntOr(args[i], replyError("ERR Invalid RETRYCOUNT option argument for XCLAIM"))
			o.HasDeliveries = o.Deliveries >= 0
		case is(option, "lastid") && more:
			i++
			o.LastID, err = parseID(args[i], 0)
		default:
			err = errorf("ERR Unrecognized XCLAIM option '%s'", clip(option))
		}
	}
	return o, err
}

func xclaim(c *conn, args arguments) (action, error) {
	o, malformed := parseClaim(args[4:])
	return c.onGroup(args, malformed, func(tx *engine.Tx, key engine.Key, _ string) (reply, error) {
		c.noteIdentity(args[1], args[2], args[3])
		options := o.ClaimOptions
		if o.idle {
			options.Time = tx.Now() - max(0, o.Time)
		}
		claimed, err := tx.Claim(key, consumerIn(args[2], args[3]), o.ids, options)
		c.rows += len(claimed.IDs)
		return func(w *encoder) { w.claimed(&claimed, o.JustID) }, err
	}), nil
}

func (w *encoder) claimed(claimed *engine.Claimed, justID bool) {
	if justID {
		array(w, claimed.IDs, w.id)
	} else {
		w.entries(&claimed.Messages)
	}
}

func xautoclaim(c *conn, args arguments) (action, error) {
	const errCount, maxCount = replyError("ERR COUNT must be > 0"), math.MaxInt64 / 16
	minIdle, err := parseIntOr(args[4], replyError("ERR Invalid min-idle-time argument for XAUTOCLAIM"))
	if err != nil {
		return nil, err
	}
	from, err := parseStart(args[5])
	options, count := engine.ClaimOptions{MinIdle: message.Millis(minIdle)}, int64(100)
	for i := 6; err == nil && i < len(args); i++ {
		switch {
		case is(args[i], "justid"):
			options.JustID = true
		case is(args[i], "count") && i+1 < len(args):
			i++
			if count, err = parseAtLeast(args[i], 1, errCount, errCount); count > maxCount {
				err = errCount
			}
		default:
			err = errSyntax
		}
	}
	return c.onGroup(args, nil, func(tx *engine.Tx, key engine.Key, _ string) (reply, error) {
		c.noteIdentity(args[1], args[2], args[3])
		claimed, err := tx.AutoClaim(key, consumerIn(args[2], args[3]), from, clampCount(count), options)
		c.rows += len(claimed.IDs) + len(claimed.Gone)
		return func(w *encoder) {
			w.Array(3)
			w.id(claimed.Next)
			w.claimed(&claimed, options.JustID)
			array(w, claimed.Gone, w.id)
		}, err
	}), err
}
