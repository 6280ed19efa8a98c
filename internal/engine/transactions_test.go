package engine

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/internal/disk/disktest"
)

const transactionTimeout = 12 * time.Second

// tryInit changes who only if the answer arrives, as does tryEnd.
func (b broker) tryInit(who *Transactor) error {
	return b.renew(who, func(tx *Tx) (Producer, error) {
		return tx.InitTransactor(Transactor{who.Name, NoProducer()}, transactionTimeout)
	})
}

func (b broker) tryEnd(who *Transactor, commit, renew bool) error {
	return b.renew(who, func(tx *Tx) (Producer, error) { return tx.EndTransaction(*who, commit, renew) })
}

func (b broker) renew(who *Transactor, operation func(*Tx) (Producer, error)) error {
	var next Producer
	err := b.try(func(tx *Tx) (err error) {
		next, err = operation(tx)
		return err
	})
	if err == nil {
		who.Producer = next
	}
	return err
}

func (b broker) tryEnlist(who Transactor, streams ...string) error {
	var keys []Key
	for _, stream := range streams {
		keys = append(keys, named(stream))
	}
	return b.try(func(tx *Tx) error { return tx.Enlist(who, keys...) })
}

func (b broker) beginTransaction(name string, streams ...string) Transactor {
	b.t.Helper()
	who := Transactor{Name: name}
	must(b.t, b.tryInit(&who))
	must(b.t, b.tryEnlist(who, streams...))
	return who
}

func (b broker) tryHold(who Transactor, stream string, offset int64) error {
	return b.try(func(tx *Tx) error { return tx.HoldCommit(who, true, named(stream), "g", Commit{Offset: offset}) })
}

// outcome is what committed reads of "a" and "b" show, and where group "g" is in "in".
func (b broker) outcome() string {
	position := ask(b, func(tx *Tx) (string, error) {
		commit, unsettled, err := tx.Committed(named("in"), "g")
		text := "none"
		if commit != nil {
			text = fmt.Sprint(commit.Offset)
		}
		if unsettled {
			text += "?"
		}
		return text, err
	})
	return fmt.Sprintf("[%s] [%s] %s", b.fetched("a", false), b.fetched("b", false), position)
}

// scripted is a request that a client may repeat, and the outcome after it, if that changes.
type scripted struct {
	request func(b broker, who *Transactor) error
	want    string
}

func transactionScript() []scripted {
	type request = func(broker, *Transactor) error
	enlist := func(b broker, who *Transactor) error { return b.tryEnlist(*who, "a", "b") }
	send := func(stream string, sequence int32, records string) request {
		return func(b broker, who *Transactor) error { return b.trySend(stream, *who, sequence, records) }
	}
	hold := func(offset int64) request {
		return func(b broker, who *Transactor) error { return b.tryHold(*who, "in", offset) }
	}
	end := func(commit, renew bool) request {
		return func(b broker, who *Transactor) error { return b.tryEnd(who, commit, renew) }
	}
	bystander := func(b broker, _ *Transactor) error {
		return b.trySend("a", Transactor{Producer: Producer{ID: 1000}}, 0, "plain=1")
	}
	timeOut := func(b broker, _ *Transactor) error {
		time.Sleep(transactionTimeout + time.Second) // on the simulated clock
		return b.try(func(tx *Tx) error {
			tx.depends = tx.Position()
			return nil
		})
	}
	const first, second = "[0:k=1 1:k=2] [0:k=3] ", "[0:k=1 1:k=2 3:plain=1] [0:k=3] "
	return []scripted{
		{broker.tryInit, "[] [] none"},
		{enlist, ""}, {send("a", 0, "k=1 k=2"), ""}, {send("b", 0, "k=3"), ""}, {hold(1), "[] [] none?"},
		{end(true, false), first + "1"},

		{enlist, ""}, {send("a", 2, "aborted=1"), ""}, {bystander, ""}, {send("a", 3, "aborted=2"), ""},
		{send("b", 1, "aborted=3"), ""}, {hold(2), first + "1?"},
		{end(false, true), second + "1"},

		{enlist, ""}, {send("a", 0, "late=1"), ""}, {send("b", 0, "late=2"), ""}, {hold(3), second + "1?"},
		{timeOut, second + "1"}, {broker.tryInit, ""},

		{enlist, ""}, {send("a", 0, "fenced=1"), ""}, {hold(4), second + "1?"},
		{broker.tryInit, second + "1"},

		{enlist, ""}, {send("a", 0, "k=4"), ""}, {send("b", 0, "k=5"), ""}, {hold(5), second + "1?"},
		{end(true, true), "[0:k=1 1:k=2 3:plain=1 7:k=4] [0:k=3 3:k=5] 5"},
	}
}

