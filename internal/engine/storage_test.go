package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/disk/disktest"
	"github.com/sluice/sluice/internal/message"
)

func simulated(t *testing.T, run func(t *testing.T, d *disktest.Disk)) {
	synctest.Test(t, func(t *testing.T) { run(t, disktest.New(1)) })
}

func (b broker) fill(stream string, count int) {
	for i := range count {
		b.add(stream, fmt.Sprintf("%01000d", i))
	}
}

func filesOf(t *testing.T, d *disktest.Disk, suffix string) (names []string) {
	all, err := d.List()
	must(t, err)
	for _, name := range all {
		if strings.HasSuffix(name, suffix) {
			names = append(names, name)
		}
	}
	return names
}

// closed returns a disk on which stream "s" has 100 messages, all in segments.
func closed(t *testing.T, d *disktest.Disk) *disktest.Disk {
	b := start(t, d, tiny())
	b.fill("s", 100)
	must(t, b.Close())
	return d.AfterKill()
}

func TestNothingIsShownBeforeItIsOnDisk(t *testing.T) {
	simulated(t, func(t *testing.T, d *disktest.Disk) {
		b := start(t, d, Options{})
		b.add("s", "safe")
		disk := make(chan struct{})
		d.SetFault(func(disktest.Op, string) error { <-disk; return nil })
		var finished int
		done := make(chan error)
		go func() { done <- errorOf(b.tryAdd("s", body("in flight"))) }()
		synctest.Wait()
		go func() { done <- b.try(func(tx *Tx) error { return errorOf(tx.Len(named("s"))) }) }()
		select {
		case <-done:
			finished++
		case <-time.After(time.Second):
		}
		close(disk)
		wantEqual(t, finished, 0)
		must(t, errors.Join(<-done, <-done))
	})
}

func TestDamagedSegmentIsNeverServed(t *testing.T) {
	simulated(t, func(t *testing.T, d *disktest.Disk) {
		d = closed(t, d)
		name := filesOf(t, d, ".segment")[0]
		d.FlipBit(name, 2000)
		b := start(t, d, tiny())
		selection := b.selectAll("s")
		_, err := drain(&selection)
		damage, ok := errors.AsType[*disk.DamageError](err)
		if !ok || !strings.HasSuffix(damage.Path, name) || damage.Position > 2000 || damage.Position < 900 {
			t.Fatalf("got %v, want damage just before byte 2000 of %s", err, name)
		}
		b.add("s", "the broker goes on")
	})
}

func TestDamageStopsTheOpening(t *testing.T) {
	for name, damage := range map[string]func(t *testing.T, d *disktest.Disk){
		"flipped checkpoint": func(_ *testing.T, d *disktest.Disk) { d.FlipBit(checkpointName, 30) },
		"missing checkpoint": func(t *testing.T, d *disktest.Disk) { must(t, d.Remove(checkpointName)) },
		"missing segment":    func(t *testing.T, d *disktest.Disk) { must(t, d.Remove(filesOf(t, d, ".segment")[0])) },
		"missing journal": func(t *testing.T, d *disktest.Disk) {
			for _, name := range filesOf(t, d, ".journal") {
				must(t, d.Remove(name))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulated(t, func(t *testing.T, d *disktest.Disk) {
				d = closed(t, d)
				damage(t, d)
				before := d.Used()
				wantError(t, errorOf(Open(d, tiny())), disk.ErrDamaged)
				wantEqual(t, d.Used(), before)
			})
		})
	}
}

func TestRemovedMessagesGiveTheirSpaceBack(t *testing.T) {
	simulated(t, func(t *testing.T, d *disktest.Disk) {
		b := start(t, d, tiny())
		b.configure("queue", "retain unacked")
		b.createGroup("queue", "g")
		for range 300 {
			b.fill("queue", 1)
			b.add("kept", "shares every file")
		}
		stored := func() int64 { return ask(b, func(tx *Tx) (Stats, error) { return tx.Stats(), nil }).SegmentBytes }
		if stored() < 250_000 {
			t.Fatalf("only %d bytes reached segments", stored())
		}
		b.ack("queue", "g", b.deliver("queue", "g", NoLimit)...)
		time.Sleep(time.Minute)
		if stored() > 60_000 {
			t.Fatalf("%d bytes are still stored", stored())
		}
		wantEqual(t, len(b.all("kept")), 300)
	})
}

