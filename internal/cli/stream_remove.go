package cli

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/internal/web/api"
)

type streamDelete struct {
	confirmation
	onStream
}

func (*streamDelete) Help() string {
	return examples("", "sluice stream delete orders", "sluice stream delete orders --yes")
}

func (c *streamDelete) Run(ctx context.Context, t *terminal) error {
	broker, s, err := c.open(ctx, t)
	if err != nil {
		return err
	}
	if err := c.confirm(ctx, t, "Delete %s with its %s and %s?", c.Stream, counted(s.Length+s.Delayed, "message"), counted(s.Groups, "group")); err != nil {
		return err
	}
	if err := broker.DeleteStream(ctx, c.ref()); err != nil {
		return err
	}
	return showChange(t, c.format, 1, "Deleted %s.", c.Stream)
}

type streamPurge struct {
	confirmation
	onStream
}

func (*streamPurge) Help() string {
	return examples("Pending deliveries go too. Delayed messages stay.", "sluice stream purge orders.dead")
}

func (c *streamPurge) Run(ctx context.Context, t *terminal) error {
	broker, s, err := c.open(ctx, t)
	if err != nil {
		return err
	}
	if err := c.confirm(ctx, t, "Remove the %s in %s?", counted(s.Length, "message"), c.Stream); err != nil {
		return err
	}
	removed, err := broker.Purge(ctx, c.ref())
	if err != nil {
		return err
	}
	return showChange(t, c.format, removed.Count, "Removed %s from %s.", counted(removed.Count, "message"), c.Stream)
}

type streamDeleteMessage struct {
	onStream
	messageIDs
	confirmation
}

func (*streamDeleteMessage) Help() string {
	return examples(`To get one group past a message and keep it, use "sluice group reject".`,
		"sluice stream delete-message orders 1700000000000-0 --partition 2")
}

func (c *streamDeleteMessage) Run(ctx context.Context, t *terminal) error {
	broker, s, err := c.open(ctx, t)
	if err != nil {
		return err
	}
	refs, err := c.refs(&s)
	if err != nil {
		return err
	}
	if err := c.confirm(ctx, t, "Remove %s from %s?", counted(len(refs), "message"), c.Stream); err != nil {
		return err
	}
	for i, ref := range refs {
		if err := broker.DeleteMessage(ctx, api.DeleteMessage{StreamRef: c.ref(), ID: ref.ID, Partition: ref.Partition}); err != nil {
			return fmt.Errorf("%s: %w; %s before it went", ref.ID, err, counted(i, "message"))
		}
	}
	return showChange(t, c.format, int64(len(refs)), "Removed %s from %s.", counted(len(refs), "message"), c.Stream)
}
