package differential

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/interop/wire"
)

// A knownText is a value that is set often, so that conditions on it can hold.
type knownText struct{ value, digest string }

var knownTexts = []knownText{
	{"", "2d06800538d394c2"}, {"123", "404a763b3f4c8c9a"}, {"hello", "9555E8555C62DCFD"},
}

func stringFamily() family {
	return family{
		share: func(g *generator) int { return g.mix.strings },
		makers: []maker{
			{45, func(g *generator) command {
				return words("SET", g.replaced(g.text()), g.content()).with(
					g.anyOrder(g.setCondition(), g.maybe(30, "GET"), g.setExpiry())...)
			}},
			{4, func(g *generator) command { return words("SETNX", g.text(), g.content()) }},
			{3, func(g *generator) command {
				return words("SETEX", g.replaced(g.text()), strconv.Itoa(g.life()), g.content())
			}},
			{3, func(g *generator) command {
				return words("PSETEX", g.replaced(g.text()), strconv.Itoa(g.life()*1000), g.content())
			}},
			{18, func(g *generator) command { return words(oneOf(g, "GET", "GET", "DIGEST", "GETDEL"), g.text()) }},
			{4, func(g *generator) command { return words("MGET").with(g.some(4, g.anyKey)...) }},
			{8, func(g *generator) command { return words(oneOf(g, "INCR", "DECR"), g.text()) }},
			{8, func(g *generator) command { return words(oneOf(g, "INCRBY", "DECRBY"), g.text(), g.integer()) }},
			{5, func(g *generator) command {
				return words("INCRBYFLOAT", g.text(), oneOf(g, "1", "0.5", "-2.25", "1.5e3", ".125", "-0", "inf", "nan"))
			}},
		},
		keywords:     strings.Fields("NX XX GET EX PX EXAT PXAT KEEPTTL IFEQ IFNE IFDEQ IFDNE"),
		inspect:      func(key string) []command { return []command{words("GET", key)} },
		unrepeatable: unrepeatableStringCommand,
	}
}

func (g *generator) text() string { return g.keyAmong(stringKeys) }

func (g *generator) content() string {
	return oneOf(g, g.value, g.integer, func() string { return oneOf(g, knownTexts...).value })()
}

func (g *generator) integer() string {
	if g.chance(15) {
		return strconv.FormatInt(oneOf[int64](g, math.MaxInt64, math.MaxInt64-1, math.MinInt64, math.MinInt64+1), 10)
	}
	return strconv.Itoa(g.IntN(200) - 100)
}

func (g *generator) setCondition() []string {
	known := oneOf(g, knownTexts...)
	return g.maybe(55, oneOf(g, words("NX"), words("XX"), words("IFEQ", known.value), words("IFNE", known.value),
		words("IFDEQ", known.digest), words("IFDNE", known.digest))...)
}

func (g *generator) setExpiry() []string {
	return g.maybe(45, oneOf(g, words("KEEPTTL"), words("KEEPTTL"),
		words("EX", strconv.Itoa(g.life())), words("PX", strconv.Itoa(g.life()*1000)),
		words("EXAT", oneOf(g, "4000000001", "4000000002", "1")), words("PXAT", oneOf(g, "4000000001499", "1")))...)
}

func unrepeatableStringCommand(_ *generator, c wire.Command) bool {
	switch {
	case named(c, "SETEX", "PSETEX"):
		return numberAt(c, 2, 1, shortestLife-1)
	case named(c, "SET"):
		return numberAfter(c, "EX", 1, shortestLife-1) || numberAfter(c, "PX", 1, shortestLife-1) ||
			// Redis overflows when it rounds this time to seconds.
			numberAfter(c, "PXAT", math.MaxInt64, math.MaxInt64) || answeredTwice(c)
	default:
		return false
	}
}

// answeredTwice reports whether Redis might send both the old value and an
// error about the digest, which would put every later reply out of step.
func answeredTwice(set wire.Command) bool {
	for i := range len(set) - 1 {
		if named(set[i:], "IFDEQ", "IFDNE") && len(set[i+1]) != len(knownTexts[0].digest) {
			return slices.ContainsFunc(set, func(arg string) bool { return strings.EqualFold(arg, "GET") })
		}
	}
	return false
}
