package engine

import (
	"fmt"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/internal/disk/disktest"
	"github.com/sluice/sluice/internal/message"
)

func (b broker) newWriter() Transactor {
	return Transactor{Producer: ask(b, func(tx *Tx) (Producer, error) { return tx.NewProducer(), nil })}
}

func TestRepeatedBatchIsADuplicateAfterRestart(t *testing.T) {
	forRecoveries(t, func(t *testing.T, b broker, restart func() broker) {
		b.configure("s", "retain all")
		b.produce("s", "k=0")
		who := b.newWriter()
		for i := range int32(6) {
			b.send("s", who, 2*i, "k=1 k=2")
		}
		want := b.fetched("s", false)
		b = restart()
		for i := int32(1); i < 6; i++ {
			wantEqual(t, b.send("s", who, 2*i, "k=1 k=2"), Appended{Offset: message.Offset(1 + 2*i), Duplicate: true})
		}
		wantError(t, b.trySend("s", who, 0, "k=1 k=2"), ErrSequence)
		wantError(t, b.trySend("s", who, 10, "k=1"), ErrSequence)
		wantError(t, b.trySend("s", who, 13, "k=1"), ErrSequence)
		b.wantLog("s", want)
		if next := b.newWriter(); next.ID <= who.ID {
			t.Fatalf("producer %d came after %d", next.ID, who.ID)
		}
	})
}

func TestSequenceWrapsAndStartsAgainWithAnEpoch(t *testing.T) {
	forRecoveries(t, func(t *testing.T, b broker, restart func() broker) {
		b.configure("s", "retain all")
		old := b.newWriter()
		b.send("s", old, math.MaxInt32, "k=1 k=2")
		b.send("s", old, 1, "k=3")
		who := Transactor{Producer: Producer{old.ID, old.Epoch + 1}}
		wantError(t, b.trySend("s", who, 2, "k=0"), ErrSequence)
		b.send("s", who, 0, "k=4")
		b = restart()
		wantError(t, b.trySend("s", old, 2, "k=0"), ErrFenced)
		b.send("s", who, 1, "k=5")
		b.wantLog("s", "0:k=1 1:k=2 2:k=3 3:k=4 4:k=5")
	})
}

func TestBatchCannotOvertakeARefusedOne(t *testing.T) {
	forRecoveries(t, func(t *testing.T, b broker, restart func() broker) {
		b.configure("s", "capacity 2 overflow reject")
		b.produce("s", "k=0")
		who := b.newWriter()
		wantError(t, b.trySend("s", who, 0, "k=1 k=2"), ErrFull)
		b = restart()
		wantError(t, b.trySend("s", who, 2, "k=3"), ErrSequence)
		b.configure("s", "capacity 3 overflow drop-new")
		b.send("s", who, 0, "k=1 k=2")
		wantEqual(t, b.send("s", who, 2, "k=3").Dropped, true)
		b = restart()
		wantEqual(t, b.send("s", who, 2, "k=3"), Appended{Offset: noOffset, Duplicate: true, Dropped: true})
		b.wantLog("s", "0:k=0 1:k=1 2:k=2")
	})
}

func TestIdleWriterIsForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := start(t, nil, tiny())
		b.configure("s", "retain all")
		who := b.newWriter()
		b.send("s", who, 0, "k=1")
		time.Sleep(writerLife*time.Millisecond - time.Minute) // on the simulated clock
		wantError(t, b.trySend("s", who, 9, "k=2"), ErrSequence)
		time.Sleep(2 * time.Hour)
		b.send("s", who, 9, "k=2")
	})
}

func TestResendingAfterAnyPowerCutStoresOnce(t *testing.T) {
	forEveryCut(t, 10, func(t *testing.T, d *disktest.Disk, cut int) (reached bool) {
		b := start(t, d, tiny())
		b.configure("s", "retain all")
		who := b.newWriter()
		d.CutPowerAfter(cut)
		for i := range int32(4) {
			records := fmt.Sprintf("a=%d b=%d", i, i)
			err := b.trySend("s", who, 2*i, records)
			if i%2 == 1 {
				b.checkpointNow()
			}
			if synctest.Wait(); isCut(d) {
				b, d = b.afterPowerCut(d)
				reached = true
			}
			again := b.send("s", who, 2*i, records)
			if again.Offset != message.Offset(2*i) || err == nil && !again.Duplicate {
				t.Fatalf("batch %d: got %+v after %v", i, again, err)
			}
		}
		b.wantLog("s", "0:a=0 1:b=0 2:a=1 3:b=1 4:a=2 5:b=2 6:a=3 7:b=3")
		return reached
	})
}
