package cli

import (
	"context"
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/redisimport"
)

type importCommand struct {
	From         string `arg:"" optional:"" env:"SLUICE_FROM" help:"The source: redis://[user:password@]host[:port][/database], or rediss:// for TLS."`
	To           string `env:"SLUICE_TO" default:"redis://${resp}" placeholder:"URL" help:"Sluice's Redis port. The default is ${default}, and the source's database number."`
	Match        string `placeholder:"PATTERN" help:"Only the keys that match, as for SCAN."`
	SkipExisting bool   `help:"Leave out the keys that Sluice has, where they would stop the import."`
	CA           string `name:"ca" placeholder:"FILE" help:"PEM certificates to trust for rediss://, in place of the system's."`
	format
}

func (*importCommand) Help() string {
	return examples("It copies streams, with their IDs, groups and pending entries, and lists. It only reads the source, and replaces nothing. "+
		"Stop the source's clients first: each key is copied as it is at its own moment. SLUICE_FROM and SLUICE_TO keep passwords off the command line.",
		"sluice import redis://old-host:6379",
		"sluice import rediss://ann:secret@old-host/2 --to redis://127.0.0.1:6380/0 --match 'jobs:*'")
}

func (c *importCommand) Run(ctx context.Context, t *terminal) error {
	options, err := c.options()
	if err != nil {
		return err
	}
	bar := t.progress("Importing", 0, showCount[int64])
	options.Progress = bar.set
	report, err := redisimport.Import(ctx, options)
	if bar.finish(); err == nil {
		return show(t, c.format, report, func(p *page) { describeImport(p, report) })
	}
	if done := report.Streams + report.Lists; done > 0 {
		t.notef("What was completed stays: %s. To copy the rest, add --skip-existing.", counted(done, "key"))
	}
	return err
}

func (c *importCommand) options() (o redisimport.Options, err error) {
	o.Match, o.SkipExisting = c.Match, c.SkipExisting
	if err := o.From.UnmarshalText([]byte(c.From)); err != nil {
		return o, usagef("the source: %w", err)
	}
	if err := o.To.UnmarshalText([]byte(c.To)); err != nil {
		return o, usagef("--to: %w", err)
	}
	o.Roots, err = readAuthorities(c.CA)
	return o, err
}

func describeImport(p *page, r *redisimport.Report) {
	p.linef("Copied %s: %s, %s, %s, %s pending.", counted(r.Streams, "stream"),
		counted(r.Messages, "message"), counted(r.Groups, "group"), counted(r.Consumers, "consumer"), showCount(r.Pending))
	p.linef("Copied %s: %s.", counted(r.Lists, "list"), counted(r.Elements, "element"))
	if r.PendingWithoutMessage > 0 {
		p.linef("Left out the pending entries of %s that the source had deleted.", counted(r.PendingWithoutMessage, "message"))
	}
	for _, kind := range slices.Sorted(maps.Keys(r.Skipped)) {
		p.linef("Skipped %s of type %s: %v.", counted(r.Skipped[kind].Count, "key"), kind, r.Skipped[kind])
	}
	if r.Existing.Count > 0 {
		p.linef("Skipped %s that Sluice had: %v.", counted(r.Existing.Count, "key"), r.Existing)
	}
	if r.Changed.Count > 0 {
		p.linef("The source is still in use. These changed during their copy: %v.", r.Changed)
	}
	p.linef("What the source has gained since a key was copied is not here, and what it has handed out since will be delivered again.")
}
