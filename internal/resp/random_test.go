package resp

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/internal/disk/disktest"
	"github.com/sluice/sluice/internal/engine"
)

// noCleanup leaves a server for its test to stop, as a crash would.
type noCleanup struct{ testing.TB }

func (noCleanup) Cleanup(func()) {}

var (
	volatile = regexp.MustCompile(`(rejected|waits|waited-ms) \d+|dead-letter-error .*`)
	anID     = regexp.MustCompile(`\[(\d+-\d+) `)
	keyField = regexp.MustCompile(`key (\w+)`)
)

func counter(reply, name string) int {
	m := regexp.MustCompile(` ` + name + ` (-?\d+)`).FindStringSubmatch(reply)
	if m == nil {
		return 0
	}
	n, _ := strconv.Atoi(m[1])
	return n
}

var seeds = flag.Int("seeds", 8, "how many seeds the random test runs")

// Whatever is sent to groups with options, bounds and key order hold, a restart
// changes nothing, everything can be drained, and no memory stays charged. Odd
// seeds also send the commands that may override the bounds and the order.
func TestRandomCommandsOnGroupsWithOptions(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { synctest.Test(t, func(t *testing.T) { runRandomCommands(t, uint64(seed)) }) })
	}
}

func runRandomCommands(t *testing.T, seed uint64) {
	r := rand.New(rand.NewPCG(seed, 1))
	pick := func(s ...string) string { return s[r.IntN(len(s))] }
	wild := seed%2 == 1
	d := disktest.New(seed)
	var s *testServer
	var c *client
	open := func() {
		s = setup{dir: d, engine: engine.Options{Tuning: engine.Tuning{BlockSize: 256, NoCache: true, CheckpointEvery: 8 << 10, SpillEvery: 1 << 10}}}.start(noCleanup{t})
		c = s.connect()
	}
	shut := func() { _ = c.Close(); _ = s.Shutdown(context.Background()); _ = s.engine.Close() }
	open()
	defer func() { shut() }()
	var log []string
	do := func(line string) string {
		c.send(line)
		got := c.next()
		log = append(log, fmt.Sprintf("%.110s => %.200s", line, got))
		if strings.HasPrefix(got, "error reading") || got == "closed" {
			t.Fatal(line, got)
		}
		return got
	}
	quiet := func(line string) string { c.send(line); return c.next() }
	fail := func(f string, a ...any) {
		t.Log(strings.Join(log, "\n"))
		t.Fatalf(f, a...)
	}
	parts := []string{"q"}
	setup := "SLUICE.STREAM SET q block-timeout 5ms capacity 25 retain " + pick("all", "unacked") + " overflow " + pick("block", "reject", "drop-new", "drop-oldest")
	if r.IntN(3) == 0 {
		parts, setup = []string{"q/0", "q/1"}, setup+" partitions 2"
	}
	do(setup)
	do("SLUICE.STREAM SET l type list capacity 4 block-timeout 5ms overflow " + pick("block", "reject", "drop-new", "drop-oldest"))
	do("SLUICE.GROUP SET q g order key " + pick("", "ack-wait 200ms ") + pick("", "backoff 20ms backoff-max 80ms ") + pick("", "max-deliveries 3 ") + pick("", "max-in-flight 3"))
	do("SLUICE.GROUP SET q h " + pick("", "order key ") + pick("", "ack-wait 300ms ") + pick("", "max-deliveries 2 ") + pick("", "rate 100"))
	ids := []string{"1-1"}
	id := func() string { return ids[len(ids)-1-r.IntN(min(len(ids), 15))] }
	command := func() string {
		p, g, w := pick(parts...), pick("g", "h"), pick("w1", "w2")
		body := pick("key a", "key a", "key b", "key c", "n 1") + " pad " + strings.Repeat("x", 1+r.IntN(120))
		switch n := r.IntN(100); {
		case n < 22:
			return "XADD q * " + body
		case n < 28:
			return fmt.Sprintf("SLUICE.ADD %s DELAY %dms %s FIELDS %s", pick("q", p), 1+r.IntN(900), pick("", "DEDUP "+fmt.Sprint(r.IntN(9))), body)
		case n < 48:
			return fmt.Sprintf("XREADGROUP GROUP %s %s COUNT %d %s STREAMS %s %s", g, w, 1+r.IntN(4), pick("", "", "", "", "NOACK", "CLAIM 50", "BLOCK 30"), p, pick(">", ">", ">", ">", ">", "0"))
		case n < 66:
			return fmt.Sprintf("XACK %s %s %s %s %s", p, g, id(), id(), id())
		case n < 74:
			return fmt.Sprintf("XNACK %s %s %s IDS 2 %s %s", p, g, pick("FAIL", "FAIL", "SILENT", "FATAL"), id(), id())
		case n < 76:
			return fmt.Sprintf("XAUTOCLAIM %s %s %s 20 0 COUNT 2", p, g, w)
		case n < 79:
			return "SLUICE.REDRIVE q.dead COUNT 2"
		case n < 88:
			return pick("LPUSH l a", "RPUSH l b c", "LPOP l", "RPOP l 2", "LMOVE l m LEFT RIGHT", "LMOVE m l LEFT LEFT", "LINSERT l BEFORE a z", "LREM l 1 b", "LTRIM l 1 -1", "LSET l 0 y", "INCR n", "SET t v PX 150", "RENAME t u", "RPUSH m k")
		case n < 90:
			return fmt.Sprintf("XGROUP DELCONSUMER q %s %s", g, w)
		case !wild:
			return fmt.Sprintf("SLUICE.EXTEND %s %s %s %s", p, g, w, id())
		}
		return pick("XDEL "+p+" "+id(), "XTRIM q MAXLEN 8", "XACKDEL "+p+" "+g+" "+pick("KEEPREF", "DELREF", "ACKED")+" IDS 1 "+id(), "XGROUP SETID "+p+" "+g+" "+id(),
			"XCLAIM "+p+" "+g+" "+w+" 0 "+id()+" FORCE", "XCLAIM "+p+" "+g+" "+w+" 0 "+id()+" LASTID "+id(), "XGROUP DESTROY "+pick(p, "q")+" h", "SLUICE.GROUP SET q h order "+pick("key", "none"),
			"SLUICE.STREAM SET q max-len "+pick("10", "none"), "SLUICE.STREAM SET q retain "+pick("all", "unacked"), "DEL q.dead", "XTRIM q MAXLEN 3 ACKED", "XNACK "+p+" "+g+" FAIL IDS 1 "+id()+" FORCE")
	}
	picture := func() string {
		var b strings.Builder
		for _, line := range []string{"SLUICE.STREAM GET q", "SLUICE.STREAM GET l", "SLUICE.GROUP GET q g", "SLUICE.GROUP GET q h", "XRANGE q.dead - +", "LRANGE l 0 -1", "LRANGE m 0 -1", "MGET n t u"} {
			b.WriteString(volatile.ReplaceAllString(quiet(line), "") + "\n")
		}
		for _, p := range parts {
			for _, line := range []string{"XRANGE % - +", "XINFO GROUPS %", "XPENDING % g - + 999", "XPENDING % h - + 999"} {
				b.WriteString(quiet(strings.Replace(line, "%", p, 1)) + "\n")
			}
		}
		return b.String()
	}
	for step := range 500 {
		var got string
		if r.IntN(8) == 0 {
			do("MULTI")
			for range 1 + r.IntN(4) {
				if line := command(); !strings.Contains(line, "REDRIVE") {
					do(line)
				}
			}
			got = do("EXEC")
		} else {
			got = do(command())
		}
		for _, m := range anID.FindAllStringSubmatch(got, -1) {
			ids = append(ids, m[1])
		}
		if r.IntN(6) == 0 {
			pause := time.Duration(r.IntN(90)) * time.Millisecond
			log = append(log, fmt.Sprint("sleep ", pause))
			time.Sleep(pause)
		}
		synctest.Wait()
		if n, _ := strconv.Atoi(quiet("LLEN l")); n > 4 {
			fail("step %d: the list has %d", step, n)
		}
		if !wild && step%5 == 0 {
			if n := counter(quiet("SLUICE.STREAM GET q"), "backlog"); n > 25 {
				fail("step %d: backlog %d", step, n)
			}
			for _, p := range parts {
				keys := map[string]bool{}
				for _, m := range anID.FindAllStringSubmatch(quiet("XPENDING "+p+" g - + 999"), -1) {
					if k := keyField.FindString(quiet("XRANGE " + p + " " + m[1] + " " + m[1])); k != "" && keys[k] {
						fail("step %d: two pending of %s", step, k)
					} else {
						keys[k] = true
					}
				}
			}
		}
		if r.IntN(70) == 0 {
			before := picture()
			if r.IntN(3) > 0 {
				d = d.AfterPowerCut()
				shut()
			} else {
				shut()
				d = d.AfterPowerCut()
			}
			log = append(log, "RESTART")
			open()
			synctest.Wait()
			a, b := strings.Split(before, "\n"), strings.Split(picture(), "\n")
			for i := range a {
				if a[i] != b[i] {
					fail("step %d: line %d differs\n%.900s\n%.900s", step, i, a[i], b[i])
				}
			}
		}
	}
	for range 60 {
		time.Sleep(100 * time.Millisecond)
		for _, p := range parts {
			for _, g := range []string{"g", "h"} {
				do("XREADGROUP GROUP " + g + " w STREAMS " + p + " >")
				for _, m := range anID.FindAllStringSubmatch(quiet("XPENDING "+p+" "+g+" - + 999"), -1) {
					do("XACK " + p + " " + g + " " + m[1])
				}
			}
		}
	}
	info := quiet("SLUICE.STREAM GET q")
	if counter(info, "backlog") != 0 || counter(info, "backlog-bytes") != 0 {
		fail("not drained: %s\n%s\n%s", info, quiet("SLUICE.GROUP GET q g"), quiet("SLUICE.GROUP GET q h"))
	}
	if strings.Contains(info, "retain unacked") && counter(info, "length") != 0 {
		fail("a drained queue keeps %d (wild %v)", counter(info, "length"), wild)
	}
	do("FLUSHALL")
	_ = c.Close()
	time.Sleep(time.Second)
	if used := s.engine.Memory().Used(); used != 3*8<<10 {
		fail("%d bytes stay charged", used)
	}
}
