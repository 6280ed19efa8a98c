package differential

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/interop/wire"
)

// A family is all that the test knows about a set of related commands.
// To cover another type, write its family in a file and list it in families.
type family struct {
	makers []maker
	// share, if set, multiplies the makers' weights in one script.
	share func(g *generator) int
	// keywords are mixed into malformed commands.
	keywords []string
	// prepare returns commands that make an empty stream key worth testing.
	prepare func(g *generator, key string) []command
	// inspect returns commands that show all of a key's state.
	inspect func(key string) []command
	// unrepeatable reports whether a command, which may be malformed, could
	// wait for good or get a reply that depends on when it runs.
	unrepeatable func(g *generator, c wire.Command) bool
	// relax marks the parts of a reply that may differ between servers.
	relax func(c wire.Command, reply *wire.Value)
}

// A maker makes one kind of command, with a chance in proportion to its weight.
type maker struct {
	weight int
	make   func(g *generator) command
}

func families() []family {
	return []family{
		streamFamily(), groupFamily(), listFamily(), stringFamily(), keyFamily(), connectionFamily(), pubSubFamily(),
	}
}

// named reports whether c has one of these names, in any case.
func named(c wire.Command, names ...string) bool {
	return slices.Contains(names, strings.ToUpper(c[0]))
}

// numberAt reports whether c[i] is an integer from low to high.
func numberAt(c wire.Command, i int, low, high int64) bool {
	if i >= len(c) {
		return false
	}
	n, err := strconv.ParseInt(c[i], 10, 64)
	return err == nil && low <= n && n <= high
}

// numberAfter reports whether keyword is anywhere followed by an integer from low to high.
func numberAfter(c wire.Command, keyword string, low, high int64) bool {
	for i, arg := range c {
		if strings.EqualFold(arg, keyword) && numberAt(c, i+1, low, high) {
			return true
		}
	}
	return false
}
