package resp

import (
	"bytes"
	"time"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/message"
)

func addCommands() []*command {
	return []*command{
		{name: "xadd", arity: -5, flags: write | denyOOM | fast, keys: firstArgument(), summary: "Appends a message to a stream.", prepare: xadd},
		{name: "xsetid", arity: -3, flags: write | denyOOM | fast, keys: firstArgument(), summary: "Sets the ID that new messages must be above.", prepare: xsetid},
		{name: "xcfgset", arity: -2, flags: write | fast, keys: firstArgument(), summary: "Sets how much a stream remembers of idempotent appends.", prepare: xcfgset},
		{name: "xidmprecord", arity: 5, flags: write | denyOOM | fast, keys: firstArgument(), summary: "Gives an existing message an idempotent ID.", prepare: xidmprecord},
	}
}

// addRequest is an XADD or a SLUICE.ADD. It is pooled with its bound methods, so that it costs no allocation.
type addRequest struct {
	conn    *conn
	name    []byte
	payload message.Payload
	options engine.AppendOptions
	id      message.ID
	action  action
	reply   reply
}

func (c *conn) newAdd(name []byte) *addRequest {
	r := c.adds.get()
	if r.conn == nil {
		r.conn, r.action, r.reply = c, r.decide, r.encode
	}
	r.name, r.options, c.added = name, engine.AppendOptions{}, append(c.added, name)
	return r
}

func (r *addRequest) withFields(fields arguments) action {
	c := r.conn
	start := len(c.payloads)
	c.payloads = message.AppendFields(c.payloads, fields)
	r.payload = c.payloads[start:]
	return r.action
}

func xadd(c *conn, args arguments) (action, error) {
	r := c.newAdd(args[1])
	fields := args[3:]
	if string(args[2]) != "*" {
		var err error
		if fields, err = parseAddOptions(args[2:], &r.options); err != nil {
			return nil, err
		}
	}
	if len(fields) == 0 || len(fields)%2 != 0 {
		return nil, wrongArity("xadd")
	}
	if r.options.Choice == engine.GivenID && r.options.ID == (message.ID{}) {
		return nil, replyError("ERR The ID specified in XADD must be greater than 0-0")
	}
	return r.withFields(fields), nil
}

func (r *addRequest) decide(tx *engine.Tx) (reply, error) {
	added, err := tx.Append(r.conn.key(r.name), r.payload, &r.options)
	if err != nil || added.Dropped {
		return nullReply, unlessMissing(err)
	}
	if added.Delayed {
		return delayedReply, nil
	}
	r.id = added.ID
	return r.reply, nil
}

func delayedReply(w *encoder) { w.Status("DELAYED") }

func (r *addRequest) encode(w *encoder) { w.id(r.id) }

// parseAddOptions reads through the ID and returns what follows it.
func parseAddOptions(args arguments, o *engine.AppendOptions) (fields arguments, err error) {
	var trim trimOptions
	for len(args) > 0 {
		used := 1
		switch option := args[0]; {
		case is(option, "nomkstream"):
			o.NoCreate = true
		case is(option, "idmpauto") && len(args) > 1:
			used, err = 2, setProducer(o, "IDMPAUTO", args[1])
		case is(option, "idmp") && len(args) > 2:
			used, err = 3, setProducer(o, "IDMP", args[1])
			if o.IdempotentID = view(args[2]); err == nil && o.IdempotentID == "" {
				err = replyError("ERR syntax error, IDMP requires a non-empty idempotent ID")
			}
		default:
			used, err = trim.take(args)
		}
		if err != nil {
			return nil, err
		}
		if used == 0 {
			if err := parseNewID(args[0], o); err != nil {
				return nil, err
			}
			fields = args[1:]
			break
		}
		args = args[used:]
	}
	o.Trim = trim.Trim
	return fields, trim.check(false)
}