func TestTransactionsAreWholeAfterAnyPowerCut(t *testing.T) {
	script := transactionScript()
	// Checkpoints come after every few requests, so that recovery also replays on top of one.
	for _, every := range []int{len(script) + 1, 6} {
		t.Run(fmt.Sprint("checkpoint every ", every), func(t *testing.T) {
			forEveryCut(t, len(script), func(t *testing.T, d *disktest.Disk, cut int) (reached bool) {
				b, who, before := start(t, d, tiny()), Transactor{Name: "t"}, "[] [] none"
				for _, stream := range []string{"in", "a", "b"} {
					b.configure(stream, "retain all")
				}
				b.produce("in", "k=1 k=2 k=3 k=4 k=5")
				d.CutPowerAfter(cut)
				for i, step := range script {
					if step.want == "" {
						step.want = before
					}
					err := step.request(b, &who)
					if i%every == every-1 && !reached {
						b.checkpointNow()
					}
					if synctest.Wait(); isCut(d) {
						b, d = b.afterPowerCut(d)
						if reached = true; err != nil {
							if got := b.outcome(); got != before && got != step.want {
								t.Fatalf("step %d: recovered %s, want %s or %s", i, got, before, step.want)
							}
							err = step.request(b, &who)
						}
					}
					if got := b.outcome(); err != nil || got != step.want {
						t.Fatalf("step %d: got %s, %v, want %s", i, got, err, step.want)
					}
					if reached && step.want != before && !strings.HasSuffix(step.want, "?") {
						break // the interrupted transaction has ended
					}
					before = step.want
				}
				return reached
			})
		})
	}
}

func TestOpenTransactionIsHiddenFromEveryReader(t *testing.T) {
	forRecoveries(t, func(t *testing.T, b broker, restart func() broker) {
		b.createGroup("s", "g")
		b.produce("s", "k=before")
		aborted, committed := b.beginTransaction("t", "s"), b.beginTransaction("u", "s")
		b.send("s", aborted, 0, "k=aborted")
		b.send("s", committed, 0, "k=committed")
		b.produce("s", "k=after")
		b = restart()
		wantEqual(t, bodies(b.all("s")), "before")
		wantEqual(t, bodies(b.deliver("s", "g", 10)), "before")
		must(t, b.tryEnd(&committed, true, false))
		wantEqual(t, bodies(b.deliver("s", "g", 10)), "")
		must(t, b.tryEnd(&aborted, false, false))
		wantEqual(t, bodies(b.deliver("s", "g", 10)), "committed after")
		wantEqual(t, restart().fetched("s", true), "0:k=before 2:k=committed 3:k=after")
	})
}

func TestDelayedBatchOfAnEarlierTransactionIsRefused(t *testing.T) {
	forRecoveries(t, func(t *testing.T, b broker, restart func() broker) {
		b.configure("s", "retain all")
		who := b.beginTransaction("t", "s")
		b.send("s", who, 0, "k=1")
		must(t, b.tryEnd(&who, true, false))
		b = restart()
		wantError(t, b.trySend("s", who, 1, "late=1"), ErrNoTransaction)

		// With a new epoch for each transaction, it cannot get into the next one either.
		old := who
		must(t, b.tryEnlist(who, "s"))
		must(t, b.tryEnd(&who, false, true))
		must(t, b.tryEnlist(who, "s"))
		b = restart()
		late := batchOf(t, old, 1, "late=2")
		late.Enlist = true
		wantError(t, errorOf(b.tryBatch("s", late)), ErrFenced)
		b.send("s", who, 0, "k=2")
		wantError(t, b.trySend("s", Transactor{Producer: who.Producer}, 1, "outside=1"), ErrNoTransaction)
		must(t, b.tryEnd(&who, true, true))
		b.wantLog("s", "0:k=1 1:k=2")
	})
}

