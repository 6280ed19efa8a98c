package web

import (
	"cmp"
	"errors"

	"github.com/sluice/sluice/internal/auth"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/web/api"
)

func receive(c *call, in *api.Receive) (api.Deliveries, error) {
	who, key := engine.Consumer{Group: in.Group, Name: cmp.Or(in.Consumer, Protocol)}, keyOf(&in.StreamRef)
	ctx, cancel, err := c.patience(in.Wait)
	defer cancel()
	if err = cmp.Or(err, checkCount("limit", in.Limit)); err != nil {
		return api.Deliveries{}, err
	}
	var d engine.Delivery
	var partition int
	defer d.Messages.Release()
	err = c.until(ctx, key, func(tx *engine.Tx) (bool, error) {
		layout, err := c.join(tx, key, in.Group)
		// Starting somewhere new each time keeps a busy partition from starving the others.
		for i, first := 0, int(c.turns.Add(1)); err == nil && i < layout.Count && d.Messages.Len() == 0; i++ {
			partition = layout.First + (first+i)%layout.Count
			d, err = tx.Deliver(layout.Stream.Partition(partition), who, engine.DeliverOptions{Limit: max(1, in.Limit), Bytes: maxReply, Released: true})
			if errors.Is(err, engine.ErrNoGroup) {
				err = nil // it reads only some of the partitions
			}
		}
		return d.Messages.Len() > 0, err
	})
	if err != nil {
		return api.Deliveries{}, about(&in.StreamRef, err)
	}
	messages, err := showMessages(&d.Messages, partition, 0, engine.NoLimit)
	for i := range messages {
		if messages[i].Attempt = 1; i < len(d.Pending) {
			messages[i].Attempt += d.Pending[i].Deliveries
		}
	}
	return api.Deliveries{Messages: messages}, err
}

// join gives a new group an ack-wait, since nothing else shows that an HTTP client has gone.
func (c *call) join(tx *engine.Tx, key engine.Key, group string) (engine.Layout, error) {
	if err := tx.Check(c.user, auth.Read, key); err != nil {
		return engine.Layout{}, err
	}
	layout, err := tx.Layout(key)
	if err == nil && errors.Is(tx.HasGroup(layout.Stream, group), engine.ErrNoGroup) {
		err = tx.ConfigureGroup(layout.Stream, group, []engine.Setting{{Name: "ack-wait", Value: "30s"}})
	}
	return layout, err
}

// settle checks every partition before it changes any.
func (c *call) settle(in *api.Settle, do func(*engine.Tx, engine.Key, []message.ID) (int, error)) (settled api.Count, err error) {
	byPartition := make(map[int][]message.ID)
	for _, ref := range in.Messages {
		id, err := message.ParseID(ref.ID)
		if err != nil {
			return settled, invalid("%v", err)
		}
		byPartition[ref.Partition] = append(byPartition[ref.Partition], id)
	}
	if err := checkCount("the number of messages", len(in.Messages)); err != nil {
		return settled, err
	}
	err = c.on(&in.StreamRef, auth.Read, func(tx *engine.Tx, key engine.Key) error {
		for partition := range byPartition {
			if err := tx.HasGroup(key.Partition(partition), in.Group); err != nil {
				return err
			}
		}
		for partition, ids := range byPartition {
			n, err := do(tx, key.Partition(partition), ids)
			if settled.Count += int64(n); err != nil {
				return err
			}
		}
		return nil
	})
	return settled, err
}

func acknowledge(c *call, in *api.Settle) (api.Count, error) {
	return c.settle(in, func(tx *engine.Tx, key engine.Key, ids []message.ID) (int, error) { return tx.Ack(key, in.Group, ids) })
}

func giveBack(c *call, in *api.Nack) (api.Count, error) {
	options := engine.ReleaseOptions{Reject: in.Reject, Error: in.Error}
	if in.Untried && in.Reject {
		return api.Count{}, invalid("untried and reject exclude each other")
	} else if in.Untried {
		options.Count = engine.CountUndone
	}
	return c.settle(&in.Settle, func(tx *engine.Tx, key engine.Key, ids []message.ID) (int, error) {
		return tx.Release(key, in.Group, ids, options)
	})
}
