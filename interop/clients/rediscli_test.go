package clients

import (
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/interop/peers"
)

func redisCLI(t *testing.T) player {
	bin, err := peers.RedisPrograms(t.Context())
	check(t, err)
	return func(t *testing.T, addr, role string) string {
		host, port, err := net.SplitHostPort(addr)
		check(t, err)
		return playRedisCLI(role, func(lines ...string) []string {
			cmd := exec.CommandContext(roleContext(t), filepath.Join(bin, "redis-cli"), "-h", host, "-p", port)
			cmd.Stdin = strings.NewReader(strings.Join(lines, "\n") + "\n")
			output, err := cmd.CombinedOutput()
			if err != nil || strings.Contains(string(output), "ERR") {
				t.Fatalf("%q: %v\n%s", lines, err, output)
			}
			return strings.Fields(string(output))
		})
	}
}

// Off a terminal redis-cli prints replies flat, so cli returns them as words.
func playRedisCLI(role string, cli func(lines ...string) []string) string {
	var r report
	take := func(verb string, words []string) (ids []string) {
		for entry := range slices.Chunk(words, 3) {
			r.line("%s %s %s", verb, entry[0], entry[len(entry)-1])
			ids = append(ids, entry[0])
		}
		return ids
	}
	ack := func(ids []string) { r.line("acked %s", cli("XACK orders billing " + strings.Join(ids, " "))[0]) }
	add := func(n int) string { return "XADD orders * order " + order(n) }

	switch role {
	case "produce":
		for _, word := range cli("XGROUP CREATE orders billing 0 MKSTREAM", add(1), add(2), add(3),
			"MULTI", add(4), add(5), add(6), "EXEC") {
			if word != "OK" && word != "QUEUED" {
				r.line("added %s", word)
			}
		}
		r.line("length %s", cli("XLEN orders")[0])
	case "crash":
		ack(take("read", cli("XREADGROUP GROUP billing worker-1 COUNT 4 BLOCK 2000 STREAMS orders >")[1:])[:1])
	case "recover":
		pending := cli("XPENDING orders billing - + 10")
		for row := range slices.Chunk(pending, 4) {
			r.line("pending %s %s %s", row[0], row[1], row[3])
		}
		ack(take("claimed", cli("XCLAIM orders billing worker-2 0 "+pending[0])))
		ack(take("claimed", cli("XAUTOCLAIM orders billing worker-2 0 0")[1:]))
		const read = "XREADGROUP GROUP billing worker-2 BLOCK 10 STREAMS orders >"
		ack(take("read", cli(read)[1:]))
		if len(cli(read)) == 0 {
			r.line("timed out")
		}
		group := cli("XINFO GROUPS orders")
		field := func(name string) string { return group[slices.Index(group, name)+1] }
		r.line("group %s consumers %s pending %s lag %s", field("name"), field("consumers"), field("pending"), field("lag"))
	}
	return r.String()
}