func TestFencedProducerCanDoNothing(t *testing.T) {
	for name, fence := range map[string]func(broker){
		"timeout":   func(broker) { time.Sleep(transactionTimeout + time.Second) },
		"successor": func(b broker) { b.beginTransaction("t", "s") },
	} {
		t.Run(name, func(t *testing.T) {
			forRecoveries(t, func(t *testing.T, b broker, restart func() broker) {
				b.configure("s", "retain all")
				who := b.beginTransaction("t", "s")
				b.send("s", who, 0, "k=1")
				fence(restart())
				synctest.Wait()
				b = restart()
				wantError(t, b.trySend("s", who, 1, "k=2"), ErrFenced)
				wantError(t, b.tryEnlist(who, "s"), ErrFenced)
				wantError(t, b.tryHold(who, "s", 1), ErrFenced)
				wantError(t, b.tryEnd(&who, true, false), ErrFenced)
				wantError(t, b.tryEnd(&who, true, true), ErrFenced)
				wantEqual(t, b.fetched("s", true), "")
			})
		})
	}
}

func TestCommittedOffsetsCountTowardsCapacity(t *testing.T) {
	forRecoveries(t, func(t *testing.T, b broker, restart func() broker) {
		wantFull := func() {
			t.Helper()
			wantError(t, b.trySend("s", anonymous(), -1, "k=0"), ErrFull)
		}
		b.configure("s", "capacity 4 overflow reject")
		b.produce("s", "k=1 k=2 k=3 k=4")
		wantFull()
		b.do(func(tx *Tx) error { return tx.CommitOffset(named("s"), "g", Commit{Offset: 1}) })
		b = restart()
		b.produce("s", "k=5")
		wantFull()

		who := b.beginTransaction("t")
		must(t, b.tryHold(who, "s", 3))
		b = restart()
		wantFull()
		must(t, b.tryEnd(&who, true, false))
		b.produce("s", "k=6 k=7")
		wantFull()
	})
}

func TestOpenRecordsPushNothingOut(t *testing.T) {
	forRecoveries(t, func(t *testing.T, b broker, restart func() broker) {
		b.configure("s", "max-len 2")
		b.produce("s", "k=1 k=2")
		who := b.beginTransaction("t", "s")
		b.send("s", who, 0, "k=3 k=4")
		wantEqual(t, ask(b, func(tx *Tx) (int64, error) { return tx.Trim(named("s"), Trim{By: TrimToLength, MaxLen: 2}) }), 0)
		must(t, b.tryEnd(&who, false, true))
		b = restart()
		wantEqual(t, bodies(b.all("s")), "1 2")
		must(t, b.tryEnlist(who, "s"))
		b.send("s", who, 0, "k=5")
		must(t, b.tryEnd(&who, true, true))
		wantEqual(t, bodies(b.all("s")), "2 5")
	})
}

func TestAGroupCreatedAtTheEndGetsOpenRecords(t *testing.T) {
	forRecoveries(t, func(t *testing.T, b broker, restart func() broker) {
		b.configure("s", "")
		b.produce("s", "k=1")
		who := b.beginTransaction("t", "s")
		b.send("s", who, 0, "k=2")
		b = restart()
		b.do(func(tx *Tx) error { return tx.CreateGroup(named("s"), "g", GroupPosition{AtEnd: true}, false) })
		must(t, b.tryEnd(&who, true, true))
		wantEqual(t, bodies(b.deliver("s", "g", 10)), "2")
	})
}

func TestAProducerCanAbortAfterATimeout(t *testing.T) {
	forRecoveries(t, func(t *testing.T, b broker, restart func() broker) {
		b.configure("s", "")
		who := b.beginTransaction("t", "s")
		time.Sleep(time.Hour)
		b = restart()
		wantError(t, b.tryEnd(new(who), true, true), ErrFenced)
		must(t, b.tryEnd(&who, false, true))
		must(t, b.tryEnlist(who, "s"))
	})
}

func TestAGroupCountsWhereItHasNotCommittedYet(t *testing.T) {
	forRecoveries(t, func(t *testing.T, b broker, restart func() broker) {
		b.configure("s", "partitions 2 retain unacked")
		first, second := named("s").Partition(0), named("s").Partition(1)
		b.do(func(tx *Tx) error { return errorOf(tx.AppendBatch(second, batchOf(t, anonymous(), -1, "k=1 k=2"))) })
		b.do(func(tx *Tx) error { return tx.CommitOffset(first, "slow", Commit{}) })
		b = restart()
		b.do(func(tx *Tx) error { return tx.CommitOffset(second, "fast", Commit{Offset: 2}) })
		kept := func() Window { return ask(b, func(tx *Tx) (Window, error) { return tx.Window(second) }) }
		wantEqual(t, kept().Start, 0)
		b.do(func(tx *Tx) error { return tx.ForgetCommit(first, "slow") })
		wantEqual(t, kept().Start, 2)
	})
}
