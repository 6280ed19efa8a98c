package engine

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/disk/disktest"
	"github.com/sluice/sluice/internal/message"
)

// recordOf reads "key=value". A key alone is a tombstone.
func recordOf(text string) *message.Record {
	key, value, valued := strings.Cut(text, "=")
	r := &message.Record{Parts: message.Parts{Key: []byte(key)}}
	if valued {
		r.Body = []byte(value)
	}
	return r
}

// batchOf has a record for each word. It is transactional if its writer has a name.
func batchOf(t testing.TB, who Transactor, sequence int32, records string) *Batch {
	t.Helper()
	const atChecksum, atAttributes, atProducer, atEpoch, atSequence, transactional = 17, 21, 43, 51, 53, 0x10
	var builder batch.Builder
	for i, text := range strings.Fields(records) {
		builder.Add(message.Offset(i), recordOf(text))
	}
	data, be := builder.Bytes(), binary.BigEndian
	if who.Name != "" {
		be.PutUint16(data[atAttributes:], transactional)
	}
	be.PutUint64(data[atProducer:], uint64(who.ID))
	be.PutUint16(data[atEpoch:], uint16(who.Epoch))
	be.PutUint32(data[atSequence:], uint32(sequence))
	be.PutUint32(data[atChecksum:], crc32.Checksum(data[atAttributes:], crc32.MakeTable(crc32.Castagnoli)))
	checked, err := batch.Check(data, len(data))
	must(t, err)
	return &Batch{Checked: checked, Transactor: who.Name}
}

func anonymous() Transactor { return Transactor{Producer: NoProducer()} }

func (b broker) tryBatch(stream string, sent *Batch) (added Appended, err error) {
	err = b.try(func(tx *Tx) (err error) {
		added, err = tx.AppendBatch(named(stream), sent)
		return err
	})
	return added, err
}

func (b broker) trySend(stream string, who Transactor, sequence int32, records string) error {
	return errorOf(b.tryBatch(stream, batchOf(b.t, who, sequence, records)))
}

func (b broker) send(stream string, who Transactor, sequence int32, records string) Appended {
	b.t.Helper()
	added, err := b.tryBatch(stream, batchOf(b.t, who, sequence, records))
	must(b.t, err)
	return added
}

func (b broker) produce(stream, records string) Appended {
	b.t.Helper()
	return b.send(stream, anonymous(), -1, records)
}

// fetched shows a partition as "offset:key=value".
func (b broker) fetched(stream string, uncommitted bool) string {
	b.t.Helper()
	f := ask(b, func(tx *Tx) (Fetched, error) { return tx.Fetch(named(stream), 0, 1<<20, uncommitted) })
	var texts []string
	for _, m := range b.drain(&f.Messages) {
		r := m.Record()
		text := fmt.Sprintf("%d:%s", m.Offset, r.Key)
		if r.Body != nil {
			text += "=" + string(r.Body)
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, " ")
}

func (b broker) wantLog(stream, want string) {
	b.t.Helper()
	wantEqual(b.t, b.fetched(stream, false), want)
}

func (b broker) checkpointNow() {
	synctest.Wait()
	b.mu.Lock()
	b.storage.every = 0
	b.mu.Unlock()
	b.storage.wake()
	synctest.Wait()
}

func (b broker) afterPowerCut(d *disktest.Disk) (broker, *disktest.Disk) {
	b.t.Helper()
	d = d.AfterPowerCut()
	_ = b.Close()
	next := start(b.t, d, b.options)
	synctest.Wait()
	return next, d
}

// forRecoveries runs a test with its state recovered from the journal, and from a checkpoint.
func forRecoveries(t *testing.T, run func(t *testing.T, b broker, restart func() broker)) {
	for _, checkpoint := range []bool{false, true} {
		t.Run(fmt.Sprint("checkpoint ", checkpoint), func(t *testing.T) {
			simulated(t, func(t *testing.T, d *disktest.Disk) {
				b := start(t, d, tiny())
				run(t, b, func() broker {
					if checkpoint {
						b.checkpointNow()
					}
					b, d = b.afterPowerCut(d)
					return b
				})
			})
		})
	}
}

// forEveryCut repeats a test with a later cut each time, until it reports that the power stayed on.
func forEveryCut(t *testing.T, atLeast int, run func(t *testing.T, d *disktest.Disk, cut int) (reached bool)) {
	cut := 0
	for reached := true; reached && !t.Failed(); {
		cut, reached = cut+1, false
		t.Run(fmt.Sprint("cut ", cut), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { reached = run(t, disktest.New(uint64(cut)), cut) })
		})
	}
	if cut < atLeast && !t.Failed() {
		t.Fatalf("only %d calls were cut, want at least %d", cut, atLeast)
	}
}

func isCut(d *disktest.Disk) bool { return errorOf(d.List()) != nil }
