package resp

import (
	"cmp"
	"time"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/message"
)

func streamInfoCommands() []*command {
	return []*command{{name: "xinfo", arity: -2, summary: "Describes streams, groups and consumers.", subcommands: []*command{
		{name: "consumers", arity: 4, flags: readonly, keys: secondArgument(), usage: "<key> <group>", summary: "Describes a group's consumers.", prepare: xinfoConsumers},
		{name: "groups", arity: 3, flags: readonly, keys: secondArgument(), usage: "<key>", summary: "Describes a stream's groups.", prepare: xinfoGroups},
		{name: "stream", arity: -3, flags: readonly, keys: secondArgument(), usage: "<key> [FULL [COUNT <count>]]", summary: "Describes a stream.", prepare: xinfoStream},
	}}}
}

func xinfoConsumers(c *conn, args arguments) (action, error) {
	return func(tx *engine.Tx) (reply, error) {
		consumers, err := tx.Consumers(c.key(args[2]), view(args[3]))
		now := tx.Now()
		c.rows += len(consumers)
		return func(w *encoder) {
			array(w, consumers, func(consumer engine.ConsumerInfo) {
				w.Map(4)
				w.Field("name").String(consumer.Name)
				w.Field("pending").Int(int64(consumer.Pending))
				w.String("idle")
				w.elapsed(consumer.SeenAt, now)
				if w.String("inactive"); consumer.ActiveAt == 0 {
					w.Int(-1)
				} else {
					w.elapsed(consumer.ActiveAt, now)
				}
			})
		}, explainNoGroup(err, args[2], args[3])
	}, nil
}

func xinfoGroups(c *conn, args arguments) (action, error) {
	return func(tx *engine.Tx) (reply, error) {
		groups, err := tx.Groups(c.key(args[2]))
		c.rows += len(groups)
		return func(w *encoder) {
			array(w, groups, func(g engine.GroupInfo) {
				w.Map(6)
				w.Field("name").String(g.Name)
				w.Field("consumers").Int(int64(g.Consumers))
				w.Field("pending").Int(int64(g.Pending))
				w.groupProgress(&g)
			})
		}, err
	}, nil
}

func (w *encoder) idField(name string, id message.ID) {
	w.String(name)
	w.id(id)
}

// groupProgress writes three fields.
func (w *encoder) groupProgress(g *engine.GroupInfo) {
	w.idField("last-delivered-id", g.LastID)
	if w.String("entries-read"); g.Read == engine.UnknownCount {
		w.Null()
	} else {
		w.Int(g.Read)
	}
	w.Field("lag").Int(g.Lag)
}

func xinfoStream(c *conn, args arguments) (action, error) {
	limit, malformed := parseFull(args)
	return func(tx *engine.Tx) (reply, error) {
		key := c.key(args[2])
		info, err := tx.Partition(key)
		if err = cmp.Or(err, malformed); err != nil {
			return nil, err
		}
		if limit > 0 {
			return c.describeFully(tx, key, &info, limit)
		}
		return func(w *encoder) {
			w.streamHeader(&info, 3)
			w.Field("groups").Int(int64(info.Groups))
			for i, m := range []*message.Stored{&info.Oldest, &info.Newest} {
				if w.String([]string{"first-entry", "last-entry"}[i]); info.Length == 0 {
					w.Null()
				} else {
					w.entry(m.ID, m.Payload, 0)
				}
			}
		}, nil
	}, nil
}

// parseFull returns the length of the lists in a FULL reply, or 0 for a short one.
func parseFull(args arguments) (limit int, err error) {
	const defaultLimit = 10
	switch {
	case len(args) == 3:
		return 0, nil
	case len(args) == 4 && is(args[3], "full"):
		return defaultLimit, nil
	case len(args) == 6 && is(args[3], "full") && is(args[4], "count"):
		count, err := parseInt(args[5])
		if count < 0 {
			count = defaultLimit
		}
		return countOrAll(count), err
	}
	return 0, subcommandSyntax(args)
}

