package resp

import (
	"slices"

	"github.com/sluice/sluice/internal/engine"
)

func sluiceCommands() []*command {
	return []*command{{name: "sluice.stream", arity: -2, summary: "Manages a stream's options.", subcommands: []*command{
		{name: "set", arity: -3, flags: write | denyOOM, keys: secondArgument(), usage: "<stream> [<option> <value> ...]",
			summary: "Sets options, and creates the stream if it is missing.", prepare: streamSet},
		{name: "get", arity: 3, flags: readonly | fast, keys: secondArgument(), usage: "<stream>",
			summary: "Gives a stream's options and counters.", prepare: streamGet},
	}}}
}

func streamSet(c *conn, args arguments) (action, error) {
	if len(args)%2 == 0 {
		return nil, wrongArity("sluice.stream|set")
	}
	var settings []engine.Setting
	for pair := range slices.Chunk(args[3:], 2) {
		settings = append(settings, engine.Setting{Name: view(pair[0]), Value: view(pair[1])})
	}
	return func(tx *engine.Tx) (reply, error) { return okReply, tx.Configure(c.key(args[2]), settings) }, nil
}

func streamGet(c *conn, args arguments) (action, error) {
	return func(tx *engine.Tx) (reply, error) {
		info, err := tx.Stream(c.key(args[2]))
		return func(w *encoder) {
			settings, counters := info.Options.Settings(), info.Counters()
			w.Map(len(settings) + len(counters))
			for _, setting := range settings {
				w.Field(setting.Name).String(setting.Value)
			}
			for _, counter := range counters {
				w.Field(counter.Name).Int(counter.Value)
			}
		}, err
	}, nil
}
