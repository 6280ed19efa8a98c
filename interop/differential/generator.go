package differential

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/interop/wire"
)

// A generator writes one script. It never sees a reply, so it only guesses at
// the servers' state; wrong guesses are how error replies get tested.
type generator struct {
	*rand.Rand
	families []family
	makers   []maker
	keywords []string
	without  *regexp.Regexp

	mix          mix
	keys         []string // of streams
	malformed    int      // percent of commands
	pipelined    int      // percent of commands
	transactions int      // percent of commands that open one
	large        int      // percent of values
	streams      streamGuess

	script  script
	client  string
	inMulti map[string]bool
	emptied []string
	spoiled []string
	serial  int
}

// generate returns a script of about that many steps. Each seed draws its own
// mix of commands, since a bug often needs some to be frequent and others absent.
// Commands that match without, if it is not nil, are left out.
func generate(seed uint64, steps int, without *regexp.Regexp) script {
	g := &generator{
		Rand:     rand.New(rand.NewPCG(seed, 0)),
		families: families(),
		without:  without,
		client:   "A",
		inMulti:  map[string]bool{},
	}
	g.keys = []string{"s", "t", "odd key/\x00\xff"}[:1+g.IntN(3)]
	g.mix = newMix(g)
	g.malformed = oneOf(g, 0, 3, 10, 30)
	g.pipelined = oneOf(g, 0, 50, 95)
	g.transactions = oneOf(g, 0, 2, 8)
	g.large = oneOf(g, 0, 5, 50)
	g.streams = newStreamGuess(g)
	for _, f := range g.families {
		share := 1
		if f.share != nil {
			share = f.share(g)
		}
		if share > 0 {
			g.keywords = append(g.keywords, f.keywords...)
		}
		for _, m := range f.makers {
			for range share * m.weight * oneOf(g, 0, 1, 1, 1, 1, 3) {
				g.makers = append(g.makers, m)
			}
		}
	}

	g.emptied = slices.Clone(g.keys)
	for len(g.script) < steps {
		g.next()
	}
	g.inspect()
	return g.script
}

func (g *generator) next() {
	if g.chance(20) {
		g.client = oneOf(g, "A", "B")
	}
	switch {
	case len(g.emptied) > 0 && g.chance(30):
		g.prepare(g.emptied[0])
		g.emptied = g.emptied[1:]
	case len(g.spoiled) > 0 && g.chance(10):
		g.emit(words("DEL").with(g.spoiled...))
		g.emptied, g.spoiled = append(g.emptied, g.spoiled...), nil
	case g.IntN(150) == 0:
		g.script = append(g.script, step{action: oneOf(g, restart, crash)})
		clear(g.inMulti)
		// Reading everything warms the cache, so leave it cold half the time.
		if g.chance(50) {
			g.inspect()
		}
	case g.inMulti[g.client] && g.chance(25):
		g.emit(words(oneOf(g, "EXEC", "EXEC", "EXEC", "EXEC", "DISCARD")))
		g.inMulti[g.client] = false
	case !g.inMulti[g.client] && g.chance(g.transactions):
		if g.chance(60) {
			g.emit(words("WATCH").with(g.some(2, g.anyKey)...))
		}
		g.emit(words("MULTI"))
		g.inMulti[g.client] = true
	default:
		c := oneOf(g, g.makers...).make(g)
		if g.chance(g.malformed) {
			c = g.mangle(c)
		}
		g.emit(c)
	}
}

func (g *generator) emit(c command) {
	s := step{client: g.client, args: wire.Command(c)}
	for _, f := range g.families {
		if f.unrepeatable != nil && f.unrepeatable(g, s.args) {
			return
		}
	}
	if g.without != nil && g.without.MatchString(strings.Join(c, " ")) {
		return
	}
	if g.chance(g.pipelined) {
		s.action = pipe
	}
	g.script = append(g.script, s)
}

func (g *generator) prepare(key string) {
	if g.mix.streams == 0 || slices.Contains(listKeys, key) || slices.Contains(stringKeys, key) {
		return
	}
	for _, f := range g.families {
		if f.prepare != nil {
			for _, c := range f.prepare(g, key) {
				g.emit(c)
			}
		}
	}
}

