package differential

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/interop/wire"
)

// shortestLife, in seconds or milliseconds, outlasts any script.
const shortestLife = 1_000_000

func keyFamily() family {
	return family{
		makers: []maker{
			{8, expire},
			{8, func(g *generator) command {
				return words(oneOf(g, "TTL", "PTTL", "EXPIRETIME", "PEXPIRETIME", "PERSIST", "TYPE"), g.anyKey())
			}},
			{2, func(g *generator) command { return words("EXISTS").with(g.some(3, g.anyKey)...) }},
			{1, func(g *generator) command { return words(oneOf(g, "DEL", "UNLINK")).with(g.some(2, g.emptiedKey)...) }},
			{4, func(g *generator) command {
				from := g.emptiedKey()
				to := g.keyAmong(g.siblings(from))
				if !slices.Contains(g.siblings(from), to) {
					g.spoil(to)
				}
				g.streams.added[to] = slices.Clone(g.streams.added[from])
				return words("RENAME", from, to)
			}},
			{1, func(*generator) command { return words("DBSIZE") }},
			{2, func(g *generator) command { return words("KEYS", g.pattern()) }},
			{2, func(g *generator) command {
				return words("SCAN", "0").with(g.anyOrder(g.maybe(50, "MATCH", g.pattern()),
					words("COUNT", "1000"), g.maybe(30, "TYPE", oneOf(g, "stream", "STREAM", "list", "string")))...)
			}},
			{1, func(g *generator) command {
				g.emptied = append(g.emptied, g.keys...)
				return words(oneOf(g, "FLUSHDB", "FLUSHALL")).with(g.maybe(40, oneOf(g, "SYNC", "ASYNC"))...)
			}},
		},
		keywords:     strings.Fields("NX XX GT LT MATCH TYPE SYNC ASYNC"),
		inspect:      func(key string) []command { return []command{words("TYPE", key), words("PTTL", key)} },
		unrepeatable: unrepeatableKeyCommand,
		relax:        relaxKeyReply,
	}
}

func expire(g *generator) command {
	life := g.life()
	end := 4_000_000_000 + g.IntN(3)
	c := oneOf(g,
		words("EXPIRE", g.anyKey(), strconv.Itoa(life)),
		words("PEXPIRE", g.anyKey(), strconv.Itoa(life*1000)),
		words("EXPIREAT", g.anyKey(), strconv.Itoa(end)),
		words("PEXPIREAT", g.anyKey(), strconv.Itoa(end*1000+oneOf(g, 0, 499, 500))))
	if g.chance(5) {
		c[1], c[2] = g.emptiedKey(), oneOf(g, "0", "-5")
	}
	return c.with(g.maybe(50, g.some(oneOf(g, 1, 1, 2), func() string { return oneOf(g, "NX", "XX", "GT", "LT") })...)...)
}

// life returns a lifetime in seconds. No two are close, or GT and LT would depend on the clock.
func (g *generator) life() int { return shortestLife*(1+g.IntN(50)) + 100*g.unique() }

func (g *generator) pattern() string {
	return oneOf(g, "*", "*", "s", "?", "[st]", "[^s]*", "[a-s]*", "o*e*", `\s`, "*\xff", "[", "")
}

func unrepeatableKeyCommand(_ *generator, c wire.Command) bool {
	switch {
	case named(c, "EXPIRE", "PEXPIRE"):
		return numberAt(c, 2, 1, shortestLife-1)
	case named(c, "PEXPIREAT"):
		// Redis overflows when it rounds this time to seconds.
		return numberAt(c, 2, math.MaxInt64, math.MaxInt64)
	case named(c, "SCAN") && len(c) > 1:
		// Cursors are each server's own, so only a scan that ends at once compares.
		partial := !numberAfter(c, "COUNT", 1000, 1000) && !numberAfter(c, "COUNT", math.MinInt64, 0)
		return partial || c[1] != "0" && c[1] != "x"
	default:
		return false
	}
}

func relaxKeyReply(c wire.Command, reply *wire.Value) {
	switch {
	case named(c, "TTL", "EXPIRETIME"):
		markClock(reply, 1000)
	case named(c, "PTTL", "PEXPIRETIME"):
		markClock(reply, 1)
	case named(c, "KEYS"):
		sortItems(reply)
	case named(c, "SCAN") && len(reply.Items) == 2:
		sortItems(&reply.Items[1])
	}
}
