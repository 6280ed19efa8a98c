package cluster

import (
	"cmp"
	"encoding/json"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
)

// governance is what a leader remembers in order to keep the roster as it should be.
type governance struct {
	// changing is the index of the last change that it has proposed.
	changing uint64
	// wishes has, by name, the latest greeting of each node that wants a place, or to lose it.
	wishes   map[string]wish
	handover *handover
	// tried is the last node that it has asked to take over.
	tried uint64
	// advancedAt is when it last served, or came nearer to serving.
	advancedAt time.Time
}

type wish struct {
	greeting
	at time.Time
}

type handover struct {
	to    uint64
	until time.Time
}

func (r *replica) progress() map[uint64]tracker.Progress {
	all := make(map[uint64]tracker.Progress)
	r.raft.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) {
		if id != r.id {
			all[id] = p
		}
	})
	return all
}

func (r *replica) isActive(id uint64) bool {
	return id == r.id || r.peers[id] != nil && time.Since(r.peers[id].heardAt) < 2*electionTime
}

// govern runs on the leader, at each tick.
func (r *replica) govern() {
	// Raft drops proposals during a transfer, so the engine must not lead again before that has ended.
	if r.handover != nil && time.Now().After(r.handover.until) && r.raft.BasicStatus().LeadTransferee == 0 {
		r.handover = nil
		r.announce()
	}
	if r.serving || r.roster.Forming || r.handover != nil || r.advancedAt.IsZero() {
		r.advancedAt = time.Now()
	}
	if stuck := time.Since(r.advancedAt) > stalledAfter; stuck && r.eagerVoters() > 0 {
		r.stopLeading()
		r.beginHandover(0)
	} else if r.handover == nil && r.isFull() && 2*r.eagerVoters() > r.roster.voters() {
		r.beginHandover(0)
	}
	if r.handover != nil || r.unfit() {
		r.handOver()
	} else if r.mayChange() {
		for _, m := range r.roster.Members {
			if r.tend(m) {
				return
			}
		}
	}
}

func (r *replica) isFull() bool { return r.engine != nil && r.engine.IsDiskFull() }

// isEager holds for another voter that has said of late that it could lead, and has room on its disk.
func (r *replica) isEager(m *member) bool {
	return m.Voter && m.ID != r.id && r.isActive(m.ID) && !r.peers[m.ID].reluctant
}

func (r *replica) eagerVoters() (count int) {
	for _, m := range r.roster.Members {
		if r.isEager(&m) {
			count++
		}
	}
	return count
}

// beginHandover is to a node or, with 0, to the best.
func (r *replica) beginHandover(to uint64) {
	r.handover = &handover{to: to, until: time.Now().Add(4 * electionTime)}
	r.announce()
}

// handOver waits until the engine has answered its clients and stopped.
func (r *replica) handOver() {
	if r.leading != nil {
		poke(r.news)
		return
	}
	if r.raft.BasicStatus().LeadTransferee != 0 {
		return
	}
	var best, bestScore uint64
	for id, p := range r.progress() {
		score := 2 + p.Match
		if id == r.tried || r.peers[id] != nil && r.peers[id].reluctant {
			score = 1 // it may be unfit too
		}
		if !p.IsLearner && r.isActive(id) && score > bestScore {
			best, bestScore = id, score
		}
	}
	r.handover = cmp.Or(r.handover, new(handover))
	if r.tried = cmp.Or(r.handover.to, best); r.tried != 0 {
		r.raft.TransferLeader(r.tried)
	}
}

// mayChange holds once the leader's roster is known to be the latest.
func (r *replica) mayChange() bool {
	term, _ := r.log.Term(r.committed) // the log has it
	return r.leader == r.id && term == r.log.hard.term && r.committed >= r.changing && r.raft.BasicStatus().LeadTransferee == 0
}

// tend takes the next step for a member, and reports whether there was one.
func (r *replica) tend(m member) bool {
	w, wished := r.wishes[m.Name]
	wished = wished && time.Since(w.at) < 2*electionTime && w.Address == m.Address
	next, vacant := m, member{Name: m.Name, Address: m.Address, Number: m.Number, Rebuilding: m.Voter || m.Rebuilding}
	if p := r.peers[m.ID]; p != nil && p.greeted.ID == m.ID {
		next.Address, next.Kafka = p.greeted.Address, p.greeted.Kafka
	} else if m.ID == r.id {
		next.Address, next.Kafka = r.Peers[r.Name], r.Kafka
	}
	switch {
	case wished && m.ID == 0 && !w.Damaged:
		next.ID, next.Kafka = w.ID, w.Kafka
		r.change(pb.ConfChangeAddLearnerNode, w.ID, r.roster.with(next), "a node joins as a learner", m.Name)
	case wished && m.ID != 0 && m.ID != r.id && (w.ID == m.ID && w.Damaged || w.ID != m.ID && !w.Damaged && !r.isActive(m.ID)) && r.canRebuild(m):
		r.change(pb.ConfChangeRemoveNode, m.ID, r.roster.with(vacant), "a node has lost its data, and will be rebuilt", m.Name)
	case m.ID != 0 && !m.Voter && r.hasCaughtUp(m.ID) && (!wished || !w.Damaged):
		next.Voter, next.Rebuilding = true, false
		r.change(pb.ConfChangeAddNode, m.ID, r.roster.with(next), "a node has caught up, and votes", m.Name)
	case next != m:
		r.change(pb.ConfChangeUpdateNode, 0, r.roster.with(next), "a node has a new address", m.Name)
	default:
		return false
	}
	return true
}

func (r *replica) hasCaughtUp(id uint64) bool {
	const near = 4 * maxBatch
	p := r.progress()[id]
	return r.isActive(id) && p.State == tracker.StateReplicate && p.Match >= r.changing && p.Match >= r.log.base.Index && r.log.size(p.Match, r.committed) < near
}

// canRebuild lets one voter be missing at a time, so that a majority of those left is still one of them all.
func (r *replica) canRebuild(m member) bool {
	return !m.Voter || r.canSpare(m.ID) && r.roster.voters() > 2 && r.roster.find(func(m *member) bool { return m.Rebuilding }) == nil
}

// canSpare reports whether a majority of the other voters is active.
func (r *replica) canSpare(id uint64) bool {
	var voters, active int
	for _, m := range r.roster.Members {
		if m.Voter && m.ID != id {
			if voters++; r.isActive(m.ID) {
				active++
			}
		}
	}
	return 2*active > voters
}

func (r *replica) change(kind pb.ConfChangeType, id uint64, next *roster, why, name string) {
	encoded, _ := json.Marshal(next) // it has only strings and numbers
	if r.raft.ProposeConfChange(&pb.ConfChange{Type: new(kind), NodeId: new(id), Context: encoded}) == nil {
		r.changing = max(r.proposed, r.log.last()) + 1
		r.proposed = r.changing
		r.Logger.Info(why, "node", name)
	}
}
