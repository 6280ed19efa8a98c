package resp

import (
	"slices"
	"strconv"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/glob"
)

func keyCommands() []*command {
	return []*command{
		{name: "type", arity: 2, flags: readonly | fast, keys: firstArgument(), summary: "Gives a key's type.", prepare: keyType},
		{name: "exists", arity: -2, flags: readonly | fast, keys: allArguments(), summary: "Counts the keys that exist.", prepare: exists},
		{name: "del", arity: -2, flags: write, keys: allArguments(), summary: "Deletes keys.", prepare: deleteKeys},
		{name: "unlink", arity: -2, flags: write | fast, keys: allArguments(), summary: "Deletes keys.", prepare: deleteKeys},
		{name: "rename", arity: 3, flags: write, keys: keySpec{1, 2}, summary: "Renames a key, replacing any of the new name.", prepare: rename},
		{name: "renamenx", arity: 3, flags: write | fast, keys: keySpec{1, 2}, summary: "Renames a key if the new name is free.", prepare: renameIfFree},
		{name: "keys", arity: 2, flags: readonly, summary: "Lists the keys that fit a pattern.", prepare: listKeys},
		{name: "scan", arity: -2, flags: readonly, summary: "Lists keys a page at a time.", prepare: scan},
		{name: "dbsize", arity: 1, flags: readonly | fast, summary: "Counts the database's keys.", prepare: databaseSize},
		{name: "flushdb", arity: -1, flags: write, summary: "Deletes every key of the database.", prepare: flush(false)},
		{name: "flushall", arity: -1, flags: write, summary: "Deletes every key of every database.", prepare: flush(true)},
	}
}

// namespaceOf names a database in the engine. Other protocols share database 0.
func namespaceOf(database int) string {
	if database == 0 {
		return ""
	}
	return "redis:" + strconv.Itoa(database)
}

func (c *conn) useDatabase(database int) {
	if database != c.profile.database {
		c.profile.database, c.namespace = database, namespaceOf(database)
	}
}

// key is for actions only, since an earlier step of the batch may be a SELECT.
func (c *conn) key(name []byte) engine.Key {
	return engine.Key{Namespace: c.namespace, Name: view(name)}
}

func keyType(c *conn, args arguments) (action, error) {
	return func(tx *engine.Tx) (reply, error) {
		name := "none"
		if kind, exists := tx.Type(c.key(args[1])); exists {
			name = kind.String()
		}
		return func(w *encoder) { w.Status(name) }, nil
	}, nil
}

func exists(c *conn, args arguments) (action, error) {
	return func(tx *engine.Tx) (reply, error) {
		found := 0
		for _, name := range args[1:] {
			if tx.Exists(c.key(name)) {
				found++
			}
		}
		return integer(found), nil
	}, nil
}

func deleteKeys(c *conn, args arguments) (action, error) {
	return func(tx *engine.Tx) (reply, error) {
		// A partition cannot be deleted, and a command that fails should change nothing.
		for _, name := range args[1:] {
			if err := tx.CheckWhole(c.key(name)); unlessMissing(err) != nil {
				return nil, err
			}
		}
		deleted := 0
		for _, name := range args[1:] {
			if err := tx.Delete(c.key(name)); err == nil {
				deleted++
			} else if !isMissing(err) {
				return nil, err
			}
		}
		return integer(deleted), nil
	}, nil
}

func rename(c *conn, args arguments) (action, error) {
	return func(tx *engine.Tx) (reply, error) { return okReply, tx.Rename(c.key(args[1]), c.key(args[2])) }, nil
}

func renameIfFree(c *conn, args arguments) (action, error) {
	return func(tx *engine.Tx) (reply, error) {
		from, to := c.key(args[1]), c.key(args[2])
		if tx.Exists(from) && tx.Exists(to) {
			return boolean(false), nil
		}
		return boolean(true), tx.Rename(from, to)
	}, nil
}

// matching is for replies, so that a costly pattern does not hold the lock.
func matching(pattern string, names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return !glob.Match(pattern, name) })
}

func anyType(engine.Type) bool { return true }

func listKeys(c *conn, args arguments) (action, error) {
	pattern, err := parsePattern(args[1])
	return func(tx *engine.Tx) (reply, error) {
		names, _ := tx.Scan(c.namespace, 0, engine.NoLimit, anyType)
		c.rows += len(names)
		names = c.visibleKeys(tx, names)
		return func(w *encoder) { w.Strings(matching(pattern, names)) }, nil
	}, err
}

func scan(c *conn, args arguments) (action, error) {
	cursor, ok := parseIDPart(args[1])
	if !ok {
		return nil, replyError("ERR invalid cursor")
	}
	pattern, count, wanted := "*", int64(10), anyType
	for options := args[2:]; len(options) > 0; options = options[2:] {
		var err error
		switch option := oneOf(options[0], "match", "count", "type"); {
		case len(options) == 1 || option == "":
			err = errSyntax
		case option == "match":
			pattern, err = parsePattern(options[1])
		case option == "count":
			count, err = parseAtLeast(options[1], 1, errNotInteger, errSyntax)
		default:
			name := options[1]
			wanted = func(kind engine.Type) bool { return is(name, kind.String()) }
		}
		if err != nil {
			return nil, err
		}
	}
	return func(tx *engine.Tx) (reply, error) {
		const mostAtOnce = 16 << 10 // COUNT is only a hint
		names, next := tx.Scan(c.namespace, cursor, int(min(count, mostAtOnce)), wanted)
		c.rows += len(names)
		names = c.visibleKeys(tx, names)
		return func(w *encoder) {
			w.Array(2)
			w.String(strconv.FormatUint(next, 10))
			w.Strings(matching(pattern, names))
		}, nil
	}, nil
}

func databaseSize(c *conn, _ arguments) (action, error) {
	return func(tx *engine.Tx) (reply, error) {
		if c.seesAll(c.namespace) {
			return integer(tx.Namespace(c.namespace).Keys), nil
		}
		names, _ := tx.Scan(c.namespace, 0, engine.NoLimit, anyType)
		c.rows += len(names)
		isPartition := func(name string) bool { return tx.CheckWhole(engine.Key{Namespace: c.namespace, Name: name}) != nil }
		return integer(len(slices.DeleteFunc(c.visibleKeys(tx, names), isPartition))), nil
	}, nil
}

func flush(all bool) func(*conn, arguments) (action, error) {
	return func(c *conn, args arguments) (action, error) {
		if len(args) > 2 || len(args) == 2 && oneOf(args[1], "sync", "async") == "" {
			return nil, errSyntax
		}
		return func(tx *engine.Tx) (reply, error) {
			if !c.rehearsing {
				c.server.tracking.flushed()
			}
			for database := range databases {
				if all || database == c.profile.database {
					tx.Flush(namespaceOf(database))
				}
			}
			return okReply, nil
		}, nil
	}
}