// streamHeader starts a map that has some more fields.
func (w *encoder) streamHeader(info *engine.PartitionInfo, more int) {
	idempotency := &info.Idempotency
	w.Map(13 + more)
	w.Field("length").Int(info.Length)
	// There is no radix tree, but clients expect its fields.
	w.Field("radix-tree-keys").Int(0)
	w.Field("radix-tree-nodes").Int(0)
	w.idField("last-generated-id", info.LastID)
	w.idField("max-deleted-entry-id", info.MaxDeletedID)
	w.Field("entries-added").Int(info.Added)
	w.idField("recorded-first-entry-id", info.Oldest.ID)
	w.Field("idmp-duration").Int(int64(idempotency.Window / time.Second))
	w.Field("idmp-maxsize").Int(int64(idempotency.PerProducer))
	w.Field("pids-tracked").Int(int64(idempotency.Producers))
	w.Field("iids-tracked").Int(int64(idempotency.Tracked))
	w.Field("iids-added").Int(idempotency.Added)
	w.Field("iids-duplicates").Int(idempotency.Duplicates)
}

type fullGroup struct {
	info      engine.GroupInfo
	pending   []engine.Pending
	consumers []fullConsumer
}

type fullConsumer struct {
	info    engine.ConsumerInfo
	pending []engine.Pending
}

func (c *conn) describeFully(tx *engine.Tx, key engine.Key, info *engine.PartitionInfo, limit int) (reply, error) {
	infos, err := tx.Groups(key)
	groups := make([]fullGroup, len(infos))
	for i := 0; err == nil && i < len(infos); i++ {
		groups[i], err = c.describeGroup(tx, key, infos[i], limit)
	}
	if err != nil {
		return nil, err
	}
	messages, err := tx.Range(key, message.ID{}, message.MaxID(), limit)
	c.rows += messages.Len()
	return func(w *encoder) {
		w.streamHeader(info, 2)
		w.String("entries")
		w.entries(&messages)
		w.String("groups")
		array(w, groups, w.fullGroup)
	}, err
}

func (c *conn) describeGroup(tx *engine.Tx, key engine.Key, info engine.GroupInfo, limit int) (fullGroup, error) {
	consumers, err := tx.Consumers(key, info.Name)
	filter := engine.PendingFilter{Last: message.MaxID(), Limit: limit}
	list := func() (pending []engine.Pending) {
		if err == nil {
			pending, err = tx.Pending(key, info.Name, filter)
		}
		c.rows += 1 + len(pending)
		return pending
	}
	g := fullGroup{info: info, pending: list()}
	for _, consumer := range consumers {
		filter.Consumer, filter.HasConsumer = consumer.Name, true
		g.consumers = append(g.consumers, fullConsumer{consumer, list()})
	}
	return g, err
}

func (w *encoder) fullGroup(g fullGroup) {
	w.Map(8)
	w.Field("name").String(g.info.Name)
	w.groupProgress(&g.info)
	w.Field("pel-count").Int(int64(g.info.Pending))
	w.Field("nacked-count").Int(int64(g.info.Released))
	w.pendingField(g.pending, true)
	w.String("consumers")
	array(w, g.consumers, func(c fullConsumer) {
		w.Map(5)
		w.Field("name").String(c.info.Name)
		w.Field("seen-time").Int(int64(c.info.SeenAt))
		w.Field("active-time").Int(int64(cmp.Or(c.info.ActiveAt, -1)))
		w.Field("pel-count").Int(int64(c.info.Pending))
		w.pendingField(c.pending, false)
	})
}

func (w *encoder) pendingField(list []engine.Pending, withOwner bool) {
	w.String("pending")
	array(w, list, func(p engine.Pending) {
		if withOwner {
			w.Array(4)
			w.id(p.ID)
			w.String(p.Consumer)
		} else {
			w.Array(3)
			w.id(p.ID)
		}
		w.Int(int64(p.DeliveredAt))
		w.Int(p.Deliveries)
	})
}
