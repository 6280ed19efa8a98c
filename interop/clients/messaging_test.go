package clients

import (
	"errors"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/sluice/sluice/interop/peers"
)

const (
	wantEnqueued = `queued 3
took job-1
`
	wantDrained = `unfinished job-1
removed 1
popped job-2
popped job-3
timed out
done 3
`
	wantBroadcast = `receivers 2
message news hello
pmessage n* news hello
receivers 0
`
)

func TestListQueueAndPubSub(t *testing.T) {
	for _, client := range []struct {
		name    string
		install func(*testing.T) player
	}{
		{"go-redis", goRedis}, {"redis-py", redisPy}, {"ioredis", ioredis},
	} {
		t.Run(client.name, func(t *testing.T) {
			play := client.install(t)
			onEachServer(t, func(t *testing.T, server *peers.Process) {
				expect := func(role, want string) {
					t.Helper()
					if got := play(t, server.Addr(), role); got != want {
						t.Fatalf("%s got:\n%s\nwant:\n%s", role, got, want)
					}
				}
				expect("enqueue", wantEnqueued)
				server.Kill()
				check(t, server.Restart(t.Context()))
				expect("drain", wantDrained)
				expect("broadcast", wantBroadcast)
			})
		})
	}
}

func goRedisEnqueue(t *testing.T, client *redis.Client, r *report) {
	ctx := roleContext(t)
	length, err := client.LPush(ctx, "jobs", "job-1", "job-2", "job-3").Result()
	check(t, err)
	r.line("queued %d", length)
	job, err := client.BLMove(ctx, "jobs", "working", "RIGHT", "LEFT", 2*time.Second).Result()
	check(t, err)
	r.line("took %s", job)
}

func goRedisDrain(t *testing.T, client *redis.Client, r *report) {
	ctx := roleContext(t)
	unfinished, err := client.LRange(ctx, "working", 0, -1).Result()
	check(t, err)
	for _, job := range unfinished {
		r.line("unfinished %s", job)
		removed, err := client.LRem(ctx, "working", 1, job).Result()
		check(t, err)
		r.line("removed %d", removed)
		check(t, client.Incr(ctx, "done").Err())
	}
	for {
		// go-redis rounds shorter timeouts up to a second.
		popped, err := client.BRPop(ctx, time.Second, "jobs").Result()
		if errors.Is(err, redis.Nil) {
			break
		}
		check(t, err)
		r.line("popped %s", popped[1])
		check(t, client.Incr(ctx, "done").Err())
	}
	r.line("timed out")
	done, err := client.Get(ctx, "done").Result()
	check(t, err)
	r.line("done %s", done)
}

func goRedisBroadcast(t *testing.T, client *redis.Client, r *report) {
	ctx := roleContext(t)
	subscriber := client.Subscribe(ctx)
	defer func() { check(t, subscriber.Close()) }()
	confirmed := func(err error) {
		check(t, err)
		_, err = subscriber.Receive(ctx)
		check(t, err)
	}
	publish := func() {
		receivers, err := client.Publish(ctx, "news", "hello").Result()
		check(t, err)
		r.line("receivers %d", receivers)
	}

	confirmed(subscriber.Subscribe(ctx, "news"))
	confirmed(subscriber.PSubscribe(ctx, "n*"))
	publish()
	for range 2 {
		m, err := subscriber.ReceiveMessage(ctx)
		check(t, err)
		if m.Pattern == "" {
			r.line("message %s %s", m.Channel, m.Payload)
		} else {
			r.line("pmessage %s %s %s", m.Pattern, m.Channel, m.Payload)
		}
	}
	confirmed(subscriber.Unsubscribe(ctx))
	confirmed(subscriber.PUnsubscribe(ctx))
	publish()
}
