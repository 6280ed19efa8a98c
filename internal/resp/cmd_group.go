package resp

import (
	"cmp"
	"errors"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/message"
)

func groupCommands() []*command {
	return []*command{{name: "xgroup", arity: -2, summary: "Manages groups and their consumers.", subcommands: []*command{
		{name: "create", arity: -5, flags: write | denyOOM, keys: secondArgument(), usage: "<key> <group> <id>|$ [MKSTREAM] [ENTRIESREAD <count>]",
			summary: "Adds a group that starts after the ID.", prepare: xgroupCreate},
		{name: "setid", arity: -5, flags: write, keys: secondArgument(), usage: "<key> <group> <id>|$ [ENTRIESREAD <count>]",
			summary: "Has a group go on after the ID.", prepare: xgroupSetID},
		{name: "destroy", arity: 4, flags: write, keys: secondArgument(), usage: "<key> <group>",
			summary: "Removes a group with its pending entries.", prepare: xgroupDestroy},
		{name: "createconsumer", arity: 5, flags: write | denyOOM, keys: secondArgument(), usage: "<key> <group> <consumer>",
			summary: "Adds a consumer.", prepare: xgroupCreateConsumer},
		{name: "delconsumer", arity: 5, flags: write, keys: secondArgument(), usage: "<key> <group> <consumer>",
			summary: "Removes a consumer with its pending entries.", prepare: xgroupDeleteConsumer},
	}}}
}

// explainGroupError words a missing key or group as XGROUP does.
func explainGroupError(err error, args arguments) error {
	if errors.Is(err, engine.ErrNoStream) {
		return replyError("ERR The XGROUP subcommand requires the key to exist. " +
			"Note that for CREATE you may want to use the MKSTREAM option to create an empty stream automatically.")
	}
	return explainNoGroup(err, args[2], args[3])
}

// groupOptions are the arguments of XGROUP CREATE and SETID.
type groupOptions struct {
	position     engine.GroupPosition
	createStream bool
	// malformed is reported only if the key, and for SETID the group, exists.
	malformed error
}

func parseGroupOptions(args arguments, creating bool, parse func([]byte, uint64) (message.ID, error)) (o groupOptions, err error) {
	o.position.Read = engine.UnknownCount
	for i := 5; err == nil && i < len(args); i++ {
		switch {
		case creating && is(args[i], "mkstream"):
			o.createStream = true
		case is(args[i], "entriesread") && i+1 < len(args):
			i++
			o.position.Read, err = parseAtLeast(args[i], engine.UnknownCount, errNotInteger, replyError("ERR value for ENTRIESREAD must be positive or -1"))
		default:
			err = subcommandSyntax(args)
		}
	}
	switch {
	case len(args) > 8:
		o.malformed = subcommandSyntax(args)
	case string(args[4]) == "$":
		o.position.AtEnd = true
	default:
		o.position.After, o.malformed = parse(args[4], 0)
	}
	return o, err
}

func xgroupCreate(c *conn, args arguments) (action, error) {
	o, err := parseGroupOptions(args, true, parseID)
	return func(tx *engine.Tx) (reply, error) {
		key := c.key(args[2])
		var always error
		if o.createStream {
			always = o.malformed
		}
		if err := reportFirst(tx, key, always, o.malformed); err != nil {
			return nil, err
		}
		return okReply, explainGroupError(tx.CreateGroup(key, view(args[3]), o.position, o.createStream), args)
	}, err
}

func xgroupSetID(c *conn, args arguments) (action, error) {
	o, err := parseGroupOptions(args, false, parseBound)
	return func(tx *engine.Tx) (reply, error) {
		key, group := c.key(args[2]), view(args[3])
		err := cmp.Or(tx.HasGroup(key, group), o.malformed)
		if err == nil {
			err = tx.MoveGroup(key, group, o.position)
		}
		return okReply, explainGroupError(err, args)
	}, err
}

func xgroupDestroy(c *conn, args arguments) (action, error) {
	return func(tx *engine.Tx) (reply, error) {
		err := tx.DestroyGroup(c.key(args[2]), view(args[3]))
		if errors.Is(err, engine.ErrNoGroup) {
			return boolean(false), nil
		}
		return boolean(true), explainGroupError(err, args)
	}, nil
}

func consumerIn(group, name []byte) engine.Consumer {
	return engine.Consumer{Group: view(group), Name: view(name)}
}

func xgroupCreateConsumer(c *conn, args arguments) (action, error) {
	return func(tx *engine.Tx) (reply, error) {
		created, err := tx.CreateConsumer(c.key(args[2]), consumerIn(args[3], args[4]))
		return boolean(created), explainGroupError(err, args)
	}, nil
}

func xgroupDeleteConsumer(c *conn, args arguments) (action, error) {
	return func(tx *engine.Tx) (reply, error) {
		dropped, err := tx.DeleteConsumer(c.key(args[2]), consumerIn(args[3], args[4]))
		return integer(dropped), explainGroupError(err, args)
	}, nil
}
