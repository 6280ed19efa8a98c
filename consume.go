package sluice

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/sluice/sluice/internal/engine"
)

// Messages joins the group as one consumer, and yields messages until ctx ends.
// An error is the last thing yielded. When the loop ends, or the process does,
// whatever it has not acknowledged goes to the group's other consumers.
func (g *Group) Messages(ctx context.Context) iter.Seq2[*Delivery, error] {
	return consumed(ctx, g, (*consumer).next)
}

// Batches is Messages for up to size messages at a time. It does not wait for a batch to fill.
func (g *Group) Batches(ctx context.Context, size int) iter.Seq2[Batch, error] {
	if size < 1 {
		return func(yield func(Batch, error) bool) {
			yield(nil, fmt.Errorf("%w: the size of a batch must be at least 1, not %d", ErrOption, size))
		}
	}
	return consumed(ctx, g, func(c *consumer, ctx context.Context) (batch Batch, err error) {
		if err = c.fetch(ctx, size, false); err == nil {
			batch, c.fetched = c.fetched, nil
		}
		return batch, err
	})
}

func consumed[T any](ctx context.Context, g *Group, next func(*consumer, context.Context) (T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		open := true
		err := g.consume(ctx, func(c *consumer) error {
			for open {
				value, err := next(c, ctx)
				if err != nil {
					return err
				}
				open = yield(value, nil)
			}
			return nil
		})
		if open {
			yield(*new(T), err)
		}
	}
}

// consumer is one member of a group, for as long as a loop or a pool runs.
type consumer struct {
	group *Group
	who   engine.Consumer
	// stream is the whole stream, even if the group's handle names one partition.
	stream engine.Key
	class  string

	// fetched has been delivered by the engine and not yet shown to the user.
	fetched Batch
	// ahead is how many next fetches at once, and fetchedAt when it last did.
	ahead     int
	fetchedAt time.Time
	// keptAlive means that something extends the leases of what it holds.
	keptAlive bool
	turn      int
	parts     []fetchedPart
}

type fetchedPart struct {
	partition int
	engine.Delivery
}

// consume runs use with a new consumer, which leaves the group even if use panics.
func (g *Group) consume(ctx context.Context, use func(*consumer) error) (err error) {
	c := &consumer{group: g, who: engine.Consumer{Group: g.name, Name: "go-" + rand.Text()[:12], Transient: true}}
	err = g.commit(ctx, func(tx *engine.Tx) error {
		if err := tx.CreateGroup(g.stream.key, g.name, Oldest().position(), true); err != nil && !errors.Is(err, ErrGroupExists) {
			return err
		}
		layout, err := tx.Layout(g.stream.key)
		c.stream, c.class = layout.Stream, fmt.Sprint("embedded ", g.stream.key, g.name)
		return err
	})
	if err != nil {
		return err
	}
	defer func() {
		// That the last acknowledgements are safe matters more than that the context ended.
		if left := c.leave(context.WithoutCancel(ctx)); left != nil && (err == nil || err == ctx.Err()) {
			err = left
		}
	}()
	return g.named(use(c))
}

func (c *consumer) leave(ctx context.Context) error {
	g, giveBack := c.group, c.giveBack()
	return g.commit(ctx, func(tx *engine.Tx) error {
		if err := giveBack(tx); err != nil {
			return err
		}
		return tx.EndConsumer(g.stream.key, c.who)
	})
}

// giveBack returns what has been fetched ahead to the group, as if it never had been.
func (c *consumer) giveBack() func(*engine.Tx) error {
	unseen := c.fetched
	c.fetched, c.ahead = nil, 0
	return unseen.settler(c.group.stream.broker, untried())
}

// staleAfter is how long a message may lie fetched: others could be doing it, or its ack-wait running out.
const staleAfter = 50 * time.Millisecond

func (c *consumer) dropStale(ctx context.Context) error {
	if len(c.fetched) == 0 || time.Since(c.fetchedAt) < staleAfter {
		return nil
	}
	_, err := c.group.stream.broker.engine.Do(context.WithoutCancel(ctx), c.giveBack())
	return err
}

// next fetches as many messages at once as the user gets through in a moment: a
// fast consumer shares each sync among many, and a slow one keeps none from the others.
func (c *consumer) next(ctx context.Context) (*Delivery, error) {
	const moment, maxAhead = 2 * time.Millisecond, 256
	if err := cmp.Or(ctx.Err(), c.dropStale(ctx)); err != nil {
		return nil, err
	}
	if len(c.fetched) == 0 {
		c.ahead = int(max(1, min(time.Duration(c.ahead)*moment/(time.Since(c.fetchedAt)+moment/2), maxAhead)))
		if c.ahead < maxAhead && time.Since(c.fetchedAt) < moment/2 {
			c.ahead++
		}
		if err := c.fetch(ctx, c.ahead, true); err != nil {
			return nil, err
		}
		c.ahead, c.fetchedAt = len(c.fetched), time.Now()
	}
	d := &c.fetched[0]
	c.fetched = c.fetched[1:]
	return d, nil
}

// fetch waits for messages and puts them in c.fetched, even if it then fails.
// If ahead is set, only the first is wanted at once.
func (c *consumer) fetch(ctx context.Context, limit int, ahead bool) error {
	g, total := c.group, 0
	c.parts = c.parts[:0]
	err := g.stream.broker.commitWhen(ctx, g.stream.key, engine.Waiter{Class: c.class, Try: func(tx *engine.Tx) (done bool, err error) {
		total, err = c.take(tx, limit, ahead)
		if total > 0 {
			return true, nil // what stopped it will come up again
		}
		return false, err
	}})
	c.fetched = make(Batch, 0, total)
	for i := range c.parts {
		part := &c.parts[i]
		if readErr := c.unpack(part); err == nil {
			err = readErr
		}
		part.Messages.Release()
	}
	return err
}

// take goes round the partitions, from after the last one that had something.
func (c *consumer) take(tx *engine.Tx, limit int, ahead bool) (total int, err error) {
	const maxBytes = 8 << 20
	// A message that lies fetched can use up an attempt, by a timeout or a crash. It must not be its last.
	o := tx.GroupOptions(c.group.stream.key, c.group.name)
	if ahead && (o.MaxDeliveries == 1 || o.AckWait > 0 && !c.keptAlive) {
		limit = 1
	}
	oneRetry := ahead && o.MaxDeliveries > 0
	layout, err := tx.Layout(c.group.stream.key)
	for i, last := 1, c.turn; i <= layout.Count && total < limit && err == nil; i++ {
		part := fetchedPart{partition: layout.First + (last+i)%layout.Count}
		options := engine.DeliverOptions{Limit: limit - total, Bytes: maxBytes / int64(layout.Count), Released: true, Patient: true, OneRetry: oneRetry}
		if part.Delivery, err = tx.Deliver(layout.Stream.Partition(part.partition), c.who, options); part.Messages.Len() > 0 {
			c.parts, total, c.turn = append(c.parts, part), total+part.Messages.Len(), part.partition-layout.First
			if oneRetry {
				break // or a retry from another partition would not come first
			}
		}
	}
	return total, err
}

func (c *consumer) unpack(part *fetchedPart) error {
	added := c.fetched[len(c.fetched):cap(c.fetched)]
	count, err := unpack(&part.Messages, part.partition, func(i int) *Record {
		added[i].consumer, added[i].Attempt = c, 1
		return &added[i].Record
	})
	for i, before := range part.Pending {
		added[i].Attempt = max(before.Deliveries, before.Deliveries+1)
	}
	c.fetched = c.fetched[:len(c.fetched)+count]
	return err
}