// inspect has a third client, which is never in a transaction, look at everything.
func (g *generator) inspect() {
	defer func(client string) { g.client = client }(g.client)
	g.client = "C"
	for _, database := range []string{"1", "0"} {
		g.emit(words("SELECT", database))
		g.emit(words("KEYS", "*"))
		for _, key := range g.allKeys() {
			for _, f := range g.families {
				if f.inspect != nil && (f.share == nil || f.share(g) > 0) {
					for _, c := range f.inspect(key) {
						g.emit(c)
					}
				}
			}
		}
	}
}

// mangle makes one or two mistakes in a command's arguments.
func (g *generator) mangle(c command) command {
	// A value may land in the place of a name, and only Sluice limits those.
	for i, arg := range c {
		c[i] = blobWord.ReplaceAllString(arg, "blob:$1:5000")
	}
	for range oneOf(g, 1, 1, 2) {
		if len(c) == 1 {
			return c.with(g.junk())
		}
		i, j := 1+g.IntN(len(c)-1), 1+g.IntN(len(c)-1)
		switch g.IntN(8) {
		case 0:
			c = slices.Delete(c, i, i+1)
		case 1:
			c = c[:i]
		case 2:
			c = slices.Insert(c, i+1, g.junk())
		case 3:
			c = slices.Insert(c, i, slices.Clone(c[i:min(i+2, len(c))])...)
		case 4:
			c[i], c[j] = c[j], c[i]
		case 5:
			c[0], c[i] = strings.ToLower(c[0]), strings.ToLower(c[i])
		default:
			c[i] = g.junk()
		}
	}
	return c
}

func (g *generator) junk() string {
	if g.chance(30) {
		return oneOf(g, g.keywords...)
	}
	return oneOf(g, "", "x", "a\r\nb", "0", "-1", "-2", "1.5", "+1", "01", " 1",
		"9223372036854775807", "9223372036854775808", "-9223372036854775808", "18446744073709551616",
		"1-", "-1-1", "1-2-3", "1-x", "1-*", "(", "(1", "(-", "(+", "-", "+", "$", ">", "*", "~", "=")
}

// key returns a key for a stream command.
func (g *generator) key() string { return g.keyAmong(g.keys) }

// emptiedKey returns a key that the command being made will remove.
func (g *generator) emptiedKey() string {
	key := g.anyKey()
	g.emptied = append(g.emptied, key)
	return key
}

// value differs at each call, so a message served in place of another is noticed.
func (g *generator) value() string {
	switch {
	case g.chance(g.large):
		return blob(g.unique(), oneOf(g, 200, 3000, 20_000, 70_000)+g.IntN(3000))
	case g.chance(10):
		return oneOf(g, "", "0", "-12", "007", "\r\n", "\x00\xff", "é")
	default:
		return "v" + strconv.Itoa(g.unique())
	}
}

func (g *generator) unique() int {
	g.serial++
	return g.serial
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

// upTo returns a number from 0 to high.
func (g *generator) upTo(high int) string { return strconv.Itoa(g.IntN(high + 1)) }

// maybe returns args that percent of the time, and otherwise nothing.
func (g *generator) maybe(percent int, args ...string) []string {
	if g.chance(percent) {
		return args
	}
	return nil
}

// some returns from 1 to most results of arg.
func (g *generator) some(most int, arg func() string) []string {
	args := make([]string, 1+g.IntN(most))
	for i := range args {
		args[i] = arg()
	}
	return args
}

// anyOrder joins options, usually in the order given.
func (g *generator) anyOrder(options ...[]string) []string {
	if g.chance(30) {
		g.Shuffle(len(options), func(i, j int) { options[i], options[j] = options[j], options[i] })
	}
	return slices.Concat(options...)
}

func oneOf[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// A command is a wire.Command under construction.
type command []string

func words(args ...string) command { return args }

func (c command) with(args ...string) command { return append(c, args...) }