func TestFullDiskRefusesProducersWhileConsumersDrain(t *testing.T) {
	simulated(t, func(t *testing.T, d *disktest.Disk) {
		d.SetCapacity(2 << 20)
		b := start(t, d, tiny())
		b.configure("s", "retain unacked")
		b.createGroup("s", "g")
		accepted, err := -1, error(nil)
		for ; err == nil; accepted++ {
			_, err = b.tryAdd("s", body(strings.Repeat("x", 1000)))
		}
		wantError(t, err, ErrDiskFull)
		for range accepted {
			b.ack("s", "g", b.deliver("s", "g", 1)[0])
		}
		time.Sleep(time.Minute)
		b.fill("s", accepted/2)
	})
}

func TestFullDiskStillDrainsALargeList(t *testing.T) {
	for _, filledByOthers := range []bool{false, true} {
		simulated(t, func(t *testing.T, d *disktest.Disk) {
			d.SetCapacity(4 << 20)
			b := start(t, d, tiny())
			push := func(tx *Tx) error {
				return errorOf(tx.Push(named("l"), Right, []string{strings.Repeat("x", 4000)}, true))
			}
			fill := func(most int) (accepted int) {
				for ; accepted < most; accepted++ {
					if err := b.try(push); err != nil {
						wantError(t, err, ErrDiskFull)
						break
					}
				}
				return accepted
			}
			accepted := 0
			if filledByOthers {
				accepted = fill(100)
				time.Sleep(time.Second)
				d.SetCapacity(d.Used())
				time.Sleep(time.Second)
			} else {
				accepted = fill(NoLimit)
			}
			patience, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			// Going round the list writes far more than the disk holds, unless checkpoints go on.
			for range 2000 {
				must(t, b.Commit(patience, func(tx *Tx) error {
					_, _, err := tx.Move(named("l"), Left, named("l"), Right)
					return err
				}))
			}
			wantEqual(t, len(ask(b, func(tx *Tx) ([]string, error) { return tx.Pop(named("l"), Left, NoLimit, nil) })), accepted)
			time.Sleep(time.Minute)
			wantEqual(t, fill(accepted/4), accepted/4)
		})
	}
}

func TestFailedJournalWriteIsFinal(t *testing.T) {
	simulated(t, func(t *testing.T, d *disktest.Disk) {
		b := start(t, d, Options{})
		b.add("s", "kept")
		waiter := make(chan error)
		go func() {
			waiter <- errorOf(b.Until(t.Context(), Waiter{Try: func(*Tx) (bool, error) { return false, nil }}, named("other")))
		}()
		synctest.Wait()
		d.SetFault(func(disktest.Op, string) error { return errInjected })
		wantError(t, errorOf(b.tryAdd("s", body("lost"))), ErrFailed)
		d.SetFault(nil)
		wantError(t, errorOf(b.tryAdd("s", body("refused"))), ErrFailed)
		wantError(t, <-waiter, ErrFailed)
		wantError(t, b.Close(), errInjected)
		wantEqual(t, bodies(start(t, d.AfterPowerCut(), Options{}).all("s")), "kept")
	})
}

func TestAsyncStreamNeverReusesOffsetsOrIDs(t *testing.T) {
	simulated(t, func(t *testing.T, d *disktest.Disk) {
		b := start(t, d, Options{})
		b.configure("s", "durability async")
		b.add("s", "first")
		stuck := make(chan struct{})
		d.SetFault(func(disktest.Op, string) error { <-stuck; return nil })
		lost := b.add("s", "lost")
		d = d.AfterPowerCut()
		close(stuck)
		b = start(t, d, Options{})
		if next := b.add("s", "next"); next.Offset <= lost.Offset || !lost.ID.Less(next.ID) {
			t.Fatalf("%v follows %v", next, lost)
		}
		wantEqual(t, bodies(b.all("s")), "first next")
	})
}

