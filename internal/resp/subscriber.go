package resp

import (
	"errors"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/engine/pubsub"
	"github.com/sluice/sluice/internal/outbox"
)

// subscriptions is a connection's part of pub/sub. Only its own goroutine changes
// it, under the engine's lock.
type subscriptions struct {
	// subscriber is nil until the first subscription.
	subscriber      *pubsub.Subscriber
	subscribedBytes int64
	// listening is as of the connection's last command. An eviction does not change it.
	listening bool
	spare     []pubsub.Delivery
}

func (c *conn) subscribe(tx *engine.Tx, kind pubsub.Kind, name string) error {
	if c.subscriber == nil {
		c.subscriber = &pubsub.Subscriber{Wake: func() { c.server.heralds.announce(c) }, Evict: func() {
			c.server.opts.Logger.Warn("closed a subscriber that fell too far behind", "id", c.id, "address", c.socket.RemoteAddr().String())
			c.kill(nil)
		}}
	}
	if c.subscriber.Has(kind, name) {
		return nil
	}
	if err := tx.PubSub().CheckRoom(kind, name); err != nil {
		return err
	}
	if err := c.charge("the subscriptions", &c.subscribedBytes, interestCost(name), maxSubscribedBytes); err != nil {
		return err
	}
	tx.PubSub().Subscribe(c.subscriber, kind, name)
	c.listening = true
	return nil
}

func (c *conn) unsubscribe(tx *engine.Tx, kind pubsub.Kind, name string) {
	if c.subscriber == nil || !c.subscriber.Has(kind, name) {
		return
	}
	tx.PubSub().Unsubscribe(c.subscriber, kind, name)
	c.uncharge(&c.subscribedBytes, interestCost(name))
	c.listening = c.subscribedBytes > 0
}

func (c *conn) unsubscribeAll(tx *engine.Tx) {
	if c.subscriber != nil {
		tx.PubSub().Leave(c.subscriber)
		c.refund(c.subscribedBytes)
		c.subscriptions = subscriptions{}
	}
}

func (c *conn) subscriptionCount(kind pubsub.Kind) int {
	if kind == pubsub.Shard {
		return c.subscriber.Count(kind)
	}
	return c.subscriber.Count(pubsub.Channel) + c.subscriber.Count(pubsub.Pattern)
}

// onlyListens reports that replies could not be told from messages, as in RESP2 they cannot.
func (c *conn) onlyListens() bool { return c.listening && c.profile.protocol == 2 }

func messageWord(kind pubsub.Kind) []byte {
	if kind == pubsub.Shard {
		return []byte("smessage")
	}
	return []byte("message")
}

func (c *conn) takeMessages(tx *engine.Tx) reply {
	const maxSpare = 4096
	taken := tx.PubSub().Take(c.subscriber, c.spare)
	c.spare = nil
	return func(w *encoder) {
		for _, d := range taken {
			if kind, pattern := d.Subscription(); kind == pubsub.Pattern {
				w.Push(4)
				w.String("pmessage")
				w.String(pattern)
				w.Encoded(d.Contents[len("$7\r\nmessage\r\n"):])
			} else {
				w.Push(3)
				w.Encoded(d.Contents)
			}
		}
		if clear(taken); cap(taken) <= maxSpare {
			c.spare = taken[:0]
		}
	}
}

// awaitListener leaves a slow subscriber's messages with the hub, where all share one copy.
func (c *conn) awaitListener() error {
	if !c.listening || c.out.Backlog() <= outbox.SoftLimit {
		return nil
	}
	err := c.out.Drain()
	if errors.Is(err, outbox.ErrStalled) {
		c.locked(func(tx *engine.Tx) { tx.PubSub().Evicted++ })
	}
	return err
}
