package resp

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/message"
)

func readCommands() []*command {
	return []*command{
		{name: "xread", arity: -4, flags: readonly | blocking | movableKeys, findKeys: streamsIn, summary: "Reads messages after an ID, and can wait for them.",
			prepare: func(c *conn, args arguments) (action, error) { return prepareRead(c, args, false) }},
		{name: "xreadgroup", arity: -7, flags: write | blocking | movableKeys, findKeys: streamsIn, summary: "Reads messages as a consumer in a group, and can wait for them.",
			prepare: func(c *conn, args arguments) (action, error) { return prepareRead(c, args, true) }},
	}
}

// readOptions are the arguments of XREAD and XREADGROUP.
type readOptions struct {
	names, ids      arguments
	group, consumer []byte
	deliver         engine.DeliverOptions
	blocks          bool
	timeout         time.Duration
}

// streamsIn returns the keys of an XREAD or XREADGROUP, or none if it is malformed.
func streamsIn(args arguments) arguments {
	var o readOptions
	if o.parse(args, is(args[0], "xreadgroup")) != nil {
		return nil
	}
	return o.names
}

func (o *readOptions) parse(args arguments, grouped bool) error {
	o.deliver.Limit = engine.NoLimit
	for options := args[1:]; len(options) > 0; {
		if is(options[0], "streams") && len(options) > 1 {
			return o.setStreams(options[1:], grouped)
		}
		used, err := o.take(options, grouped)
		if err != nil {
			return err
		}
		options = options[used:]
	}
	return errSyntax
}

// take reads one option, and returns how many arguments it used.
func (o *readOptions) take(args arguments, grouped bool) (used int, err error) {
	groupOnly := func(option string, err error) error {
		if !grouped {
			return errorf("ERR The %s option is only supported by XREADGROUP. You called XREAD instead.", option)
		}
		return err
	}
	switch option := args[0]; {
	case is(option, "noack"):
		o.deliver.NoAck = true
		return 1, groupOnly("NOACK", nil)
	case len(args) == 1:
	case is(option, "group") && len(args) > 2:
		o.group, o.consumer = args[1], args[2]
		return 3, groupOnly("GROUP", nil)
	case is(option, "count"):
		count, err := parseInt(args[1])
		o.deliver.Limit = countOrAll(count)
		return 2, err
	case is(option, "block"):
		o.blocks = true
		o.timeout, err = parseTimeout(args[1])
		return 2, err
	case is(option, "claim"):
		idle, err := parseAtLeast(args[1], 0, replyError("ERR min-idle-time is not an integer or out of range"),
			replyError("ERR min-idle-time must be a positive integer"))
		o.deliver.Claim, o.deliver.MinIdle = true, message.Millis(idle)
		return 2, groupOnly("CLAIM", err)
	}
	return 0, errSyntax
}

const errNegativeTimeout = replyError("ERR timeout is negative")

func parseTimeout(arg []byte) (time.Duration, error) {
	ms, err := parseAtLeast(arg, 0, replyError("ERR timeout is not an integer or out of range"), errNegativeTimeout)
	if err != nil {
		return 0, err
	}
	return timeoutOf(ms)
}

func timeoutOf(ms int64) (time.Duration, error) {
	const longest = 100 * 365 * 24 * time.Hour
	if ms <= longest.Milliseconds() {
		return time.Duration(ms) * time.Millisecond, nil
	}
	if ms > math.MaxInt64-time.Now().UnixMilli() {
		return 0, replyError("ERR timeout is out of range")
	}
	return 0, nil
}

func (o *readOptions) setStreams(args arguments, grouped bool) error {
	switch {
	case len(args)%2 != 0 && grouped:
		return replyError("ERR Unbalanced 'xreadgroup' list of streams: for each stream key an ID or '>' must be specified.")
	case len(args)%2 != 0:
		return replyError("ERR Unbalanced 'xread' list of streams: for each stream key an ID, '+', or '$' must be specified.")
	case grouped && o.group == nil:
		return replyError("ERR Missing GROUP option for XREADGROUP")
	}
	o.names, o.ids = args[:len(args)/2], args[len(args)/2:]
	return nil
}

// readFrom is where a read starts in one stream.
type readFrom struct {
	// symbol is '$', '+' or '>', or 0 to start after the ID.
	symbol byte
	after  message.ID
}

func parseReadFrom(arg []byte, grouped bool) (from readFrom, err error) {
	switch string(arg) {
	case "$", "+":
		if grouped {
			return from, errorf("ERR The %s ID is meaningless in the context of XREADGROUP: you want to read the history of this consumer "+
				"by specifying a proper ID, or use the > ID to get new messages. The %[1]s ID would just return an empty result set.", arg)
		}
	case ">":
		if !grouped {
			return from, replyError("ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> <consumer> option.")
		}
	default:
		if from.after, err = parseID(arg, 0); grouped && from.after == message.MaxID() {
			from.symbol = '>' // which is how Redis holds that symbol
		}
		return from, err
	}
	return readFrom{symbol: arg[0]}, nil
}

func prepareRead(c *conn, args arguments, grouped bool) (action, error) {
	r := &readRequest{conn: c}
	if err := r.parse(args, grouped); err != nil {
		return nil, err
	}
	r.from = make([]readFrom, len(r.ids))
	for i, arg := range r.ids {
		var malformed error
		if r.from[i], malformed = parseReadFrom(arg, grouped); malformed != nil {
			// Redis reports whichever comes first, a wrong key or a bad ID.
			return func(tx *engine.Tx) (reply, error) { return nil, cmp.Or(r.checkKeys(tx, i+1), malformed) }, nil
		}
	}
	if r.claimsBefore = slices.IndexFunc(r.from, func(f readFrom) bool { return f.symbol == 0 }); r.claimsBefore < 0 {
		r.claimsBefore = len(r.from)
	}
	return r.decide, nil
}