func TestRetentionLimits(t *testing.T) {
	simulated(t, func(t *testing.T, d *disktest.Disk) {
		b := start(t, d, tiny())
		b.configure("aged", "max-age 1h")
		b.configure("sized", fmt.Sprint("max-bytes ", 2*len(body("1"))))
		for _, text := range []string{"1", "2", "3"} {
			b.add("aged", text)
			b.add("sized", text)
			time.Sleep(25 * time.Minute)
		}
		wantEqual(t, bodies(b.all("sized")), "2 3")
		wantEqual(t, bodies(b.all("aged")), "2 3")
		b = start(t, d.AfterPowerCut(), tiny())
		time.Sleep(25 * time.Minute)
		wantEqual(t, bodies(b.all("aged")), "3")
		wantEqual(t, b.info("aged").Removed, Removals{RemovedExpired: 2})
		wantEqual(t, b.info("sized").Removed, Removals{RemovedOverLimit: 1})
	})
}

func TestMemoryBudgetRefusesGrowthAndNotDraining(t *testing.T) {
	b := start(t, nil, Options{MemoryBudget: MinMemoryBudget})
	empty := b.Memory().Used()
	b.configure("s", "retain unacked")
	b.createGroup("s", "g")
	var err error
	for err == nil {
		_, err = b.tryAdd("s", body(strings.Repeat("x", 4000)))
	}
	wantError(t, err, ErrNoMemory)
	for b.info("s").Length > 0 {
		b.ack("s", "g", b.deliver("s", "g", 100)...)
	}
	b.add("s", "there is room again")
	b.do(func(tx *Tx) error { return tx.Delete(named("s")) })
	wantEqual(t, b.Memory().Used(), empty)
}

func TestWaitingMessagesCostNoMemory(t *testing.T) {
	simulated(t, func(t *testing.T, d *disktest.Disk) {
		b := start(t, d, Options{MemoryBudget: MinMemoryBudget})
		payloads := []message.Payload{body(strings.Repeat("x", 1<<20))}
		for range 2 * MinMemoryBudget >> 20 {
			b.do(func(tx *Tx) error { return tx.AppendAll(named("s"), payloads, &AppendOptions{}, make([]Appended, 1)) })
		}
		wantEqual(t, b.info("s").Length, 32)
	})
}

func TestBadOptionsChangeNothing(t *testing.T) {
	b := start(t, nil, Options{})
	b.configure("s", "partitions 2")
	b.add("t/1", "takes a partition's name")
	before := b.info("s")
	for options, want := range map[string]string{
		"max-len 5 colour red": "colour", "max-len 0": "none", "max-age soon": "30s", "retain some": "all, unacked, latest",
		"partitions 1": "cannot fall", "partitions 10001": "10000", "max-bytes -1": "max-bytes",
	} {
		err := b.try(func(tx *Tx) error { return tx.Configure(named("s"), settings(options)) })
		if wantError(t, err, ErrOption); !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %q does not mention %q", options, err, want)
		}
	}
	wantEqual(t, b.info("s").Options, before.Options)
	wantError(t, b.try(func(tx *Tx) error { return tx.Configure(named("t"), settings("partitions 2")) }), ErrPartition)
}

func TestConsumersCannotOutrunACheckpoint(t *testing.T) {
	simulated(t, func(t *testing.T, d *disktest.Disk) {
		b := start(t, d, tiny())
		b.createGroup("s", "g")
		b.fill("s", 300)
		synctest.Wait()
		before, slow := d.Used(), make(chan struct{})
		d.SetFault(func(_ disktest.Op, name string) error {
			if name == checkpointDraft {
				<-slow
			}
			return nil
		})
		var grown atomic.Int64
		time.AfterFunc(time.Minute, func() {
			grown.Store(d.Used() - before)
			close(slow)
		})
		for range 300 {
			b.ack("s", "g", b.deliver("s", "g", 1)...)
		}
		if <-slow; grown.Load() > 6*tiny().Tuning.CheckpointEvery {
			t.Fatalf("the journal took %d bytes while a checkpoint was stuck", grown.Load())
		}
	})
}

