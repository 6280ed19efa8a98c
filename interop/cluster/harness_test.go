package cluster

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/interop/peers"
)

// patience is for what must happen. It is long, because only a failure waits it out.
const patience = 30 * time.Second

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func limited(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	must(t, peers.Await(ctx, 20*time.Millisecond, check))
}

// newCluster prepares three nodes, and starts none.
func newCluster(t *testing.T) *peers.Cluster {
	t.Helper()
	// A small budget keeps the journal's preallocated files small.
	c, err := peers.NewCluster(t.Context(), t.TempDir(), 3, "--memory-budget", "64MiB")
	must(t, err)
	t.Cleanup(func() {
		if c.Kill(); t.Failed() {
			t.Log(c.Log())
		}
	})
	return c
}

func startCluster(t *testing.T) *peers.Cluster {
	t.Helper()
	c := newCluster(t)
	must(t, c.Launch(t.Context()))
	return c
}

func leaderOf(t *testing.T, c *peers.Cluster) *peers.Node {
	t.Helper()
	leader, err := c.Leader(t.Context())
	must(t, err)
	return leader
}

func statusOf(t *testing.T, n *peers.Node) peers.ClusterStatus {
	t.Helper()
	status, err := n.API().Status(t.Context())
	must(t, err)
	return status
}

// handOver makes n the leader, which is the only way to read its copy.
func handOver(t *testing.T, c *peers.Cluster, n *peers.Node) {
	t.Helper()
	eventually(t, func() error {
		if leader := leaderOf(t, c); leader != n {
			return errors.Join(fmt.Errorf("%s still leads", leader.Name), leader.API().Transfer(t.Context(), n.Name))
		}
		return nil
	})
}

// redisOn does not retry, so that a test sees each error.
func redisOn(t *testing.T, n *peers.Node) *redis.Client {
	return redisAs(t, n, "", "")
}

func redisAs(t *testing.T, n *peers.Node, user, password string) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: n.Addr(), Username: user, Password: password, MaxRetries: -1, ReadTimeout: patience})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// do returns the reply as fmt prints it.
func do(t *testing.T, client *redis.Client, command ...any) string {
	t.Helper()
	reply, err := client.Do(t.Context(), command...).Result()
	if err != nil {
		t.Fatalf("%v: %v", command, err)
	}
	return fmt.Sprint(reply)
}

func expect(t *testing.T, client *redis.Client, want string, command ...any) {
	t.Helper()
	if got := do(t, client, command...); got != want {
		t.Errorf("%v: got %s, want %s", command, got, want)
	}
}

// bodies returns those of a stream, as fmt prints them.
func bodies(t *testing.T, client *redis.Client, stream string) string {
	t.Helper()
	entries, err := client.XRange(t.Context(), stream, "-", "+").Result()
	must(t, err)
	var all []any
	for _, entry := range entries {
		all = append(all, entry.Values["body"])
	}
	return fmt.Sprint(all)
}

func expectBodies(t *testing.T, client *redis.Client, stream, want string) {
	t.Helper()
	if got := bodies(t, client, stream); got != want {
		t.Errorf("%s holds %s, want %s", stream, got, want)
	}
}

func kafkaOn(t *testing.T, n *peers.Node, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(n.KafkaAddr()), kgo.AllowAutoTopicCreation(), kgo.MetadataMinAge(100*time.Millisecond))...)
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

func poll(t *testing.T, client *kgo.Client) *kgo.Record {
	t.Helper()
	fetches := client.PollRecords(limited(t), 1)
	must(t, fetches.Err())
	return fetches.Records()[0]
}

// amqpOn returns a channel with confirms.
func amqpOn(t *testing.T, n *peers.Node) *amqp.Channel {
	t.Helper()
	conn, err := amqp.Dial("amqp://" + n.AMQPAddr())
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	channel, err := conn.Channel()
	must(t, err)
	must(t, channel.Confirm(false))
	return channel
}

func publish(t *testing.T, channel *amqp.Channel, exchange, key, body string) {
	t.Helper()
	confirm, err := channel.PublishWithDeferredConfirm(exchange, key, false, false, amqp.Publishing{Body: []byte(body)})
	must(t, err)
	if acked, err := confirm.WaitContext(limited(t)); !acked {
		t.Fatalf("%q was not confirmed: %v", body, err)
	}
}

func take(t *testing.T, channel *amqp.Channel, queue, want string) amqp.Delivery {
	t.Helper()
	delivery, _, err := channel.Get(queue, false)
	must(t, err)
	if string(delivery.Body) != want {
		t.Fatalf("%s gave %q, want %q", queue, delivery.Body, want)
	}
	return delivery
}
