package cli

import (
	"context"

	"github.com/sluice/sluice/internal/web/api"
	"github.com/sluice/sluice/internal/web/client"
)

type streamSet struct {
	Options streamOptions `embed:"" group:"Options"`
	confirmation
	onStream
}

func (*streamSet) Help() string {
	return examples("Options that are left out stay as they are. It asks before it sets one that may remove messages that the stream has.",
		"sluice stream set orders --partitions 4 --max-age 7d",
		"sluice stream set jobs --retain unacked --capacity 10000 --overflow reject",
		"sluice stream set jobs --capacity none")
}

func (c *streamSet) Run(ctx context.Context, t *terminal) error {
	broker, old, err := c.open(ctx, t)
	isNew, options := client.Code(err) == "not_found", given(c.Options)
	if err != nil && !isNew {
		return err
	}
	for _, name := range []string{"retain", "max-age", "max-bytes", "max-len"} {
		if value, set := options[name]; set && old.Length > 0 && value != noValue && value != "all" && value != optionOf(old.Options, name) {
			if err := c.confirm(ctx, t, "Set %s to %s, which may remove some of the %s in %s?", name, value, counted(old.Length, "message"), c.Stream); err != nil {
				return err
			}
			break
		}
	}
	s, err := broker.ConfigureStream(ctx, api.ConfigureStream{StreamRef: c.ref(), Options: options})
	if err != nil {
		return err
	}
	return show(t, c.format, s, func(p *page) {
		p.linef("%s %s %s.", createdOrUpdated(isNew), s.Type, c.Stream)
		showOptions(p, s.Options)
	})
}
