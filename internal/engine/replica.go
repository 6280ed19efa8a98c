package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/sluice/sluice/internal/auth"
	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/journal"
	"github.com/sluice/sluice/internal/segment"
)

// ClusterFile marks the directory of a cluster's node, which no broker may open by itself.
const ClusterFile = "cluster"

var (
	// ErrNotLeader refuses a request that has had no effect.
	ErrNotLeader = errors.New("this node does not lead the cluster; try again")
	// ErrOutcomeUnknown is for a request that a new leader may or may not have.
	ErrOutcomeUnknown = errors.New("the leader has changed, so it is not known whether the request took effect")
	// ErrClustered refuses to open a node's directory as a single broker's.
	ErrClustered = errors.New("the directory belongs to a node of a cluster; start it with --node and --peers")
)

// SharedJournal is one whose records commit once a majority of nodes has them. It fails
// with ErrOutcomeUnknown when its node stops leading.
type SharedJournal interface {
	journal.Journal
	// Barrier returns a position, no earlier than any before, that commits only if
	// the node still leads after the call. It may take a number that no record has.
	Barrier() journal.Position
}

// Replica makes an engine one of a cluster's. It follows until it is told to lead.
type Replica struct {
	// Journal is given the position of the checkpoint.
	Journal func(after journal.Position) SharedJournal
	// Directory outlives the engine.
	Directory *auth.Directory
	// OnDamage hears that stored messages have failed a check. It must not block.
	OnDamage func(error)
}

func refuseClustered(dir disk.Dir) error { return refuseWith(dir, ClusterFile, ErrClustered) }

// Follow applies committed records, and passes over those that it has. It first waits
// for checkpoints to catch up, if they are behind.
func (e *Engine) Follow(ctx context.Context, records iter.Seq2[journal.Position, []byte]) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	for s := e.storage; e.stopped() == nil && ctx.Err() == nil && s.behind(throttleAt); {
		relief := e.relief
		s.wake()
		e.mu.Unlock()
		select {
		case <-relief:
		case <-ctx.Done():
		}
		e.mu.Lock()
	}
	if err := errors.Join(e.stopped(), ctx.Err()); err != nil {
		return err
	}
	for at, record := range records {
		if at <= e.recorded {
			continue
		}
		if err := e.state.replay(record); err != nil {
			e.fail(fmt.Errorf("%w: the cluster's record %d does not fit this node's state: %w", disk.ErrDamaged, at, err))
			return e.failure
		}
		e.last, e.recorded = at, at
	}
	if e.state.usersChanged {
		e.state.usersChanged = false
		e.directory.Replace(e.state.users)
	}
	e.tx.commit()
	e.storage.noteGrowth()
	return nil
}

// Lead makes an engine that has followed every record take requests, and start its timers.
// Like a restart, it ends what belonged to the clients of the leader before.
func (e *Engine) Lead() error {
	e.mu.Lock()
	e.following, e.state.traffic = false, Traffic{}
	e.mu.Unlock()
	_, err := e.Do(context.Background(), (*Tx).resume)
	return err
}

// NoSpace gives up the disk reserve, since the journal needs it.
func (e *Engine) NoSpace() {
	e.storage.reserve.release()
	e.storage.wake()
}

// IsDiskFull reports whether new messages would be refused for want of room.
func (e *Engine) IsDiskFull() bool { return e.storage.reserve.spare.Load() == 0 }

// Snapshot is a checkpoint and its files, which stay until it is released.
type Snapshot struct {
	Position journal.Position
	// Files has the checkpoint first. The others never change, while the engine is open.
	Files  []BackupFile
	pinned *pinnedCheckpoint
}

// Snapshot writes a checkpoint of all that has been decided or followed.
func (e *Engine) Snapshot(ctx context.Context) (*Snapshot, error) {
	p, err := e.storage.requestPin(ctx)
	if err != nil {
		return nil, err
	}
	return &Snapshot{p.position, backupFiles(p.size, p.manifest), p}, nil
}

// Copy writes one of the files, once, and fails if that is damaged.
func (s *Snapshot) Copy(w io.Writer, name string) error {
	if id, isSegment := segment.ParseName(name); isSegment {
		return s.pinned.segments.Copy(w, id)
	}
	return s.pinned.drainSpool(w)
}

// Release lets the files go.
func (s *Snapshot) Release() { s.pinned.release() }

// IsSnapshotFile reports whether a snapshot could have a file of that name.
func IsSnapshotFile(name string) bool {
	_, isSegment := segment.ParseName(name)
	return isSegment || name == checkpointName
}

// Inspect checks that a directory has a whole checkpoint and the files that it needs, and gives its position.
func Inspect(dir disk.Dir) (journal.Position, error) {
	var cp checkpoint
	st := newState(Tuning{})
	found, err := readCheckpoint(dir, &cp, &st)
	if err != nil {
		return 0, err
	} else if !found {
		return 0, errNoCheckpoint(dir)
	}
	store, err := segment.OpenStore(dir, cp.manifest, 0, func(error) {})
	if err == nil {
		store.Close()
	}
	return cp.position, err
}

func errNoCheckpoint(dir disk.Dir) error {
	return &disk.DamageError{Path: dir.Path(checkpointName), Reason: "the file is missing"}
}
