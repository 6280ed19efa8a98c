package differential

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/interop/wire"
)

const (
	// farFuture is a time in milliseconds that the clock will not reach.
	farFuture = 9_000_000_000_000
	maxPart   = "18446744073709551615"
	maxID     = maxPart + "-" + maxPart
)

// streamGuess is what the generator remembers about streams.
type streamGuess struct {
	// A script's explicit IDs lie either far before the clock or far after it.
	// Only the second kind can mix them with automatic IDs.
	autoIDs bool
	ms, seq int
	added   map[string][]string
}

func newStreamGuess(g *generator) streamGuess {
	guess := streamGuess{autoIDs: g.chance(40), ms: 1, added: map[string][]string{}}
	if guess.autoIDs {
		guess.ms = farFuture
	}
	return guess
}

func streamFamily() family {
	return family{
		share: func(g *generator) int { return g.mix.streams },
		makers: []maker{
			{120, xadd}, {10, xtrim}, {20, xrange}, {15, xread}, {4, xsetid},
			{5, func(g *generator) command { return words("XLEN", g.key()) }},
			{12, func(g *generator) command {
				key := g.key()
				return words("XDEL", key).with(g.ids(key)...)
			}},
			{12, func(g *generator) command {
				key := g.key()
				return words("XDELEX", key).with(g.anyOrder(g.referencePolicy(), g.countedIDs(key))...)
			}},
			{3, func(g *generator) command {
				return words("XCFGSET", g.key()).with(g.anyOrder(
					g.maybe(50, "IDMP-DURATION", oneOf(g, "0", "100", "5000", "86400", "86401")),
					g.maybe(70, "IDMP-MAXSIZE", oneOf(g, "0", "1", "2", "3", "100", "10000", "10001")))...)
			}},
			{8, func(g *generator) command { return words("XINFO", "STREAM", g.key()) }},
			{8, func(g *generator) command {
				return words("XINFO", "STREAM", g.key(), "FULL").with(g.maybe(60, "COUNT", g.upTo(4))...)
			}},
		},
		keywords: strings.Fields("NOMKSTREAM MAXLEN MINID LIMIT KEEPREF DELREF ACKED IDMP IDMPAUTO IDS " +
			"COUNT BLOCK STREAMS FULL ENTRIESADDED MAXDELETEDID IDMP-DURATION IDMP-MAXSIZE"),
		inspect: func(key string) []command {
			return []command{words("XINFO", "STREAM", key, "FULL", "COUNT", "0")}
		},
		unrepeatable: unrepeatableStreamCommand,
		relax:        relaxStreamReply,
	}
}

func xadd(g *generator) command {
	key := g.key()
	var trim, idempotent []string
	if g.chance(10) {
		trim = g.trim(key)
	}
	fields := g.fields()
	id := g.newID(key)
	if g.streams.autoIDs && g.chance(40) {
		producer := oneOf(g, "p", "q")
		switch g.IntN(4) {
		case 0, 1:
			idempotent = words("IDMP", producer, "i"+g.upTo(5))
		case 2:
			idempotent = words("IDMPAUTO", producer)
			fields = g.anyOrder(words("a", g.upTo(1)), words("b", g.upTo(1)), g.maybe(20, "a", "0"))
		}
		id = "*"
	}
	options := g.anyOrder(g.maybe(8, "NOMKSTREAM"), g.maybe(15, g.referencePolicy()...), idempotent, trim)
	return words("XADD", key).with(options...).with(id).with(fields...)
}

func xtrim(g *generator) command {
	key := g.key()
	return words("XTRIM", key).with(g.anyOrder(g.trim(key), g.referencePolicy())...)
}

func xrange(g *generator) command {
	key := g.key()
	start, end := g.bound(key, "-"), g.bound(key, "+")
	c := oneOf(g, words("XRANGE", key, start, end), words("XREVRANGE", key, end, start))
	return c.with(g.maybe(60, "COUNT", g.upTo(8))...)
}

func xread(g *generator) command {
	options := g.anyOrder(g.maybe(70, "COUNT", g.upTo(6)), g.maybe(10, "BLOCK", "1"))
	return words("XREAD").with(options...).with(g.positions(func(key string) string {
		return oneOf(g, "0", "$", "+", g.id(key), g.id(key))
	})...)
}

