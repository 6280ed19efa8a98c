// Package cli is the sluice command: its flags, environment variables and
// configuration file, and the subcommands that they feed.
//
// A command's Run may take a context.Context and a *terminal. Its Help gives examples.
// What comes from a broker or a file reaches the terminal only through visible.
package cli

import (
	"context"
	"errors"
	"io"
	"reflect"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/sluice/sluice/internal/version"
	"github.com/sluice/sluice/server"
)

type commands struct {
	Serve      serve           `cmd:"" help:"Run the broker."`
	Top        top             `cmd:"" help:"Show what is backed up, why, and how to put it right."`
	Stream     streamCommands  `cmd:"" aliases:"streams" help:"List, inspect and change streams."`
	Group      groupCommands   `cmd:"" aliases:"groups" help:"List, inspect and change a stream's groups."`
	Publish    publish         `cmd:"" aliases:"pub" help:"Add messages, from arguments or from lines of input."`
	Consume    consume         `cmd:"" help:"Take messages as a member of a group, and acknowledge them."`
	Tail       tail            `cmd:"" help:"Show a stream's last messages, and change nothing."`
	User       userCommands    `cmd:"" aliases:"users" help:"Manage the users of every protocol."`
	Cluster    clusterCommands `cmd:"" help:"Inspect and change the nodes of a cluster."`
	Version    showVersion     `cmd:"" help:"Print the version."`
	Completion completion      `cmd:"" help:"Print a script that completes commands and names in a shell."`

	Backup  backupCommand  `cmd:"" help:"Copy a running broker to a file."`
	Restore restoreCommand `cmd:"" help:"Make a data directory from a backup."`
	Check   checkCommand   `cmd:"" help:"Verify a stopped broker's data, and salvage what is intact."`
	Import  importCommand  `cmd:"" help:"Copy streams and lists from a live Redis."`

	VersionFlag kong.VersionFlag `name:"version" help:"Print the version."`
}

const description = `A durable message broker for Redis, Kafka and RabbitMQ clients.

Examples:

	sluice serve
	sluice publish orders '{"id": 17}'
	sluice consume orders billing
	sluice top`

// examples is the part of a command's help that follows its summary.
func examples(about string, lines ...string) string {
	return strings.TrimSpace(about + "\n\nExamples:\n\n\t" + strings.Join(lines, "\n\t"))
}

func newParser(root *commands, options ...kong.Option) *kong.Kong {
	return kong.Must(root, append(options,
		kong.Name("sluice"), kong.Description(description),
		kong.WithHyphenPrefixedParameters(true), kong.KindMapper(reflect.String, kong.MapperFunc(exactString)),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.Vars{"version": version.String(), "resp": server.DefaultRESP, "kafka": server.DefaultKafka, "amqp": server.DefaultAMQP, "http": server.DefaultHTTP},
	)...)
}

// exactString keeps the bytes that are not UTF-8, which kong would replace.
func exactString(ctx *kong.DecodeContext, target reflect.Value) error {
	token, err := ctx.Scan.PopValue("string")
	if err == nil {
		target.SetString(token.String())
	}
	return err
}

// serveFromEnvironment gives each flag of serve a variable. Other commands name
// theirs one by one, so that a broker's SLUICE_DATA cannot redirect them.
func serveFromEnvironment(k *kong.Kong) error {
	for _, command := range k.Model.Children {
		for _, flag := range command.Flags {
			if command.Name == "serve" {
				flag.Envs = []string{"SLUICE_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))}
				flag.Tag.Envs = flag.Envs
			}
		}
	}
	return nil
}

// Run runs a command line until it is done or ctx ends, and returns the exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	t, root := &terminal{stdin, stdout, stderr}, new(commands)
	answered := false // by --help or --version
	options := []kong.Option{kong.Writers(stdout, stderr), kong.Exit(func(int) { answered = true }), kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(t)}
	switch {
	case len(args) == 0:
		args = []string{"--help"}
	case args[0] == "help":
		args = append(args[1:len(args):len(args)], "--help")
	case args[0] == completeWord:
		return complete(ctx, stdout, args[1:])
	case args[0] == "serve": // kong reads the variables of every command, and a wrong one would stop them all
		options = append(options, kong.PostBuild(serveFromEnvironment))
	}
	command, err := newParser(root, options...).Parse(args)
	if answered {
		return exitOK
	}
	if wrong, ok := errors.AsType[*kong.ParseError](err); ok {
		if node := wrong.Context.Selected(); node != nil && !node.Leaf() && len(args) == 1 {
			return Run(ctx, []string{args[0], "--help"}, stdin, stdout, stderr)
		}
		t.notef("sluice: %s", withoutCredentials(err.Error()))
		t.notef(`Run "%s --help" for the usage and examples.`, commandPath(wrong.Context.Selected()))
		return exitUsage
	}
	if err == nil {
		err = command.Run(root.Serve.logger(stderr))
	}
	if err != nil {
		return t.report(err)
	}
	return exitOK
}

// withoutCredentials hides those of a URL that the parser quotes. It goes to the last @, since a password may have any byte.
func withoutCredentials(text string) string {
	if scheme, rest, ok := strings.Cut(text, "://"); ok && strings.Contains(rest, "@") {
		return scheme + "://***" + rest[strings.LastIndexByte(rest, '@'):]
	}
	return text
}

// commandPath is the words that name a command, without its aliases.
func commandPath(node *kong.Node) string {
	if node == nil || node.Parent == nil {
		return "sluice"
	}
	return commandPath(node.Parent) + " " + node.Name
}
