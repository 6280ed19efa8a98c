package engine

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/disk/disktest"
	"github.com/sluice/sluice/internal/message"
)

func TestDelayedMessagesComeOnTimeAndInOrder(t *testing.T) {
	forSeeds(t, func(t *testing.T, seed uint64, random *rand.Rand) {
		type sent struct {
			due  message.Millis
			text string
		}
		var all []sent
		d := disktest.New(seed)
		b := start(t, d, tiny())
		b.configure("s", "")
		empty := b.Memory().Used()
		for i := range 600 {
			delay := time.Duration(pick(random, 1+random.IntN(50), 1+random.IntN(60_000), 30_000, 60_000-100*i)) * time.Millisecond
			text := fmt.Sprint(i, strings.Repeat(".", random.IntN(300)))
			b.do(func(tx *Tx) error { return errorOf(tx.Append(named("s"), body(text), &AppendOptions{Delay: delay})) })
			all = append(all, sent{clock() + millis(delay), text})
			if time.Sleep(time.Duration(random.IntN(3)*random.IntN(40)) * time.Millisecond); random.IntN(80) == 0 {
				d = d.AfterPowerCut()
				_ = b.Close()
				b = start(t, d, tiny())
			}
		}
		time.Sleep(2 * time.Minute)
		slices.SortStableFunc(all, func(a, b sent) int { return int(a.due - b.due) })
		got := b.all("s")
		wantEqual(t, len(got), len(all))
		for i, m := range got {
			if bodies(got[i:i+1]) != all[i].text || m.Time < all[i].due || m.Time > all[i].due+1 {
				t.Fatalf("message %d is %.8s at %d, want %.8s at %d", i, bodies(got[i:i+1]), m.Time, all[i].text, all[i].due)
			}
		}
		b.do(func(tx *Tx) error { return errorOf(tx.Trim(named("s"), Trim{By: TrimToLength})) })
		wantEqual(t, b.Memory().Used(), empty)
	})
}

func TestDelayedMessagesLeaveMemory(t *testing.T) {
	simulated(t, func(t *testing.T, d *disktest.Disk) {
		const batches = 40
		b := start(t, d, Options{MemoryBudget: MinMemoryBudget})
		payloads := slices.Repeat([]message.Payload{body(strings.Repeat("x", 4000))}, 250)
		for i := range time.Duration(batches) {
			options := AppendOptions{Delay: MaxDelay - i*time.Hour}
			b.do(func(tx *Tx) error {
				return tx.AppendAll(named("s"), payloads, &options, make([]Appended, len(payloads)))
			})
		}
		wantEqual(t, b.info("s").Delayed, batches*250)
		b.do(func(tx *Tx) error { return tx.Delete(named("s")) })
		time.Sleep(time.Minute)
		stats := ask(b, func(tx *Tx) (Stats, error) { return tx.Stats(), nil })
		wantEqual(t, [2]int64{stats.SegmentBytes, stats.Removed[RemovedDeleted]}, [2]int64{0, batches * 250})
	})
}