func xsetid(g *generator) command {
	key := g.key()
	return words("XSETID", key, oneOf(g, g.id(key), g.newID(key))).with(g.anyOrder(
		g.maybe(40, "ENTRIESADDED", g.upTo(200)), g.maybe(40, "MAXDELETEDID", g.id(key)))...)
}

func (g *generator) fields() []string {
	var fields []string
	// Sluice gives "key" and "body" a meaning, which must not show here.
	for _, name := range g.some(3, func() string { return oneOf(g, "f", "f", "key", "body", "") }) {
		fields = append(fields, name, g.value())
	}
	return fields
}

// newID returns an ID, in any of its spellings, that usually exceeds all earlier ones.
func (g *generator) newID(key string) string {
	s := &g.streams
	switch {
	case g.chance(3):
		return g.id(key)
	case g.chance(30):
		s.seq += 1 + g.IntN(2)
	default:
		s.ms, s.seq = s.ms+1+g.IntN(3), 0
	}
	id := fmt.Sprintf("%d-%d", s.ms, s.seq)
	s.added[key] = append(s.added[key], id)
	if s.seq == 0 {
		return oneOf(g, id, id, strconv.Itoa(s.ms), strconv.Itoa(s.ms)+"-*")
	}
	return oneOf(g, id, id, id, strconv.Itoa(s.ms)+"-*")
}

// id returns an ID that was probably added to key, more often a recent one.
func (g *generator) id(key string) string {
	added := g.streams.added[key]
	if len(added) == 0 || g.chance(8) {
		near := strconv.Itoa(max(0, g.streams.ms+3-g.IntN(12)))
		return oneOf(g, near, near, near+"-1", near+"-"+maxPart, "0", "0-1", oneOf(g, near, near, maxID))
	}
	reach := min(len(added), oneOf(g, 4, 12, 30, len(added)))
	return added[len(added)-1-g.IntN(reach)]
}

func (g *generator) ids(key string) []string {
	return g.some(5, func() string { return g.id(key) })
}

func (g *generator) countedIDs(key string) []string {
	ids := g.ids(key)
	return words("IDS", strconv.Itoa(len(ids))).with(ids...)
}

func (g *generator) bound(key, open string) string {
	ms, _, _ := strings.Cut(g.id(key), "-")
	return oneOf(g, open, open, open, g.id(key), "("+g.id(key), ms, "("+ms)
}

func (g *generator) positions(position func(key string) string) []string {
	keys := g.some(oneOf(g, 1, 1, 3), g.key)
	args := words("STREAMS").with(keys...)
	for _, key := range keys {
		args = args.with(position(key))
	}
	return args
}

func (g *generator) trim(key string) []string {
	strategy, threshold := "MAXLEN", g.upTo(oneOf(g, 4, 30, 100))
	if g.chance(40) {
		strategy, threshold = "MINID", g.id(key)
	}
	if g.chance(35) {
		return words(strategy, "~", threshold).with(g.maybe(60, "LIMIT", g.upTo(4))...)
	}
	return words(strategy).with(g.maybe(30, "=")...).with(threshold)
}

func (g *generator) referencePolicy() []string {
	return g.maybe(80, oneOf(g, "KEEPREF", "DELREF", "ACKED", "ACKED"))
}

func unrepeatableStreamCommand(g *generator, c wire.Command) bool {
	switch {
	case named(c, "XADD"):
		return !g.streams.autoIDs && slices.Contains(c, "*")
	case named(c, "XSETID"):
		// Set back below the clock, a stream would reuse an automatic ID, or
		// not, depending on whether a millisecond had passed.
		return g.streams.autoIDs && len(c) > 2 && !strings.HasPrefix(c[2], strconv.Itoa(farFuture)[:4])
	case named(c, "XCFGSET"):
		return numberAfter(c, "IDMP-DURATION", 1, 99)
	default:
		return numberAfter(c, "BLOCK", 0, 0) || numberAfter(c, "BLOCK", 10, 1<<62)
	}
}

func relaxStreamReply(c wire.Command, reply *wire.Value) {
	maskAutoIDs(reply)
	if named(c, "XINFO") {
		maskInteger(reply.Field("radix-tree-keys"))
		maskInteger(reply.Field("radix-tree-nodes"))
	}
}