func setProducer(o *engine.AppendOptions, option string, producer []byte) error {
	if o.Producer != "" {
		return replyError("ERR syntax error, IDMP/IDMPAUTO specified multiple times")
	}
	if o.Producer = view(producer); o.Producer == "" {
		return errorf("ERR syntax error, %s requires a non-empty producer ID", option)
	}
	return nil
}

func parseNewID(arg []byte, o *engine.AppendOptions) (err error) {
	if string(arg) == "*" {
		return nil
	}
	o.Choice = engine.GivenID
	if ms, ok := bytes.CutSuffix(arg, []byte("-*")); ok && bytes.IndexByte(ms, '-') < 0 {
		arg, o.Choice = ms, engine.AutoSeq
	}
	if o.ID, err = parseID(arg, 0); err == nil && o.Producer != "" {
		err = replyError("ERR syntax error, IDMP/IDMPAUTO can be used only with auto-generated IDs")
	}
	return err
}

func xsetid(c *conn, args arguments) (action, error) {
	id, err := parseID(args[2], 0)
	o := engine.LastIDOptions{Added: engine.UnknownCount}
	for options := args[3:]; err == nil && len(options) > 0; options = options[2:] {
		switch {
		case len(options) > 1 && is(options[0], "entriesadded"):
			o.Added, err = parseAtLeast(options[1], 0, errNotInteger, replyError("ERR entries_added must be positive"))
		case len(options) > 1 && is(options[0], "maxdeletedid"):
			if o.MaxDeletedID, err = parseID(options[1], 0); err == nil && id.Less(o.MaxDeletedID) {
				err = replyError("ERR The ID specified in XSETID is smaller than the provided max_deleted_entry_id")
			}
		default:
			return nil, errSyntax
		}
	}
	return func(tx *engine.Tx) (reply, error) { return okReply, tx.SetLastID(c.key(args[1]), id, o) }, err
}

func xcfgset(c *conn, args arguments) (action, error) {
	options, malformed := parseIdempotencyOptions(args[2:])
	return func(tx *engine.Tx) (reply, error) {
		key := c.key(args[1])
		if err := reportFirst(tx, key, nil, malformed); err != nil {
			return nil, err
		}
		return okReply, tx.ConfigureIdempotency(key, options)
	}, nil
}

func parseIdempotencyOptions(args arguments) (engine.IdempotencyOptions, error) {
	var seconds, size int64
	var err error
	if len(args) == 0 {
		err = replyError("ERR At least one parameter must be specified")
	}
	set := func(value *int64, name string, most int64, unit string) (err error) {
		if *value != 0 {
			return errorf("ERR %s specified multiple times", name)
		}
		if *value, err = parseInt(args[1]); err == nil && (*value < 1 || *value > most) {
			return errorf("ERR %s must be between 1 and %d %s", name, most, unit)
		}
		return err
	}
	for ; err == nil && len(args) > 0; args = args[min(2, len(args)):] {
		switch {
		case len(args) > 1 && is(args[0], "idmp-duration"):
			err = set(&seconds, "IDMP-DURATION", 86400, "seconds")
		case len(args) > 1 && is(args[0], "idmp-maxsize"):
			err = set(&size, "IDMP-MAXSIZE", 10000, "entries")
		default:
			err = errSyntax
		}
	}
	return engine.IdempotencyOptions{Window: time.Duration(seconds) * time.Second, PerProducer: int(size)}, err
}

func xidmprecord(c *conn, args arguments) (action, error) {
	id, err := parseID(args[4], 0)
	switch {
	case err != nil:
	case len(args[2]) == 0:
		err = replyError("ERR producer ID must be non-empty")
	case len(args[3]) == 0:
		err = replyError("ERR idempotent ID must be non-empty")
	}
	return func(tx *engine.Tx) (reply, error) {
		return okReply, tx.RecordIdempotent(c.key(args[1]), view(args[2]), view(args[3]), id)
	}, err
}
