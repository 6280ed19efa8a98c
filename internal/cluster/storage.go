package cluster

import (
	"errors"
	"fmt"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/journal"
)

// logStorage gives Raft whichever log the replica has, since a snapshot replaces that.
type logStorage struct{ r *replica }

func (s logStorage) InitialState() (*pb.HardState, *pb.ConfState, error) {
	return s.r.log.InitialState()
}

func (s logStorage) Entries(from, to, maxSize uint64) ([]*pb.Entry, error) {
	return s.r.log.Entries(from, to, maxSize)
}

func (s logStorage) Term(index uint64) (uint64, error) { return s.r.log.Term(index) }
func (s logStorage) LastIndex() (uint64, error)        { return s.r.log.last(), nil }
func (s logStorage) FirstIndex() (uint64, error)       { return s.r.log.base.Index + 1, nil }

// Snapshot only stands for the one that will be sent, which is at least as new.
func (s logStorage) Snapshot() (*pb.Snapshot, error) { return s.r.log.base.snapshot(), nil }

// compact follows a checkpoint of a generation, and lets go of the entries that nobody needs.
func (r *replica) compact(of generation, checkpoint journal.Position) {
	r.saving.Lock()
	defer r.saving.Unlock()
	r.mu.Lock()
	log, next := r.log, r.manifest
	through := r.dispensable(log.covered(checkpoint, r.committed))
	if of != r.generation || through <= log.base.Index {
		r.mu.Unlock()
		return
	}
	next.Base, next.After, next.Term, next.Vote = log.markAt(through), log.appended, log.hard.term, log.hard.vote
	needed := log.appended
	if through < log.last() {
		needed = log.at(through + 1).storedAt
		next.After = needed - 1
	}
	r.mu.Unlock()
	// The record that the log will start with has to be there before the manifest says so.
	if journal.Wait(r.ctx, log.files, needed) != nil || !r.save(next) {
		return
	}
	r.mu.Lock()
	log.forgetThrough(next.Base)
	r.applied = max(r.applied, through)
	r.mu.Unlock()
	log.files.Release(next.After)
}

// dispensable holds entries back for the nodes that lack them, within a bound, so that a short absence needs no snapshot.
func (r *replica) dispensable(through uint64) uint64 {
	needed, allowance := uint64(0), r.Tuning.Retained/16
	if r.leader == r.id {
		needed, allowance = through, r.Tuning.Retained
		for _, p := range r.progress() {
			needed = min(needed, p.Match)
		}
	}
	needed = min(max(needed, r.log.base.Index), through)
	for r.log.size(needed, through) > allowance {
		needed++
	}
	return needed
}

// save needs the saving lock. It reports whether the manifest has been replaced.
func (r *replica) save(next manifest) bool {
	err := next.write(r.Dir)
	switch {
	case err == nil:
		r.manifest = next
	case errors.Is(err, errNotReplaced) && errors.Is(err, disk.ErrNoSpace):
		r.noSpace.Store(true)
	default:
		r.end(fmt.Errorf("%w: %w", engine.ErrFailed, err))
	}
	return err == nil
}

// noteDamage is for the state alone. The log is whole, so the node goes on voting until it has been replaced.
func (r *replica) noteDamage(cause error) {
	r.saving.Lock()
	defer r.saving.Unlock()
	r.mu.Lock()
	known := r.damaged
	r.damaged = true
	r.announce()
	r.mu.Unlock()
	if next := r.manifest; !known {
		r.Logger.Error("this node's data is damaged, so it will not lead, and asks to be rebuilt from the others", "error", cause)
		next.Damaged = true
		r.save(next)
	}
}
