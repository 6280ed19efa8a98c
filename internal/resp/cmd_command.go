package resp

import (
	"bytes"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/glob"
)

func commandCommands() []*command {
	return []*command{{
		name: "command", arity: -1, summary: "Describes the commands.", prepare: commandInfo,
		subcommands: []*command{
			{name: "count", arity: 2, summary: "Counts the commands.", prepare: commandCount},
			{name: "info", arity: -2, usage: "[<command> ...]", summary: "Gives the arity, flags and key positions of commands.", prepare: commandInfo},
			{name: "docs", arity: -2, usage: "[<command> ...]", summary: "Says what commands are for.", prepare: commandDocs},
			{name: "list", arity: -2, usage: "[FILTERBY MODULE|ACLCAT|PATTERN <value>]", summary: "Names the commands.", prepare: commandList},
			{name: "getkeys", arity: -3, usage: "<command> [<arg> ...]", summary: "Picks the keys out of a request.", prepare: commandGetKeys},
		},
	}}
}

func commandCount(c *conn, _ arguments) (action, error) {
	return just(integer(len(c.server.commands.all))), nil
}

// chosen returns the commands that a request names, with nil for unknown ones.
func (t *table) chosen(args arguments) []*command {
	if len(args) <= 2 {
		return slices.Clone(t.all)
	}
	var found []*command
	for _, arg := range args[2:] {
		name, sub, nested := bytes.Cut(arg, []byte("|"))
		cmd := t.named(name)
		if cmd != nil && nested {
			cmd = cmd.subcommand(sub)
		}
		found = append(found, cmd)
	}
	return found
}

func commandInfo(c *conn, args arguments) (action, error) {
	return just(func(w *encoder) { array(w, c.server.commands.chosen(args), w.commandInfo) }), nil
}

func (w *encoder) statusSet(items []string) {
	w.Set(len(items))
	for _, item := range items {
		w.Status(item)
	}
}

func (w *encoder) commandInfo(cmd *command) {
	if cmd == nil {
		w.Null()
		return
	}
	var names []string
	for bit, name := range strings.Fields(flagNames) {
		if cmd.flags&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	w.Array(10)
	w.String(cmd.fullName)
	w.count(cmd.arity)
	w.statusSet(names)
	w.count(cmd.keys.first)
	w.count(cmd.keys.last)
	w.count(min(cmd.keys.first, 1))
	w.statusSet(cmd.categories())
	w.Set(0) // tips
	w.keySpecs(cmd)
	array(w, cmd.subcommands, w.commandInfo)
}

func (cmd *command) categories() []string {
	var names []string
	add := func(name string, applies bool) {
		if applies {
			names = append(names, name)
		}
	}
	add("@keyspace", cmd.group == "generic")
	add("@read", cmd.flags&readonly != 0)
	add("@write", cmd.flags&write != 0)
	add("@"+cmd.group, slices.Contains([]string{"stream", "list", "string", "pubsub"}, cmd.group))
	add("@admin", cmd.flags&admin != 0)
	add("@fast", cmd.flags&fast != 0)
	add("@slow", cmd.flags&fast == 0)
	add("@blocking", cmd.flags&blocking != 0)
	add("@connection", cmd.group == "connection")
	add("@transaction", cmd.group == "transactions")
	return names
}

func (w *encoder) keySpecs(cmd *command) {
	movable := cmd.flags&movableKeys != 0
	if cmd.keys.first == 0 && !movable {
		w.Set(0)
		return
	}
	w.Set(1)
	w.Map(3)
	access := "RO"
	if cmd.flags&write != 0 {
		access = "RW"
	}
	w.Field("flags").Set(1)
	w.Status(access)
	spec := func(name, kind string, fields int) {
		w.Field(name).Map(2)
		w.Field("type").String(kind)
		w.Field("spec").Map(fields)
	}
	lastKey, limit := cmd.keys.last, 0
	if lastKey > 0 {
		lastKey -= cmd.keys.first
	}
	if movable && cmd.group == "list" {
		spec("begin_search", "index", 1)
		w.Field("index").Int(int64(-cmd.arity - 3)) // the shortest request ends with a count, a key and a side
		spec("find_keys", "keynum", 3)
		w.Field("keynumidx").Int(0)
		w.Field("firstkey").Int(1)
		w.Field("keystep").Int(1)
		return
	}
	if movable {
		lastKey, limit = -1, 2 // the first half of what follows
		spec("begin_search", "keyword", 2)
		w.Field("keyword").String("STREAMS")
		w.Field("startfrom").Int(int64(-cmd.arity - 3)) // the shortest request ends with STREAMS, a key and an ID
	} else {
		spec("begin_search", "index", 1)
		w.Field("index").Int(int64(cmd.keys.first))
	}
	spec("find_keys", "range", 3)
	w.Field("lastkey").Int(int64(lastKey))
	w.Field("keystep").Int(1)
	w.Field("limit").Int(int64(limit))
}

func commandDocs(c *conn, args arguments) (action, error) {
	known := slices.DeleteFunc(c.server.commands.chosen(args), func(cmd *command) bool { return cmd == nil })
	return just(func(w *encoder) { w.commandDocs(known) }), nil
}

func (w *encoder) commandDocs(commands []*command) {
	w.Map(len(commands))
	for _, cmd := range commands {
		w.Field(cmd.fullName).Map(2 + min(len(cmd.subcommands), 1))
		w.Field("summary").String(cmd.summary)
		w.Field("group").String(cmd.group)
		if cmd.subcommands != nil {
			w.String("subcommands")
			w.commandDocs(cmd.subcommands)
		}
	}
}

func commandList(c *conn, args arguments) (action, error) {
	filter, value := "pattern", "*"
	if len(args) > 2 {
		if len(args) != 5 || !is(args[2], "filterby") {
			return nil, errSyntax
		}
		if filter = oneOf(args[3], "module", "aclcat", "pattern"); filter == "" {
			return nil, errSyntax
		}
		var err error
		if value, err = parsePattern(bytes.ToLower(args[4])); err != nil {
			return nil, err
		}
	}
	var names []string
	for _, top := range c.server.commands.all {
		for _, cmd := range append([]*command{top}, top.subcommands...) {
			if filter == "pattern" && glob.Match(value, cmd.fullName) ||
				filter == "aclcat" && slices.Contains(cmd.categories(), "@"+value) {
				names = append(names, cmd.fullName)
			}
		}
	}
	return just(func(w *encoder) { w.Strings(names) }), nil
}

func commandGetKeys(c *conn, args arguments) (action, error) {
	request := args[2:]
	cmd, err := c.server.commands.resolve(request, nil)
	switch {
	case cmd == nil:
		return nil, replyError("ERR Invalid command specified")
	case cmd.keys.first == 0 && cmd.flags&movableKeys == 0:
		return nil, replyError("ERR The command has no key arguments")
	case err != nil:
		return nil, replyError("ERR Invalid number of arguments specified for command")
	}
	keys := cmd.keysIn(request)
	if len(keys) == 0 {
		return nil, replyError("ERR Invalid arguments specified for command")
	}
	return just(func(w *encoder) { array(w, keys, w.Bulk) }), nil
}
