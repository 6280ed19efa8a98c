package differential

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/interop/wire"
)

var (
	firstSeed    = flag.Uint64("seed", 1, "the first seed")
	seeds        = flag.Uint64("seeds", 100, "how many random scripts to run")
	steps        = flag.Int("steps", 600, "steps in a random script")
	shrinkBudget = flag.Duration("shrink", 20*time.Second, "time to spend on shrinking a failure")
	maxFailures  = flag.Int("failures", 3, "stop after this many random scripts have failed")
	without      = flag.String("without", "", "leave out generated commands that match this regular expression")
)

func TestRandomScripts(t *testing.T) {
	reference := redis(t)
	onDisk, inMemory := sluice(t, filepath.Join(t.TempDir(), "data")), sluice(t, "")
	compareRandomScripts(t, *seeds, func(seed uint64) comparison {
		if seed%5 == 0 {
			return comparison{reference: reference, subject: inMemory}
		}
		return comparison{reference: reference, subject: onDisk}
	})
}

func TestWrittenScripts(t *testing.T) {
	compareWrittenScripts(t, redis(t), sluice(t, filepath.Join(t.TempDir(), "data")))
}

// Cursors cannot be compared, but what a whole scan finds can.
func TestScanInSmallStepsFindsTheSameKeys(t *testing.T) {
	var found [][]string
	for _, s := range []*server{redis(t), sluice(t, "")} {
		check(t, s.reset(t.Context(), 2))
		c, err := s.client("A")
		check(t, err)
		for i := range 300 {
			_, err := c.Do("XADD", "key"+strconv.Itoa(i), "1", "f", "v")
			check(t, err)
		}
		var keys []string
		for cursor, page := "0", 0; cursor != "0" || page == 0; page++ {
			reply, err := c.Do("SCAN", cursor, "MATCH", "key*[0-4]", "COUNT", "7")
			check(t, err)
			cursor = reply.Items[0].Text
			for _, key := range reply.Items[1].Items {
				keys = append(keys, key.Text)
			}
			// Removing other keys in mid-scan must not hide any that stay.
			_, err = c.Do("DEL", fmt.Sprintf("key%d9", page))
			check(t, err)
		}
		slices.Sort(keys)
		found = append(found, slices.Compact(keys))
	}
	if len(found[0]) != 150 || !slices.Equal(found[0], found[1]) {
		t.Errorf("Redis found %v\nSluice found %v", found[0], found[1])
	}
}

func compareRandomScripts(t *testing.T, count uint64, sides func(seed uint64) comparison) {
	var leaveOut *regexp.Regexp
	if *without != "" {
		var err error
		leaveOut, err = regexp.Compile(*without)
		check(t, err)
	}
	failures := 0
	for seed := *firstSeed; seed < *firstSeed+count && failures < *maxFailures; seed++ {
		c := sides(seed)
		c.protocol = 2 + int(seed%2)
		d, err := c.run(t.Context(), generate(seed, *steps, leaveOut))
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if d != nil {
			failures++
			d = c.shrink(t.Context(), d, *shrinkBudget)
			t.Errorf("repeat with -seed %d -seeds 1 -steps %d\n%sseed %d, RESP%d\n%s\n%s",
				seed, *steps, titleTag, seed, c.protocol, d.script, d.detail)
		}
	}
}

func compareWrittenScripts(t *testing.T, reference, subject *server) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no scripts in testdata: %v", err)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		check(t, err)
		scripts, err := parseScripts(string(text))
		check(t, err)
		for _, s := range scripts {
			t.Run(strings.TrimSuffix(filepath.Base(path), ".txt")+"/"+s.title, func(t *testing.T) {
				for _, protocol := range []int{2, 3} {
					c := comparison{reference: reference, subject: subject, protocol: protocol}
					c.observe = func(s step, reply wire.Value) { t.Logf("%s => %.200s", s, reply) }
					d, err := c.run(t.Context(), s.script)
					check(t, err)
					if d != nil {
						t.Fatalf("RESP%d: %s", protocol, d.detail)
					}
				}
			})
		}
	}
}

func redis(t *testing.T, args ...string) *server {
	s, err := startRedis(t.Context(), t.TempDir(), args...)
	check(t, err)
	t.Cleanup(s.close)
	return s
}

func sluice(t *testing.T, dir string) *server {
	s, err := startSluice(t.Context(), dir)
	check(t, err)
	t.Cleanup(s.close)
	return s
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
