package cli

import (
	"context"
	"slices"
	"strconv"

	"github.com/sluice/sluice/internal/web/api"
	"github.com/sluice/sluice/internal/web/client"
)

type tail struct {
	onStream
	Count  uint32 `short:"n" default:"10" help:"How many of the last messages to show, over all partitions."`
	Follow bool   `short:"f" help:"Go on showing new messages, until interrupted."`
	Raw    bool   `help:"Write only the bodies."`

	broker *client.Client
	// next is the offset to go on from, in each partition.
	next []uint64
}

func (*tail) Help() string {
	return examples("Each line has the time, partition:offset, ID, key, headers and body. It uses no group, so in a queue it misses what is acknowledged first.",
		"sluice tail orders", "sluice tail orders -n 0 -f", "sluice tail orders -n 1000 --raw | grep refund")
}

func (c *tail) Run(ctx context.Context, t *terminal) error {
	broker, s, err := c.open(ctx, t)
	if err != nil {
		return err
	}
	if c.Follow && s.Type == "list" {
		return usagef("%s is a list, whose elements have no place to follow from", c.Stream)
	}
	c.broker, c.next = broker, make([]uint64, max(1, s.Partitions))
	var last []api.Message
	for partition := range c.next {
		if last, err = c.addLast(ctx, last, partition); err != nil {
			return err
		}
		slices.SortStableFunc(last, func(a, b api.Message) int { return a.Time.Compare(b.Time) })
		last = last[max(0, len(last)-int(c.Count)):]
	}
	out := newPrinter(t.out, c.format, c.Raw)
	if err := out.print(last); err != nil || !c.Follow {
		return err
	}
	if err := c.follow(ctx, out); ctx.Err() == nil {
		return err
	}
	return nil
}

func (c *tail) read(ctx context.Context, partition int, from, wait string) (api.MessagePage, error) {
	part, err := c.broker.Browse(ctx, api.Browse{StreamRef: c.ref(), Partition: partition, From: from, Limit: api.MaxItems, Wait: wait})
	c.next[partition] = part.Next
	return part, err
}

func (c *tail) place(partition int) string { return strconv.FormatUint(c.next[partition], 10) }

// addLast stops at where the partition ended when it began, however fast that grows.
func (c *tail) addLast(ctx context.Context, last []api.Message, partition int) ([]api.Message, error) {
	part, err := c.read(ctx, partition, "-"+strconv.FormatUint(uint64(c.Count), 10), "")
	for end := part.End; ; part, err = c.read(ctx, partition, c.place(partition), "") {
		if last = append(last, part.Messages...); err != nil || len(part.Messages) == 0 || part.Next >= end {
			return last, err
		}
	}
}

// follow uses one connection however many partitions there are. It waits on the first, and
// goes through the others when the stream has grown, or now and then for transactions that have ended.
func (c *tail) follow(ctx context.Context, out *printer) error {
	const sweepEvery = 10
	for round, added, busy := 0, int64(0), true; ; round++ {
		s, err := c.broker.Stream(ctx, c.ref())
		if err != nil {
			return err
		}
		if s.Added < added {
			clear(c.next) // it has been deleted and made again
		}
		c.next = append(c.next, make([]uint64, max(0, s.Partitions-len(c.next)))...)[:max(1, s.Partitions)]
		partitions, wait := 1, "200ms"
		if busy || s.Added != added || round%sweepEvery == 0 {
			partitions, wait = len(c.next), ""
		} else if len(c.next) == 1 {
			wait = "2s"
		}
		added, busy = s.Added, false
		for partition := range partitions {
			part, err := c.read(ctx, partition, c.place(partition), wait)
			if err == nil {
				err = out.print(part.Messages)
			}
			if busy = busy || len(part.Messages) > 0; err != nil {
				return err
			}
		}
	}
}
