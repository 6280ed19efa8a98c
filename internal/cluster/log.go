package cluster

import (
	"bytes"
	"fmt"
	"slices"
	"sort"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/journal"
)

// raftLog is the entries since a base: in memory, for Raft, and in a journal's files.
type raftLog struct {
	base    mark
	entries []entry
	hard    hardState
	// stored is the hard state as of the last record.
	stored hardState

	files journal.Journal
	// appended is the last record that files has been given.
	appended journal.Position
	record   []byte
}

type hardState struct{ term, vote, commit uint64 }

type entry struct {
	*pb.Entry
	// position is that of the engine's last record so far, and total the size of all entries so far.
	position journal.Position
	total    int64
	// storedAt is the record of the log's files that has it.
	storedAt journal.Position
	// roster is set once it is committed.
	roster *roster
}

func (e *entry) batch() batch {
	if e.GetType() != pb.EntryNormal {
		return nil
	}
	return e.Data
}

func openLog(dir disk.Dir, m *manifest, options journal.Options) (l *raftLog, err error) {
	l = &raftLog{base: m.Base, hard: hardState{m.Term, m.Vote, m.Base.Index}, appended: m.After}
	l.files, err = journal.Open(m.Generation.in(dir), options, m.After, func(at journal.Position, record []byte) error {
		if !l.replay(at, bytes.Clone(record)) {
			return &disk.DamageError{Path: dir.Path(""), Reason: fmt.Sprintf("record %d of the cluster's log does not follow those before", at)}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	l.stored = l.hard
	l.files.Release(m.After)
	return l, nil
}

// replay keeps the record. It changes nothing, and reports false, if that is malformed or would leave a gap.
func (l *raftLog) replay(at journal.Position, record []byte) bool {
	var hard hardState
	var entries []*pb.Entry
	c := codec.Decoder(record)
	if codeRecord(&c, &hard, &entries); c.Finish() != nil || len(entries) > 0 && entries[0].GetIndex() > l.last()+1 {
		return false
	}
	for i, e := range entries {
		if e.GetIndex() != entries[0].GetIndex()+uint64(i) {
			return false
		}
	}
	if hard.term > l.hard.term || hard.term == l.hard.term && hard.vote != 0 {
		l.hard.term, l.hard.vote = hard.term, hard.vote
	}
	l.hard.commit, l.appended = max(l.hard.commit, hard.commit), at
	l.add(entries)
	return true
}

func codeRecord(c *codec.Codec, hard *hardState, entries *[]*pb.Entry) {
	// No effect has the kind 0, so a single broker cannot take the record for one of its own.
	kind, version := uint8(0), uint8(1)
	codec.Number(c, &kind)
	if codec.Number(c, &version); kind != 0 || version != 1 {
		c.Fail(codec.ErrMalformed)
	}
	codec.Number(c, &hard.term)
	codec.Number(c, &hard.vote)
	codec.Number(c, &hard.commit)
	for i, e := range codec.Slice(c, entries) {
		index, term, kind, data := e.GetIndex(), e.GetTerm(), e.GetType(), e.GetData()
		codec.Number(c, &index)
		codec.Number(c, &term)
		codec.Number(c, &kind)
		if c.Bytes(&data); c.Decoding() {
			(*entries)[i] = &pb.Entry{Index: new(index), Term: new(term), Type: new(kind), Data: data}
		}
	}
}

// store adds entries, which replace any from the first one's index on. A new commit point
// alone is not worth a sync: it goes with the next record.
func (l *raftLog) store(entries []*pb.Entry) {
	const maxKept = 8 << 20
	if len(entries) == 0 && l.hard.term == l.stored.term && l.hard.vote == l.stored.vote {
		return
	}
	c := codec.Encoder(l.record[:0])
	codeRecord(&c, &l.hard, &entries)
	if l.appended, l.stored, l.record = l.files.Append(c.Buffer()), l.hard, c.Buffer(); cap(l.record) > maxKept {
		l.record = nil
	}
	l.add(entries)
}

func (l *raftLog) add(entries []*pb.Entry) {
	const overhead = 200
	for _, e := range entries {
		kept := max(e.GetIndex(), l.base.Index+1) - l.base.Index - 1
		if clear(l.entries[kept:]); e.GetIndex() <= l.base.Index {
			l.entries = l.entries[:0]
			continue
		}
		added := entry{Entry: e, position: l.base.Position, total: int64(cap(e.Data)) + overhead, storedAt: l.appended}
		if kept > 0 {
			added.position, added.total = l.entries[kept-1].position, added.total+l.entries[kept-1].total
		}
		if b := added.batch(); b.known() {
			added.position = b.last()
		}
		l.entries = append(l.entries[:kept], added)
	}
}

func (l *raftLog) last() uint64 { return l.base.Index + uint64(len(l.entries)) }

func (l *raftLog) at(index uint64) *entry { return &l.entries[index-l.base.Index-1] }

// markAt takes an index that is committed.
func (l *raftLog) markAt(index uint64) mark {
	if index == l.base.Index {
		return l.base
	}
	e := l.at(index)
	return mark{index, e.GetTerm(), e.position, *e.roster}
}

// covered is the last index, up to a limit, all of whose records are at or before a position.
func (l *raftLog) covered(position journal.Position, limit uint64) uint64 {
	return l.base.Index + uint64(sort.Search(int(limit-l.base.Index), func(i int) bool { return l.entries[i].position > position }))
}

// size is about that of the entries after one index and through another.
func (l *raftLog) size(after, through uint64) int64 {
	if after = max(after, l.base.Index+1); through <= after {
		return 0
	}
	return l.at(through).total - l.at(after).total
}

func (l *raftLog) forgetThrough(base mark) {
	l.entries, l.base = slices.Clone(l.entries[base.Index-l.base.Index:]), base
}

func (l *raftLog) InitialState() (*pb.HardState, *pb.ConfState, error) {
	return &pb.HardState{Term: new(l.hard.term), Vote: new(l.hard.vote), Commit: new(l.hard.commit)}, l.base.Roster.confState(), nil
}

func (l *raftLog) Entries(from, to, maxSize uint64) (entries []*pb.Entry, err error) {
	if from <= l.base.Index {
		return nil, raft.ErrCompacted
	} else if to > l.last()+1 {
		return nil, raft.ErrUnavailable
	}
	for size := uint64(0); from < to; from++ {
		e := l.at(from).Entry
		if size += uint64(len(e.Data)); size > maxSize && len(entries) > 0 {
			break
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func (l *raftLog) Term(index uint64) (uint64, error) {
	switch {
	case index < l.base.Index:
		return 0, raft.ErrCompacted
	case index > l.last():
		return 0, raft.ErrUnavailable
	case index == l.base.Index:
		return l.base.Term, nil
	}
	return l.at(index).GetTerm(), nil
}

func (m *mark) snapshot() *pb.Snapshot {
	return &pb.Snapshot{Metadata: &pb.SnapshotMetadata{Index: new(m.Index), Term: new(m.Term), ConfState: m.Roster.confState()}}
}
