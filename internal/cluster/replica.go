package cluster

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/journal"
)

const (
	// A follower that has heard nothing for 0.5 to 1 s stands for election.
	tickEvery, heartbeatTicks, electionTicks = 25 * time.Millisecond, 2, 20
	electionTime                             = electionTicks * tickEvery
	// maxUncommitted is how many entries may be on their way while the next one fills.
	maxUncommitted = 2
	// stalledAfter is how long a sync may take before the node gives up the lead.
	stalledAfter = 3 * time.Second
)

// replica is a node under one Raft ID.
type replica struct {
	*Node
	cluster string
	id      uint64
	// ctx ends with the reason for which the replica has to stop.
	ctx     context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup
	// work tells of something to propose, and news tells the keeper of the engine to look again.
	work, news chan struct{}

	// heardOf is more addresses to ask. It belongs to keepInTouch.
	heardOf []string

	// saving guards the manifest, and is held to replace its file.
	saving   sync.Mutex
	manifest manifest

	// mu guards the rest. Let go of it with unlock, which does what Raft then asks for.
	mu         sync.Mutex
	raft       *raft.RawNode
	log        *raftLog
	generation generation
	// syncing is the answers that wait for the log's files, and notified the last record that will be heard of.
	syncing  []syncing
	notified journal.Position
	// committed entries are on this node's disk too. The engine has those through applied.
	committed, applied uint64
	roster             *roster
	leader             uint64
	// reign ends when the leader changes, and changed is closed and replaced at any change of role or roster.
	reign    context.Context
	endReign context.CancelFunc
	changed  chan struct{}
	damaged  bool

	engine *engine.Engine
	// leading is the ledger of an engine that leads, in leadingTerm, and serving means that it has clients.
	leading     *ledger
	leadingTerm uint64
	serving     bool
	proposed    uint64
	reads       []read
	lastRead    uint64

	peers map[uint64]*peer
	governance
	snapshots
}

type syncing struct {
	at        journal.Position
	since     time.Time
	responses []*pb.Message
}

func (n *Node) openReplica(m *manifest) (*replica, error) {
	r := &replica{
		Node: n, cluster: m.Cluster, id: m.ID, manifest: *m, generation: m.Generation, damaged: m.Damaged,
		work: make(chan struct{}, 1), news: make(chan struct{}, 1), changed: make(chan struct{}),
		committed: m.Base.Index, applied: m.Base.Index, roster: new(m.Base.Roster), peers: make(map[uint64]*peer),
	}
	var err error
	if r.log, err = openLog(n.Dir, m, r.journalOptions()); err != nil {
		return nil, err
	}
	if r.log.hard.commit > r.log.last() {
		err = &disk.DamageError{Path: n.Dir.Path(""), Reason: "the cluster's log ends before its commit point"}
	} else {
		r.raft, err = raft.NewRawNode(&raft.Config{
			ID: r.id, Storage: logStorage{r}, Applied: m.Base.Index, Logger: raftLogger{n.Logger},
			ElectionTick: electionTicks, HeartbeatTick: heartbeatTicks, PreVote: true, CheckQuorum: true, StepDownOnRemoval: true,
			AsyncStorageWrites: true, DisableProposalForwarding: true,
			MaxSizePerMsg: maxBatch, MaxCommittedSizePerReady: 1 << 40, MaxInflightMsgs: 256, MaxInflightBytes: 16 * maxBatch,
		})
	}
	if err != nil {
		return nil, errors.Join(err, r.log.files.Close())
	}
	r.ctx, r.end = context.WithCancelCause(n.ctx)
	r.reign, r.endReign = context.WithCancel(r.ctx)
	return r, nil
}

func (r *replica) journalOptions() journal.Options {
	return journal.Options{FileSize: r.Tuning.JournalFileSize, MustExist: true, OnNoSpace: func() { r.noSpace.Store(true) }}
}

// run returns why it stopped.
func (r *replica) run() error {
	r.running.Go(r.keepEngine)
	r.running.Go(r.keepInTouch)
	r.running.Go(r.keepProposing)
	r.mu.Lock()
	r.meetRoster()
	r.unlock()
	for tick := time.Tick(tickEvery); r.ctx.Err() == nil; {
		select {
		case <-r.ctx.Done():
		case <-tick:
			r.tick()
		}
	}
	// Nothing starts a goroutine once it has seen, under the lock, that the replica has ended.
	r.mu.Lock()
	r.stopLeading()
	r.mu.Unlock()
	r.running.Wait()
	return errors.Join(context.Cause(r.ctx), r.log.files.Close())
}

