package differential

import "github.com/sluice/sluice/interop/wire"

// The generator itself opens and closes transactions. The ones made here are
// mostly out of place, and test the errors.
func connectionFamily() family {
	return family{
		makers: []maker{
			{2, func(g *generator) command {
				g.emptied = append(g.emptied, g.keys...)
				return words("SELECT", oneOf(g, "0", "0", "0", "1", "1", "16"))
			}},
			{6, func(g *generator) command { return words("WATCH").with(g.some(2, g.anyKey)...) }},
			{3, func(g *generator) command { return words(oneOf(g, "UNWATCH", "EXEC", "DISCARD")) }},
			{1, func(g *generator) command {
				g.inMulti[g.client] = true
				return words("MULTI")
			}},
			{2, func(g *generator) command {
				return oneOf(g, words("PING"), words("PING", g.value()), words("ECHO", g.value()))
			}},
			{2, func(g *generator) command {
				return oneOf(g, words("CLIENT", "GETNAME"), words("CLIENT", "SETNAME", oneOf(g, "n", "", "a b")),
					words("CLIENT", "SETINFO", oneOf(g, "LIB-NAME", "lib-ver", "x"), oneOf(g, "1", "a b")))
			}},
			{1, func(g *generator) command {
				return oneOf(g, words("RESET"), words("HELLO"), words("HELLO", oneOf(g, "1", "2", "3", "4")),
					words("HELLO", "3", "SETNAME", "m"))
			}},
			{1, func(g *generator) command { return words("NOSUCH").with(g.maybe(70, g.some(3, g.junk)...)...) }},
		},
		relax: func(c wire.Command, reply *wire.Value) {
			if named(c, "HELLO") {
				maskInteger(reply.Field("id"))
				reply.Field("server").Text = ""
				reply.Field("version").Text = ""
				reply.Field("modules").Items = nil
			}
		},
	}
}
