package clients

import (
	"testing"
	"time"

	"github.com/redis/rueidis"

	"github.com/sluice/sluice/interop/peers"
)

func rueidisPlayer(*testing.T) player { return playRueidis }

func connectRueidis(t *testing.T, addr string) rueidis.Client {
	client, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{addr}})
	check(t, err)
	return client
}

func playRueidis(t *testing.T, addr, role string) string {
	ctx := roleContext(t)
	client := connectRueidis(t, addr)
	defer client.Close()
	b := client.B()

	var r report
	do := func(command rueidis.Completed) *rueidis.RedisMessage {
		reply, err := client.Do(ctx, command).ToMessage()
		check(t, err)
		return &reply
	}
	list := func(m *rueidis.RedisMessage) []rueidis.RedisMessage { return valueOf(t, m.ToArray) }
	take := func(verb string, entries []rueidis.XRangeEntry) (ids []string) {
		for _, e := range entries {
			r.line("%s %s %s", verb, e.ID, e.FieldValues["order"])
			ids = append(ids, e.ID)
		}
		return ids
	}
	read := func(consumer string, block int64) []string {
		streams, err := client.Do(ctx, b.Xreadgroup().Group("billing", consumer).
			Count(4).Block(block).Streams().Key("orders").Id(">").Build()).AsXRead()
		if rueidis.IsRedisNil(err) {
			r.line("timed out")
			return nil
		}
		check(t, err)
		return take("read", streams["orders"])
	}
	ack := func(ids []string) {
		r.line("acked %d", valueOf(t, do(b.Xack().Key("orders").Group("billing").Id(ids...).Build()).AsInt64))
	}
	add := func(n int) rueidis.Completed {
		return b.Xadd().Key("orders").Id("*").FieldValue().FieldValue("order", order(n)).Build()
	}

	switch role {
	case "produce":
		do(b.XgroupCreate().Key("orders").Group("billing").Id("0").Mkstream().Build())
		for _, id := range client.DoMulti(ctx, add(1), add(2), add(3)) {
			r.line("added %s", valueOf(t, id.ToString))
		}
		exec := client.DoMulti(ctx, b.Multi().Build(), add(4), add(5), add(6), b.Exec().Build())[4]
		for _, id := range valueOf(t, exec.AsStrSlice) {
			r.line("added %s", id)
		}
		r.line("length %d", valueOf(t, do(b.Xlen().Key("orders").Build()).AsInt64))
	case "crash":
		ack(read("worker-1", 2000)[:1])
	case "recover":
		var ids []string
		for _, p := range list(do(b.Xpending().Key("orders").Group("billing").Start("-").End("+").Count(10).Build())) {
			row := list(&p)
			ids = append(ids, valueOf(t, row[0].ToString))
			r.line("pending %s %s %d", ids[len(ids)-1], valueOf(t, row[1].ToString), valueOf(t, row[3].AsInt64))
		}
		claimed := do(b.Xclaim().Key("orders").Group("billing").Consumer("worker-2").MinIdleTime("0").Id(ids[0]).Build())
		ack(take("claimed", valueOf(t, claimed.AsXRange)))
		claimed = do(b.Xautoclaim().Key("orders").Group("billing").Consumer("worker-2").MinIdleTime("0").Start("0").Build())
		ack(take("claimed", valueOf(t, list(claimed)[1].AsXRange)))
		ack(read("worker-2", 10))
		read("worker-2", 10)
		for _, group := range list(do(b.XinfoGroups().Key("orders").Build())) {
			g := valueOf(t, group.ToAny).(map[string]any)
			r.line("group %s consumers %d pending %d lag %d", g["name"], g["consumers"], g["pending"], g["lag"])
		}
	}
	return r.String()
}

func TestRueidisCacheIsInvalidated(t *testing.T) {
	onEachServer(t, func(t *testing.T, server *peers.Process) {
		ctx := roleContext(t)
		reader, writer := connectRueidis(t, server.Addr()), connectRueidis(t, server.Addr())
		defer reader.Close()
		defer writer.Close()
		b := writer.B()

		// The cached value would outlive the test, so only an invalidation can change it.
		awaitCached := func(want int64) {
			t.Helper()
			for {
				reply := reader.DoCache(ctx, rueidis.Cacheable(reader.B().Xlen().Key("orders").Build()), time.Hour)
				got := valueOf(t, reply.AsInt64)
				if got == want && reply.IsCacheHit() {
					return
				}
				select {
				case <-ctx.Done():
					t.Fatalf("the length is still %d (cached: %t), want %d", got, reply.IsCacheHit(), want)
				case <-time.After(time.Millisecond):
				}
			}
		}
		add := func(key string) rueidis.Completed {
			return b.Xadd().Key(key).Id("*").FieldValue().FieldValue("order", order(1)).Build()
		}

		awaitCached(0)
		for _, change := range []struct {
			by       rueidis.Client
			commands rueidis.Commands
			length   int64
		}{
			{writer, rueidis.Commands{add("orders")}, 1},
			{reader, rueidis.Commands{add("orders")}, 2},
			{writer, rueidis.Commands{b.Multi().Build(), add("orders"), b.Exec().Build()}, 3},
			{writer, rueidis.Commands{b.Xtrim().Key("orders").Maxlen().Threshold("2").Build()}, 2},
			{writer, rueidis.Commands{b.Del().Key("orders").Build()}, 0},
			{writer, rueidis.Commands{add("new"), b.Rename().Key("new").Newkey("orders").Build()}, 1},
			{writer, rueidis.Commands{b.Flushall().Build()}, 0},
		} {
			for _, reply := range change.by.DoMulti(ctx, change.commands...) {
				check(t, reply.Error())
			}
			awaitCached(change.length)
		}
	})
}

func valueOf[T any](t *testing.T, get func() (T, error)) T {
	t.Helper()
	value, err := get()
	check(t, err)
	return value
}