// spawn needs the lock. It reports false if the replica has ended.
func (r *replica) spawn(do func()) bool {
	if r.ctx.Err() != nil {
		return false
	}
	r.running.Go(do)
	return true
}

func (r *replica) tick() {
	r.mu.Lock()
	defer r.unlock()
	r.raft.Tick()
	if e := r.engine; e != nil && r.noSpace.Swap(false) {
		r.spawn(e.NoSpace)
	}
	if r.leader == r.id {
		r.govern()
	} else if m := r.roster.withID(r.id); m != nil && m.Voter && r.roster.voters() == 1 && r.raft.BasicStatus().RaftState == raft.StateFollower {
		_ = r.raft.Campaign() // there is nobody to wait for, and the election timer is still running
	}
	r.noteReach()
	r.dropOrphans()
}

func (r *replica) keepProposing() {
	for {
		select {
		case <-r.ctx.Done():
			return
		case <-r.work:
			r.mu.Lock()
			r.unlock()
		}
	}
}

// unfit means that the node should leave the lead to another, if there is one.
func (r *replica) unfit() bool {
	stalled := len(r.syncing) > 0 && time.Since(r.syncing[0].since) > stalledAfter
	return (r.damaged || stalled || r.leaving.Load()) && r.roster.voters() > 1
}

// step takes a message from a peer. It needs the lock.
func (r *replica) step(m *pb.Message) {
	switch kind := m.GetType(); {
	case r.ctx.Err() != nil, kind == pb.MsgSnap, kind == pb.MsgProp, kind == pb.MsgTimeoutNow && r.unfit():
	case kind == pb.MsgHeartbeat && m.GetCommit() > r.log.last():
		r.end(&disk.DamageError{Path: r.Dir.Path(""), Reason: "the cluster's log lacks entries that this node has acknowledged"})
	case kind == pb.MsgApp && len(m.Entries) > 0 && r.log.size(r.applied, r.committed) > r.Tuning.Retained:
		// The engine is behind. The leader will send them again.
	default:
		_ = r.raft.Step(m) // it refuses answers from nodes that have been removed
	}
}

// unlock lets go of the lock once Raft has nothing more to ask, and then tells the engine's
// waiters what has committed. Whoever has given Raft something thus does the work, with no hand-over.
func (r *replica) unlock() {
	r.drain()
	files, notify, leading, through := r.log.files, journal.Position(0), r.leading, journal.Position(0)
	if len(r.syncing) > 0 && r.syncing[0].at > r.notified {
		r.notified, notify = r.syncing[0].at, r.syncing[0].at
	}
	if leading != nil {
		through = r.commitPoint()
	}
	r.mu.Unlock()
	if notify != 0 {
		files.Notify(notify, syncWaiter{r, files})
	}
	if leading != nil {
		leading.Advance(through)
	}
}

func (r *replica) drain() {
	for r.propose(); r.ctx.Err() == nil && r.raft.HasReady(); r.propose() {
		r.handle(r.raft.Ready())
	}
}

// commitPoint is the last position of the leading engine that may be acknowledged.
func (r *replica) commitPoint() journal.Position {
	r.applied = r.committed
	recorded := r.log.markAt(r.committed).Position
	through := recorded
	for ; len(r.reads) > 0 && (r.reads[0].barrier < recorded || r.reads[0].confirmed && r.reads[0].after <= recorded); r.reads = r.reads[1:] {
		through = max(through, r.reads[0].barrier)
	}
	return through
}

func (r *replica) propose() {
	if r.leading == nil {
		return
	}
	// The records were decided on this term's state, and must get into no other.
	if status := r.raft.BasicStatus(); status.RaftState != raft.StateLeader || status.GetTerm() != r.leadingTerm {
		r.stopLeading()
		return
	}
	batches, barrier := r.leading.take(r.proposed < r.committed+maxUncommitted)
	for _, b := range batches {
		if r.raft.Propose(b) != nil {
			r.stopLeading()
			return
		}
		r.proposed = max(r.proposed, r.log.last()) + 1
	}
	if barrier.barrier != 0 {
		r.lastRead++
		barrier.id = r.lastRead
		r.reads = append(r.reads, barrier)
		r.raft.ReadIndex(binary.LittleEndian.AppendUint64(nil, r.lastRead))
	}
}

