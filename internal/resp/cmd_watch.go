package resp

import "github.com/sluice/sluice/internal/engine"

// watch is the keys whose change fails a connection's next EXEC.
type watch struct {
	keys    []engine.Key
	bytes   int64
	changed bool
}

func watchKeys(c *conn, args arguments) (action, error) {
	if c.multi != nil {
		return nil, replyError("ERR WATCH inside MULTI is not allowed")
	}
	return func(tx *engine.Tx) (reply, error) {
		for _, name := range args[1:] {
			if c.server.watchers.has(c.key(name), c) {
				continue
			}
			if err := c.charge("the watched keys", &c.watch.bytes, interestCost(view(name)), maxWatchBytes); err != nil {
				c.watch.changed = true // EXEC must not run as if the key were guarded
				return nil, err
			}
			key := engine.Key{Namespace: c.namespace, Name: string(name)}
			tx.Exists(key) // so that a key that is overdue expires before it is watched
			c.server.watchers.add(key, c)
			c.watch.keys = append(c.watch.keys, key)
		}
		return okReply, nil
	}, nil
}

func unwatchKeys(c *conn, _ arguments) (action, error) { return c.unwatching(okReply), nil }

func (c *conn) unwatching(outcome reply) action {
	return func(*engine.Tx) (reply, error) {
		c.unwatch()
		return outcome, nil
	}
}

func (c *conn) unwatch() {
	for _, key := range c.watch.keys {
		c.server.watchers.remove(key, c)
	}
	c.refund(c.watch.bytes)
	c.watch = watch{}
}

func (c *conn) watchedKeyChanged(tx *engine.Tx) bool {
	for _, key := range c.watch.keys {
		tx.Exists(key) // so that a key that is overdue expires now
	}
	return c.watch.changed
}
