package differential

import (
	"strconv"
	"strings"

	"github.com/sluice/sluice/interop/wire"
)

func groupFamily() family {
	return family{
		share: func(g *generator) int { return g.mix.streams },
		makers: []maker{
			{60, xreadgroup}, {30, xclaim}, {16, xautoclaim}, {20, xnack}, {20, xpending},
			{8, func(g *generator) command {
				key := g.key()
				return words("XGROUP", "CREATE", key, g.group(), g.cursor(key)).
					with(g.anyOrder(g.maybe(60, "MKSTREAM"), g.entriesRead())...)
			}},
			{5, func(g *generator) command {
				key := g.key()
				return words("XGROUP", "SETID", key, g.group(), g.cursor(key)).with(g.entriesRead()...)
			}},
			{2, func(g *generator) command { return words("XGROUP", "DESTROY", g.emptiedKey(), g.group()) }},
			{6, func(g *generator) command {
				return words("XGROUP", oneOf(g, "CREATECONSUMER", "DELCONSUMER"), g.key(), g.group(), g.consumer())
			}},
			{20, func(g *generator) command {
				key := g.key()
				return words("XACK", key, g.group()).with(g.ids(key)...)
			}},
			{15, func(g *generator) command {
				key := g.key()
				return words("XACKDEL", key, g.group()).with(g.anyOrder(g.referencePolicy(), g.countedIDs(key))...)
			}},
			{10, func(g *generator) command { return words("XINFO", "GROUPS", g.key()) }},
			{6, func(g *generator) command { return words("XINFO", "CONSUMERS", g.key(), g.group()) }},
		},
		keywords: strings.Fields("GROUP NOACK CLAIM MKSTREAM ENTRIESREAD IDLE TIME RETRYCOUNT FORCE JUSTID " +
			"LASTID SILENT FAIL FATAL"),
		prepare: func(g *generator, key string) []command {
			return []command{
				words("XGROUP", "CREATE", key, "g", "0", "MKSTREAM"),
				words("XGROUP", "CREATE", key, "h", oneOf(g, "0", "$")),
			}
		},
		unrepeatable: func(_ *generator, c wire.Command) bool {
			const short = 10 * clockTolerance
			return numberAfter(c, "CLAIM", 1, short) || numberAfter(c, "IDLE", 1, short) ||
				named(c, "XCLAIM", "XAUTOCLAIM") && numberAt(c, 4, 1, short)
		},
		relax: relaxGroupReply,
	}
}

func xreadgroup(g *generator) command {
	options := g.anyOrder(words("GROUP", g.group(), g.consumer()), g.maybe(75, "COUNT", g.upTo(6)),
		g.maybe(5, "BLOCK", "1"), g.maybe(25, "CLAIM", g.minIdle()), g.maybe(10, "NOACK"))
	return words("XREADGROUP").with(options...).with(g.positions(func(key string) string {
		return oneOf(g, ">", ">", ">", ">", ">", ">", "0", g.id(key))
	})...)
}

func xclaim(g *generator) command {
	key := g.key()
	return words("XCLAIM", key, g.group(), g.consumer(), g.minIdle()).with(g.ids(key)...).with(g.anyOrder(
		g.maybe(40, "IDLE", oneOf(g, "0", "3600000", "7200000")),
		g.maybe(15, "TIME", oneOf(g, "0", "1000", "86400000", strconv.Itoa(farFuture))),
		g.maybe(15, "RETRYCOUNT", g.upTo(9)), g.maybe(20, "FORCE"), g.maybe(30, "JUSTID"),
		g.maybe(8, "LASTID", g.id(key)))...)
}

func xautoclaim(g *generator) command {
	key := g.key()
	return words("XAUTOCLAIM", key, g.group(), g.consumer(), g.minIdle(), g.bound(key, "0")).
		with(g.anyOrder(g.maybe(70, "COUNT", g.upTo(4)), g.maybe(30, "JUSTID"))...)
}

func xnack(g *generator) command {
	key := g.key()
	return words("XNACK", key, g.group(), oneOf(g, "SILENT", "FAIL", "FATAL")).
		with(g.anyOrder(g.countedIDs(key), g.maybe(20, "RETRYCOUNT", g.upTo(9)), g.maybe(20, "FORCE"))...)
}

func xpending(g *generator) command {
	key := g.key()
	c := words("XPENDING", key, g.group())
	if g.chance(30) {
		return c
	}
	return c.with(g.maybe(30, "IDLE", g.minIdle())...).
		with(g.bound(key, "-"), g.bound(key, "+"), g.upTo(20)).with(g.maybe(30, g.consumer())...)
}

func (g *generator) group() string {
	if g.chance(4) {
		return oneOf(g, "G", "")
	}
	return oneOf(g, "g", "g", "h")
}

func (g *generator) consumer() string { return oneOf(g, "ann", "ann", "bob", "bob", "Cy", "") }

func (g *generator) cursor(key string) string { return oneOf(g, "0", "$", g.id(key), g.id(key)) }

func (g *generator) entriesRead() []string {
	return g.maybe(30, "ENTRIESREAD", oneOf(g, "-1", "0", g.upTo(20), g.upTo(200)))
}

// minIdle lies half an hour from every idle time that XCLAIM sets.
func (g *generator) minIdle() string {
	return oneOf(g, "0", "0", "0", "0", "0", "1800000", "1800000", "5400000", strconv.Itoa(farFuture))
}

func relaxGroupReply(c wire.Command, reply *wire.Value) {
	switch {
	case named(c, "XPENDING", "XREADGROUP"):
		relaxIdleTimes(reply)
	case named(c, "XINFO"):
		for _, consumer := range reply.Items {
			markClock(consumer.Field("idle"), 1)
			markClock(consumer.Field("inactive"), 1)
		}
		for _, group := range reply.Field("groups").Items {
			markClockColumn(group.Field("pending"), 2)
			for _, consumer := range group.Field("consumers").Items {
				markClock(consumer.Field("seen-time"), 1)
				markClock(consumer.Field("active-time"), 1)
				markClockColumn(consumer.Field("pending"), 1)
			}
		}
	}
}

// relaxIdleTimes finds rows of the form [id, owner or fields, idle, deliveries].
func relaxIdleTimes(v *wire.Value) {
	if len(v.Items) == 4 && v.Items[3].Kind == wire.Integer {
		markClock(&v.Items[2], 1)
	}
	for i := range v.Items {
		relaxIdleTimes(&v.Items[i])
	}
}

func markClockColumn(rows *wire.Value, column int) {
	for _, row := range rows.Items {
		if column < len(row.Items) {
			markClock(&row.Items[column], 1)
		}
	}
}
