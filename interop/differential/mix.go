package differential

import "slices"

// Each type has keys of its own, or most commands would end in WRONGTYPE.
var (
	listKeys   = []string{"l", "m"}
	stringKeys = []string{"x", "y"}
)

// A mix is how one script divides its commands among the types.
type mix struct {
	// These multiply the weights of each type's makers.
	streams, lists, strings int
	// strays is the percentage of keys that are taken from any type.
	strays int
}

func newMix(g *generator) mix {
	return oneOf(g,
		mix{streams: 1},
		mix{streams: 1},
		mix{streams: 1},
		mix{streams: 1, lists: 1, strings: 1, strays: 3},
		mix{streams: 1, lists: 1, strings: 1, strays: 25},
		mix{streams: 1, lists: 2, strings: 2, strays: 10},
		mix{lists: 2},
		mix{lists: 1, strings: 2, strays: 5})
}

// allKeys returns the keys of the types that the script uses.
func (g *generator) allKeys() []string {
	return slices.Concat(slices.Repeat(g.keys, min(g.mix.streams, 1)),
		slices.Repeat(listKeys, min(g.mix.lists, 1)), slices.Repeat(stringKeys, min(g.mix.strings, 1)))
}

// anyKey returns a key for a command that works on every type.
func (g *generator) anyKey() string {
	if g.chance(3) {
		return "other"
	}
	return oneOf(g, g.allKeys()...)
}

// keyAmong usually returns one of a type's own keys.
func (g *generator) keyAmong(own []string) string {
	if g.chance(3) {
		return "other"
	}
	if !g.chance(g.mix.strays) {
		return oneOf(g, own...)
	}
	key := oneOf(g, g.allKeys()...)
	// A stream that exists refuses the command, and keeps its long history.
	liveStream := slices.Contains(g.keys, key) && !slices.Contains(g.emptied, key)
	if !slices.Contains(own, key) && !liveStream {
		g.spoil(key)
	}
	return key
}

// replaced notes that key is about to hold a string, whatever it held.
func (g *generator) replaced(key string) string {
	if !slices.Contains(stringKeys, key) {
		g.spoil(key)
	}
	return key
}

// spoil has a key that may hold the wrong type deleted a few steps later.
func (g *generator) spoil(key string) {
	if !slices.Contains(g.spoiled, key) {
		g.spoiled = append(g.spoiled, key)
	}
}

// siblings returns the keys that are meant to hold the same type as key.
func (g *generator) siblings(key string) []string {
	for _, keys := range [][]string{listKeys, stringKeys} {
		if slices.Contains(keys, key) {
			return keys
		}
	}
	return g.keys
}
