package cli

import (
	"context"
	"slices"

	"github.com/sluice/sluice/internal/web/api"
	"github.com/sluice/sluice/internal/web/client"
)

type groupSet struct {
	Options groupOptions `embed:"" group:"Options"`
	onGroup
}

func (*groupSet) Help() string {
	return examples(`A missing stream is created too, and a new group starts at the oldest message. Options that are left out stay as they are, and "none" lifts one.`,
		"sluice group set orders billing --ack-wait 30s --backoff 1s --max-deliveries 5", "sluice group set orders billing --rate none")
}

func (c *groupSet) Run(ctx context.Context, t *terminal) error {
	broker, _, err := c.onStream.open(ctx, t)
	isNewStream := client.Code(err) == "not_found"
	if err == nil {
		_, err = broker.Group(ctx, c.ref())
	}
	isNew := client.Code(err) == "not_found"
	if err != nil && !isNew {
		return err
	}
	g, err := broker.ConfigureGroup(ctx, api.ConfigureGroup{GroupRef: c.ref(), Options: given(c.Options)})
	if err != nil {
		return err
	}
	if isNewStream {
		t.notef("There was no stream %s, so it has been created.", c.Stream)
	}
	return show(t, c.format, g, func(p *page) {
		p.linef("%s group %s of %s.", createdOrUpdated(isNew), c.Group, c.Stream)
		showOptions(p, g.Options)
	})
}

type groupDelete struct {
	confirmation
	onGroup
}

func (*groupDelete) Help() string {
	return examples(`In a stream with "retain unacked", the messages that only this group still needed go too.`, "sluice group delete orders old-report")
}

func (c *groupDelete) Run(ctx context.Context, t *terminal) error {
	broker, g, err := c.open(ctx, t)
	if err != nil {
		return err
	}
	if err := c.confirm(ctx, t, "Delete group %s of %s, which has not acknowledged %s?", c.Group, c.Stream, counted(g.Lag+g.Pending, "message")); err != nil {
		return err
	}
	if err := broker.DeleteGroup(ctx, c.ref()); err != nil {
		return err
	}
	return showChange(t, c.format, 1, "Deleted group %s of %s.", c.Group, c.Stream)
}

type groupSeek struct {
	To        string  `required:"" placeholder:"PLACE" help:"start, end, an offset, an ID, a time in RFC 3339, or -N for the last N of each partition."`
	Partition *uint16 `short:"p" placeholder:"N" help:"Only this partition."`
	confirmation
	onGroup
}

func (*groupSeek) Help() string {
	return examples("Its pending deliveries stay.", "sluice group seek orders billing --to end", "sluice group seek orders billing --to 2030-01-31T02:00:00Z")
}

func (c *groupSeek) Run(ctx context.Context, t *terminal) error {
	broker, old, err := c.open(ctx, t)
	if err != nil {
		return err
	}
	if err := c.confirm(ctx, t, "Move group %s of %s, whose lag is %s, to %s?", c.Group, c.Stream, showCount(old.Lag), c.To); err != nil {
		return err
	}
	g, err := broker.Seek(ctx, api.Seek{GroupRef: c.ref(), To: c.To, Partition: partitionOf(c.Partition)})
	if err != nil {
		return err
	}
	return show(t, c.format, g, func(p *page) {
		p.linef("Moved group %s: its lag was %s and is %s.", c.Group, showCount(old.Lag), showCount(g.Lag))
	})
}

func partitionOf(flag *uint16) *int {
	if flag == nil {
		return nil
	}
	return new(int(*flag))
}

type groupEvict struct {
	onGroup
	Consumer string `arg:"" help:"The consumer's name."`
}

func (*groupEvict) Help() string {
	return examples("It is for a consumer that has died. One that still runs joins again.", "sluice group evict orders billing worker-3")
}

func (c *groupEvict) Run(ctx context.Context, t *terminal) error {
	broker, g, err := c.open(ctx, t)
	if err != nil {
		return err
	}
	if len(g.Consumers) == g.ConsumerCount && !slices.ContainsFunc(g.Consumers, func(u api.Consumer) bool { return u.Name == c.Consumer }) {
		return failf(exitNotFound, "group %s has no consumer %q", c.Group, c.Consumer)
	}
	if err := broker.DeleteConsumer(ctx, api.DeleteConsumer{GroupRef: c.ref(), Consumer: c.Consumer}); err != nil {
		return err
	}
	return showChange(t, c.format, 1, "Removed consumer %s.", c.Consumer)
}
