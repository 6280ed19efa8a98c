package cluster

import (
	"math"
	"testing"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/journal"
)

func logRecord(indexes ...uint64) []byte {
	var entries []*pb.Entry
	for _, index := range indexes {
		entries = append(entries, &pb.Entry{Index: new(index), Term: new(uint64(1)), Data: newBatch(0, 0).with(1, []byte("effects"))})
	}
	c := codec.Encoder(nil)
	codeRecord(&c, &hardState{term: 1}, &entries)
	return c.Buffer()
}

// Whatever records pass their checksums, the log has no gap, and its batches can be read.
func FuzzLogRecords(f *testing.F) {
	f.Add(logRecord(2, 3, 4, 5), logRecord(5, 6))
	f.Add(logRecord(4), logRecord(6))
	f.Add(logRecord(4, 9), logRecord())
	f.Fuzz(func(t *testing.T, first, second []byte) {
		l := &raftLog{base: mark{Index: 3}}
		l.replay(1, first)
		l.replay(2, second)
		entries, err := l.Entries(l.base.Index+1, l.last()+1, math.MaxUint64)
		must(t, err)
		for i, e := range entries {
			if want := l.base.Index + 1 + uint64(i); e.GetIndex() != want {
				t.Fatalf("entry %d stands in the place of %d", e.GetIndex(), want)
			}
			if b := batch(e.Data); b.known() {
				b.records(func(journal.Position, []byte) bool { return true })
			}
		}
	})
}
