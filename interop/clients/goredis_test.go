package clients

import (
	"errors"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

func goRedis(*testing.T) player { return playGoRedis }

func playGoRedis(t *testing.T, addr, role string) string {
	ctx := roleContext(t)
	client := redis.NewClient(&redis.Options{Addr: addr})
	defer func() { check(t, client.Close()) }()

	var r report
	take := func(verb string, messages []redis.XMessage) (ids []string) {
		for _, m := range messages {
			r.line("%s %s %s", verb, m.ID, m.Values["order"])
			ids = append(ids, m.ID)
		}
		return ids
	}
	read := func(consumer string, block time.Duration) []string {
		streams, err := client.XReadGroup(ctx, &redis.XReadGroupArgs{
			Group: "billing", Consumer: consumer, Streams: []string{"orders", ">"}, Count: 4, Block: block,
		}).Result()
		if errors.Is(err, redis.Nil) {
			r.line("timed out")
			return nil
		}
		check(t, err)
		return take("read", streams[0].Messages)
	}
	ack := func(ids []string) {
		count, err := client.XAck(ctx, "orders", "billing", ids...).Result()
		check(t, err)
		r.line("acked %d", count)
	}

	switch role {
	case "enqueue":
		goRedisEnqueue(t, client, &r)
	case "drain":
		goRedisDrain(t, client, &r)
	case "broadcast":
		goRedisBroadcast(t, client, &r)
	case "produce":
		check(t, client.XGroupCreateMkStream(ctx, "orders", "billing", "0").Err())
		for i, pipe := range []redis.Pipeliner{client.Pipeline(), client.TxPipeline()} {
			for n := 3*i + 1; n <= 3*i+3; n++ {
				pipe.XAdd(ctx, &redis.XAddArgs{Stream: "orders", Values: []string{"order", order(n)}})
			}
			added, err := pipe.Exec(ctx)
			check(t, err)
			for _, id := range added {
				r.line("added %s", id.(*redis.StringCmd).Val())
			}
		}
		info, err := client.XInfoStream(ctx, "orders").Result()
		check(t, err)
		r.line("length %d", info.Length)
	case "crash":
		ack(read("worker-1", 2*time.Second)[:1])
	case "recover":
		pending, err := client.XPendingExt(ctx, &redis.XPendingExtArgs{
			Stream: "orders", Group: "billing", Start: "-", End: "+", Count: 10,
		}).Result()
		check(t, err)
		for _, p := range pending {
			r.line("pending %s %s %d", p.ID, p.Consumer, p.RetryCount)
		}
		claimed, err := client.XClaim(ctx, &redis.XClaimArgs{
			Stream: "orders", Group: "billing", Consumer: "worker-2", Messages: []string{pending[0].ID},
		}).Result()
		check(t, err)
		ack(take("claimed", claimed))
		claimed, _, err = client.XAutoClaim(ctx, &redis.XAutoClaimArgs{
			Stream: "orders", Group: "billing", Consumer: "worker-2", Start: "0",
		}).Result()
		check(t, err)
		ack(take("claimed", claimed))
		ack(read("worker-2", 10*time.Millisecond))
		read("worker-2", 10*time.Millisecond)
		groups, err := client.XInfoGroups(ctx, "orders").Result()
		check(t, err)
		for _, g := range groups {
			r.line("group %s consumers %d pending %d lag %d", g.Name, g.Consumers, g.Pending, g.Lag)
		}
	}
	return r.String()
}
