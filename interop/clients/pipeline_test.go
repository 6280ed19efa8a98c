package clients

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/interop/peers"
)

// A player plays a role against the server at addr and returns its report.
type player func(t *testing.T, addr, role string) string

const roleTimeout = time.Minute

// In these reports #n stands for the ID of order n.
const (
	wantProduced = `added #1
added #2
added #3
added #4
added #5
added #6
length 6
`
	wantBeforeCrash = `read #1 order-1
read #2 order-2
read #3 order-3
read #4 order-4
acked 1
`
	wantRecovered = `pending #2 worker-1 1
pending #3 worker-1 1
pending #4 worker-1 1
claimed #2 order-2
acked 1
claimed #3 order-3
claimed #4 order-4
acked 2
read #5 order-5
read #6 order-6
acked 2
timed out
group billing consumers 2 pending 0 lag 0
`
)

func TestOrderPipeline(t *testing.T) {
	for _, client := range []struct {
		name    string
		install func(*testing.T) player
	}{
		{"redis-cli", redisCLI}, {"go-redis", goRedis}, {"rueidis", rueidisPlayer},
		{"redis-py", redisPy}, {"ioredis", ioredis}, {"jedis", jedis},
	} {
		t.Run(client.name, func(t *testing.T) {
			play := client.install(t)
			onEachServer(t, func(t *testing.T, server *peers.Process) { runPipeline(t, server, play) })
		})
	}
}

func runPipeline(t *testing.T, server *peers.Process, play player) {
	produced := play(t, server.Addr(), "produce")
	ids := regexp.MustCompile(`\d{13}-\d+`).FindAllString(produced, -1)
	expect := func(got, want string) {
		t.Helper()
		for i, id := range ids {
			want = strings.ReplaceAll(want, fmt.Sprintf("#%d", i+1), id)
		}
		if got != want {
			t.Fatalf("got:\n%s\nwant:\n%s", got, want)
		}
	}
	expect(produced, wantProduced)
	expect(play(t, server.Addr(), "crash"), wantBeforeCrash)

	server.Kill()
	check(t, server.Restart(t.Context()))
	expect(play(t, server.Addr(), "recover"), wantRecovered)
}

// onEachServer runs a test on Sluice, and on Redis to show that it expects the right things.
func onEachServer(t *testing.T, test func(*testing.T, *peers.Process)) {
	run := func(name string, start peers.Starter, args ...string) {
		t.Run(name, func(t *testing.T) {
			server, err := start(t.Context(), t.TempDir(), args...)
			check(t, err)
			t.Cleanup(server.Kill)
			test(t, server)
			check(t, server.Stop())
		})
	}
	run("control", peers.StartRedis, "--appendonly", "yes", "--appendfsync", "always")
	run("sluice", peers.StartSluice)
}

func roleContext(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), roleTimeout)
	t.Cleanup(cancel)
	return ctx
}

type report struct{ strings.Builder }

func (r *report) line(format string, args ...any) { fmt.Fprintf(&r.Builder, format+"\n", args...) }

func order(n int) string { return fmt.Sprintf("order-%d", n) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
