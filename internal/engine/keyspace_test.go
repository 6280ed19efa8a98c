package engine

import (
	"fmt"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/disk/disktest"
	"github.com/sluice/sluice/internal/engine/pending"
	"github.com/sluice/sluice/internal/message"
)

func TestFlushTakesOnlyItsNamespaceAndSurvivesACrash(t *testing.T) {
	simulated(t, func(t *testing.T, d *disktest.Disk) {
		b := start(t, d, Options{})
		set := func(namespace string) {
			b.do(func(tx *Tx) error {
				must(t, tx.SetText(Key{Namespace: namespace, Name: "lasting"}, Text{Value: "v"}))
				return tx.SetText(Key{Namespace: namespace, Name: "brief"}, Text{Value: "v", ExpiresAt: tx.Now() + 1000})
			})
		}
		keys := func(namespace string) NamespaceInfo {
			return ask(b, func(tx *Tx) (NamespaceInfo, error) { return tx.Namespace(namespace), nil })
		}
		set("other")
		before := b.Memory().Used()
		set("")
		b.add("s", "m")
		b.do(func(tx *Tx) error {
			tx.Flush("")
			return nil
		})
		wantEqual(t, b.Memory().Used(), before)
		b = start(t, d.AfterPowerCut(), Options{})
		wantEqual(t, keys(""), NamespaceInfo{})
		wantEqual(t, keys("other"), NamespaceInfo{Keys: 2, Expiring: 1})
		time.Sleep(2 * time.Second)
		wantEqual(t, keys("other"), NamespaceInfo{Keys: 1})
	})
}

func TestTrimFindsTheAcknowledgedAmongManyPending(t *testing.T) {
	b := start(t, nil, Options{})
	b.createGroup("s", "g")
	b.createGroup("s", "h")
	for i := range 1000 {
		b.add("s", fmt.Sprint(i))
	}
	all := b.deliver("s", "g", NoLimit)
	b.deliver("s", "h", NoLimit)
	b.ack("s", "g", all[100:900]...)
	for _, i := range []int{5, 127, 128, 256, 500, 899, 900} {
		b.ack("s", "h", all[i])
	}
	trimmed := ask(b, func(tx *Tx) (int64, error) {
		return tx.Trim(named("s"), Trim{By: TrimToLength, References: OnlyAcknowledged})
	})
	wantEqual(t, trimmed, 5)
	var gone []message.Stored
	left := b.all("s")
	for _, m := range all {
		if left[0].ID == m.ID {
			left = left[1:]
		} else {
			gone = append(gone, m)
		}
	}
	wantEqual(t, bodies(gone), "127 128 256 500 899")
}

func TestTransactionThatWouldOverflowARecordIsRefused(t *testing.T) {
	b := start(t, nil, Options{})
	b.createGroup("s", "g")
	b.add("s", "m")
	b.deliver("s", "g", 1)
	wantError(t, b.try(func(tx *Tx) error {
		return tx.Atomically(func() {
			l, entries := tx.engine.state.named("", "s").groups[0].lanes[0], make([]pending.Entry, 1<<16)
			for range 400 {
				tx.setPending(l, entries, 0)
			}
		}, func() { t.Error("it ran") })
	}), ErrTooLarge)
}