func (r *replica) stopLeading() {
	if r.leading != nil {
		r.leading.Fail(engine.ErrOutcomeUnknown)
		r.leading, r.reads, r.serving = nil, nil, false
		r.announce()
	}
}

func (r *replica) announce() {
	close(r.changed)
	r.changed = make(chan struct{})
	poke(r.news)
}

func (r *replica) handle(ready raft.Ready) {
	if ready.SoftState != nil && ready.Lead != r.leader {
		r.changeLeader(ready.Lead)
	}
	for _, state := range ready.ReadStates {
		for i := range r.reads {
			r.reads[i].confirmed = r.reads[i].confirmed || r.reads[i].id <= binary.LittleEndian.Uint64(state.RequestCtx)
		}
	}
	for _, m := range ready.Messages {
		switch m.GetTo() {
		case raft.LocalAppendThread:
			r.store(m)
		case raft.LocalApplyThread:
			r.commit(m.Entries)
			r.respond(m.Responses)
		default:
			r.send(m)
		}
	}
}

func (r *replica) changeLeader(to uint64) {
	r.endReign()
	r.reign, r.endReign = context.WithCancel(r.ctx)
	r.leader, r.governance, r.proposed = to, governance{}, 0
	r.noteReach()
	if r.announce(); to != 0 {
		r.leaderChanges.Add(1)
		r.Logger.Info("the cluster has a leader", "leader", r.nameOf(to), "term", r.raft.BasicStatus().GetTerm())
	}
}

func (r *replica) store(m *pb.Message) {
	if m.Term != nil {
		r.log.hard = hardState{m.GetTerm(), m.GetVote(), m.GetCommit()}
	}
	if m.Snapshot != nil {
		if err := r.install(); err != nil {
			r.end(err)
			return
		}
	}
	if r.log.store(m.Entries); len(r.syncing) == 0 && r.log.appended <= r.log.files.Committed() {
		r.respond(m.Responses)
	} else {
		r.syncing = append(r.syncing, syncing{r.log.appended, time.Now(), m.Responses})
	}
}

func (r *replica) respond(responses []*pb.Message) {
	for _, m := range responses {
		if m.GetTo() == r.id {
			_ = r.raft.Step(m) // it refuses this node's own answers once it has been removed
		} else {
			r.send(m)
		}
	}
}

// syncWaiter hears that records of a log's files are on disk.
type syncWaiter struct {
	*replica
	files journal.Journal
}

func (w syncWaiter) Committed(err error) {
	r := w.replica
	r.mu.Lock()
	defer r.unlock()
	if w.files != r.log.files || r.ctx.Err() != nil {
		return
	}
	if err != nil {
		r.end(fmt.Errorf("%w: %w", engine.ErrFailed, err))
	}
	for ; len(r.syncing) > 0 && r.syncing[0].at <= w.files.Committed(); r.syncing = r.syncing[1:] {
		r.respond(r.syncing[0].responses)
		r.syncing[0] = syncing{}
	}
}

func (r *replica) commit(entries []*pb.Entry) {
	for _, e := range entries {
		if e.GetType() == pb.EntryConfChange {
			change, next := new(pb.ConfChange), new(roster)
			if err := cmp.Or(proto.Unmarshal(e.Data, change), json.Unmarshal(change.Context, next)); err != nil {
				r.end(fmt.Errorf("entry %d of the cluster's log cannot be read: %w", e.GetIndex(), err))
				return
			}
			r.raft.ApplyConfChange(change)
			r.roster = next
			r.meetRoster()
		}
		r.committed, r.log.at(e.GetIndex()).roster = e.GetIndex(), r.roster
	}
	if r.leading == nil {
		poke(r.news)
	}
}

// await returns once a condition holds under the lock, and reports false if ctx or the replica ends first.
func (r *replica) await(ctx context.Context, condition func() bool) bool {
	for {
		r.mu.Lock()
		holds, changed := condition(), r.changed
		r.mu.Unlock()
		if holds {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		case <-r.ctx.Done():
			return false
		}
	}
}