func TestDeadlinesSurviveARestart(t *testing.T) {
	simulated(t, func(t *testing.T, d *disktest.Disk) {
		b := start(t, d, tiny())
		b.configureGroup("s", "g", "ack-wait 1m backoff 1m")
		b.add("s", "x")
		b.deliver("s", "g", 1)
		b.do(func(tx *Tx) error { return tx.SetText(named("t"), Text{"v", tx.Now() + 90_000}) })
		for _, inFlight := range []int64{1, 0} {
			time.Sleep(50 * time.Second)
			must(t, b.Close())
			d = d.AfterPowerCut()
			b = start(t, d, tiny())
			wantEqual(t, b.totals("s", "g").InFlight, inFlight)
			wantEqual(t, len(b.deliver("s", "g", 1)), 0)
		}
		time.Sleep(21 * time.Second)
		wantEqual(t, bodies(b.deliver("s", "g", 1)), "x")
		wantEqual(t, ask(b, func(tx *Tx) (NamespaceInfo, error) { return tx.Namespace(""), nil }), NamespaceInfo{Keys: 1})
	})
}

func TestLimitsGetPastADamagedBlock(t *testing.T) {
	simulated(t, func(t *testing.T, d *disktest.Disk) {
		b := start(t, d, Options{Tuning: Tuning{BlockSize: 8 << 10}})
		b.configure("s", "max-len 50")
		b.fill("s", 50)
		must(t, b.Close())
		d = d.AfterKill()
		d.FlipBit(filesOf(t, d, ".segment")[0], 10_000)
		b = start(t, d, tiny())
		b.fill("s", 30)
		wantEqual(t, len(b.all("s")), 50)
	})
}

func TestScatteredDeletesFreeMemoryWithNoDisk(t *testing.T) {
	b := start(t, nil, Options{MemoryBudget: MinMemoryBudget})
	var doomed []message.ID
	for i := 0; ; i++ {
		added, err := b.tryAdd("s", body(strings.Repeat("x", 4000)))
		if err != nil {
			break
		}
		if i%10 > 0 {
			doomed = append(doomed, added.ID)
		}
	}
	b.do(func(tx *Tx) error { return errorOf(tx.DeleteMessages(named("s"), doomed, KeepReferences)) })
	kept := bodies(b.all("s"))
	b.fill("other", 5000)
	wantEqual(t, bodies(b.all("s")), kept)
}

func TestFullDiskStillTakesAcknowledgementsUnderALargeState(t *testing.T) {
	for _, size := range []int{40, 250, 1000} {
		simulated(t, func(t *testing.T, d *disktest.Disk) {
			d.SetCapacity(2 << 20)
			b := start(t, d, tiny())
			b.configure("s", "retain unacked dedup-window 24h")
			b.createGroup("s", "g")
			b.do(func(tx *Tx) error { return tx.SetText(named("large"), Text{Value: strings.Repeat("x", 30_000)}) })
			accepted, err := -1, error(nil)
			for ; err == nil; accepted++ {
				err = b.try(func(tx *Tx) error {
					return errorOf(tx.Append(named("s"), body("x"), &AppendOptions{Dedup: fmt.Sprintf("%0*d", size, accepted)}))
				})
			}
			wantError(t, err, ErrDiskFull)
			patience, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			must(t, b.Commit(patience, func(tx *Tx) error {
				for range 100 {
					must(t, tx.Expire(named("large"), tx.Now()+1e9))
					must(t, tx.Rename(named("large"), named("other")))
					must(t, tx.Rename(named("other"), named("large")))
				}
				return nil
			}))
			for range (accepted + 7) / 8 {
				ids := idsOf(b.deliver("s", "g", 8))
				must(t, b.Commit(patience, func(tx *Tx) error { return errorOf(tx.Ack(named("s"), "g", ids)) }))
			}
			b = start(t, d.AfterPowerCut(), tiny())
			wantEqual(t, len(b.all("s")), 0)
			text := ask(b, func(tx *Tx) (Text, error) { return tx.Text(named("large")) })
			wantEqual(t, len(text.Value) == 30_000 && text.ExpiresAt != 0, true)
		})
	}
}
