package differential

import (
	"strconv"
	"strings"

	"github.com/sluice/sluice/interop/wire"
)

// briefWait is the only timeout that a generated command may wait for.
const briefWait = "0.001"

func listFamily() family {
	return family{
		share: func(g *generator) int { return g.mix.lists },
		makers: []maker{
			{60, func(g *generator) command {
				name := oneOf(g, "LPUSH", "RPUSH", "LPUSH", "RPUSH", "RPUSH", "LPUSHX", "RPUSHX")
				return words(name, g.list()).with(g.some(oneOf(g, 1, 3, 12), g.element)...)
			}},
			{20, func(g *generator) command {
				return words(oneOf(g, "LPOP", "RPOP"), g.list()).with(g.maybe(50, g.upTo(oneOf(g, 3, 3, 30)))...)
			}},
			{4, func(g *generator) command { return words("LLEN", g.list()) }},
			{12, func(g *generator) command { return words("LRANGE", g.list(), g.index(), g.index()) }},
			{8, func(g *generator) command { return words("LINDEX", g.list(), g.index()) }},
			{10, func(g *generator) command { return words("LSET", g.list(), g.index(), g.element()) }},
			{12, func(g *generator) command {
				return words("LINSERT", g.list(), oneOf(g, "BEFORE", "AFTER"), g.sought(), g.element())
			}},
			{10, func(g *generator) command { return words("LREM", g.list(), strconv.Itoa(g.IntN(7)-3), g.sought()) }},
			{5, func(g *generator) command {
				return words("LTRIM", g.list(), oneOf(g, "0", "1", g.index()), oneOf(g, "-1", "-2", g.index()))
			}},
			{10, func(g *generator) command {
				return words("LPOS", g.list(), g.sought()).with(g.anyOrder(g.maybe(50, "RANK", strconv.Itoa(g.IntN(7)-3)),
					g.maybe(50, "COUNT", g.upTo(3)), g.maybe(30, "MAXLEN", g.upTo(10)))...)
			}},
			{10, func(g *generator) command { return words("LMOVE", g.list(), g.list(), g.end(), g.end()) }},
			{4, func(g *generator) command { return words("RPOPLPUSH", g.list(), g.list()) }},
			{6, func(g *generator) command { return words("LMPOP").with(g.multiPop()...) }},
			{6, func(g *generator) command {
				return words(oneOf(g, "BLPOP", "BRPOP")).with(g.some(3, g.list)...).with(briefWait)
			}},
			{4, func(g *generator) command { return words("BLMOVE", g.list(), g.list(), g.end(), g.end(), briefWait) }},
			{3, func(g *generator) command { return words("BRPOPLPUSH", g.list(), g.list(), briefWait) }},
			{4, func(g *generator) command { return words("BLMPOP", briefWait).with(g.multiPop()...) }},
		},
		keywords:     strings.Fields("LEFT RIGHT BEFORE AFTER RANK COUNT MAXLEN"),
		inspect:      func(key string) []command { return []command{words("LRANGE", key, "0", "-1")} },
		unrepeatable: waitsLong,
	}
}

func (g *generator) list() string { return g.keyAmong(listKeys) }

func (g *generator) end() string { return oneOf(g, "LEFT", "RIGHT") }

func (g *generator) index() string {
	reach := oneOf(g, 2, 6, 40)
	return strconv.Itoa(g.IntN(2*reach+1) - reach)
}

// element repeats itself often, so that searches find several matches.
func (g *generator) element() string {
	if g.chance(40) {
		return g.sought()
	}
	return g.value()
}

func (g *generator) sought() string {
	if g.chance(g.large) {
		// Equal lengths, so that only the bytes tell them apart.
		return blob(g.IntN(2), 5000)
	}
	return oneOf(g, "a", "a", "b", "", "7", "007")
}

func (g *generator) multiPop() []string {
	keys := g.some(3, g.list)
	return words(strconv.Itoa(len(keys))).with(keys...).with(g.end()).with(g.maybe(60, "COUNT", g.upTo(5))...)
}

func waitsLong(_ *generator, c wire.Command) bool {
	var timeout string
	switch {
	case named(c, "BLPOP", "BRPOP", "BLMOVE", "BRPOPLPUSH"):
		timeout = c[len(c)-1]
	case named(c, "BLMPOP") && len(c) > 1:
		timeout = c[1]
	}
	const refusedAbove = 1e16
	seconds, err := strconv.ParseFloat(timeout, 64)
	return err == nil && timeout != briefWait && 0 <= seconds && seconds <= refusedAbove
}
