package segment

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/message"
)

// packedModel is a modelled log, and the batches that went into it by their first offsets.
type packedModel struct {
	*modelled
	batches map[message.Offset]batch.Batch
}

func newPackedModel(blockSize int) *packedModel {
	return &packedModel{newModelled(blockSize), make(map[message.Offset]batch.Batch)}
}

func (m *packedModel) appendBatch(count, size int) {
	var builder batch.Builder
	at, first := m.marks[m.end()], message.ID{Seq: m.lastID.Seq + 1}
	for i := range count {
		offset := at.Offset + message.Offset(i)
		r := message.Record{Parts: message.Parts{Key: fmt.Append(nil, offset), Body: bytes.Repeat([]byte{byte(offset)}, size)}}
		builder.Add(message.Offset(i), &r)
		m.lastID.Seq++
		m.live = append(m.live, message.Stored{Offset: offset, ID: m.lastID, Time: m.now, Payload: message.AppendRecord(nil, &r)})
	}
	packed := builder.Bytes()
	m.batches[at.Offset] = packed
	m.log.AppendBatch(first, m.now, slices.Clone(packed), m.blockSize)
	for i := 1; i <= count; i++ {
		shares := i*(len(packed)/count) + min(i, len(packed)%count)
		m.marks = append(m.marks, Mark{at.Offset + message.Offset(i), at.Bytes + int64(shares)})
	}
}

// drop is remove for messages that count for their share of a batch.
func (m *packedModel) drop(from, to int) {
	m.log.Remove(m.span(from, to))
	m.live = slices.Concat(m.live[:m.before(from)], m.live[m.before(to):])
}

func (f *fixture) requirePacked(m *packedModel) {
	f.t.Helper()
	var s Selection
	defer s.Release()
	s.Select(&m.log, f.store, m.log.Span(), m.end())
	got, err := drain(&s)
	must(f.t, err)
	requireMessages(f.t, "the whole log", got, m.live)

	var live Amount
	for _, stored := range m.live {
		live = live.Plus(m.span(int(stored.Offset), int(stored.Offset)+1).Amount())
	}
	if m.log.Live() != live {
		f.t.Fatalf("%v is live, want %v", m.log.Live(), live)
	}

	// A batch is on offer, byte for byte, for as long as its last record is live.
	offered := make(map[message.Offset]batch.Batch)
	s.Release()
	for s.Select(&m.log, f.store, m.log.Span(), m.end()); s.Len() > 0; {
		run, err := s.NextRun(m.end())
		must(f.t, err)
		if packed, first := run.Batch(); packed != nil {
			offered[first] = packed
		}
	}
	for first, want := range m.batches {
		if last := int(first) + want.Count() - 1; m.before(last) == m.before(last+1) {
			want = nil
		}
		if !bytes.Equal(offered[first], want) {
			f.t.Fatalf("the batch at %d is %x, want %x", first, offered[first], want)
		}
	}
}

func (f *fixture) flushAndRestart(m *packedModel) {
	f.t.Helper()
	stored, _ := f.flush(nil, m.modelled)
	f.restart(stored...)
	m.modelled = stored[0]
}

func TestPackedLogFollowsModel(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random, blockSize := rand.New(rand.NewPCG(seed, 1)), []int{1, 300, 4000}[seed%3]
			f, m := newFixture(t, blockSize, 0), newPackedModel(blockSize)
			remove := func() {
				from := random.IntN(m.end() + 1)
				m.drop(from, min(m.end(), from+random.IntN(25)))
			}
			for range 100 {
				switch roll := random.IntN(20); {
				case roll < 6:
					m.appendBatch(1+random.IntN(10), random.IntN(60))
				case roll < 8:
					m.append(1+random.IntN(3), 20)
				case roll < 15:
					remove()
				case roll < 18:
					f.flush(remove, m.modelled)
				default:
					f.flushAndRestart(m)
				}
				f.requirePacked(m)
				f.requireSeekID(m.modelled, message.ID{Seq: random.Uint64N(m.lastID.Seq + 2)})
			}
		})
	}
}

func TestRewritingKeepsOnlyBatchesWithALiveRecord(t *testing.T) {
	f, m := newFixture(t, 4000, 0), newPackedModel(4000)
	for range 20 {
		m.appendBatch(10, 100)
	}
	f.flushAndRestart(m)
	before := f.disk.Used()
	m.drop(0, 34)
	m.drop(35, 39)
	m.drop(40, 155)
	m.drop(156, 200)
	f.flush(nil, m.modelled) // a file has to be found mostly dead twice
	f.flushAndRestart(m)
	f.requirePacked(m)
	after := f.disk.Used()
	if kept := int64(len(m.batches[30]) + len(m.batches[150])); after < kept || after > before/5 {
		t.Fatalf("the files went from %d to %d bytes, for batches of %d", before, after, kept)
	}
	if _, result := f.flush(nil, m.modelled); result.MoreToFree || len(result.Changed) > 0 {
		t.Fatalf("the dead records of live batches are copied again and again: %+v", result)
	}
	m.drop(0, 200)
	if f.flush(nil, m.modelled); f.disk.Used() > 0 {
		t.Fatalf("%d bytes outlived the last record", f.disk.Used())
	}
}

func TestCompactingInMemoryKeepsBatchesWhole(t *testing.T) {
	f, m := newFixture(t, 8000, 0), newPackedModel(8000)
	for range 20 {
		m.appendBatch(10, 100)
		m.append(1, 10)
	}
	before := m.log.HotFootprint()
	m.drop(1, 53)
	m.drop(55, 215)
	m.log.Compact()
	f.requirePacked(m)
	if after := m.log.HotFootprint(); after > before/2 {
		t.Fatalf("memory went from %d to %d bytes", before, after)
	}
}

func TestFileOfBatchesThatAreAllNeededIsNotRewritten(t *testing.T) {
	f, m := newFixture(t, 4000, 0), newPackedModel(4000)
	for range 6 {
		m.appendBatch(50, 100)
	}
	m.drop(0, 49)
	m.drop(51, 149)
	m.drop(151, 249)
	m.drop(251, 300)
	f.flushAndRestart(m)
	if _, result := f.flush(nil, m.modelled); result.MoreToFree {
		t.Fatal("a file that was just written looks mostly dead")
	}
}
