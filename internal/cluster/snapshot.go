package cluster

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/journal"
	"github.com/sluice/sluice/internal/pause"
)

// snapshotPatience allows for a checkpoint, or a sync, between two parts of a snapshot.
const snapshotPatience = time.Minute

// snapshots is the transfers that are under way.
type snapshots struct {
	sending   map[uint64]bool
	receiving bool
	// noRoomAt is when one did not fit.
	noRoomAt time.Time
	// staged is what has been received, while Raft decides whether to take it.
	staged *staged
}

type staged struct {
	manifest manifest
	log      *raftLog
	taken    bool
}

// round is a part of a snapshot: either files, or the end. Of the files, the checkpoint
// follows, and those that no earlier round had.
type round struct {
	Files []engine.BackupFile
	Mark  mark
	// Checkpoint is the position of the last one sent, and Term the leader's.
	Checkpoint journal.Position
	Term       uint64
}

// startSnapshot needs the lock.
func (r *replica) startSnapshot(to uint64, address string) {
	if r.sending[to] {
		return
	}
	if r.sending == nil {
		r.sending = make(map[uint64]bool)
	}
	r.sending[to] = true
	reign := r.reign
	r.spawn(func() {
		status, err := raft.SnapshotFinish, r.sendSnapshot(reign, to, address)
		if errors.Is(err, disk.ErrDamaged) {
			r.noteDamage(err)
		}
		if err != nil && reign.Err() == nil {
			r.warn("a snapshot could not be sent, and will be again", "address", address, "error", err)
		}
		if err != nil {
			status = raft.SnapshotFailure
			pause.For(reign, electionTime)
		}
		r.mu.Lock()
		defer r.unlock()
		delete(r.sending, to)
		r.raft.ReportSnapshot(to, status)
	})
}

// sendSnapshot sends a checkpoint and its files, and then newer ones with the files that
// they add, until the log still has all that follows the last.
func (r *replica) sendSnapshot(ctx context.Context, to uint64, address string) error {
	var e *engine.Engine
	if !r.await(ctx, func() bool { e = r.engine; return e != nil }) {
		return ctx.Err()
	}
	socket, hangUp, err := r.call(ctx, address, greeting{Purpose: forSnapshot, Cluster: r.cluster, ID: r.id, To: to})
	if err != nil {
		return err
	}
	defer hangUp()
	conn, sent := paced{socket, snapshotPatience}, make(map[string]bool)
	for {
		position, err := sendRound(ctx, conn, e, sent)
		if err == nil {
			_, err = readNote[acceptance](conn, maxNote)
		}
		if err != nil {
			return err
		}
		if end, ok := r.endOfSnapshot(position, to); ok {
			if err = writeNote(conn, end); err == nil {
				_, err = readNote[acceptance](conn, maxNote)
			}
			return err
		}
		if !pause.For(ctx, tickEvery) {
			return ctx.Err()
		}
	}
}

// endOfSnapshot reports false if the log has moved on too far since a checkpoint.
func (r *replica) endOfSnapshot(checkpoint journal.Position, to uint64) (round, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	m := r.log.markAt(r.log.covered(checkpoint, r.committed))
	near := m.Position <= checkpoint && r.log.size(m.Index, r.committed) <= r.Tuning.Retained/2
	return round{Mark: m, Checkpoint: checkpoint, Term: r.log.hard.term}, near && r.leader == r.id && (m.Roster.withID(to) != nil || r.roster.withID(to) == nil)
}

func sendRound(ctx context.Context, conn io.Writer, e *engine.Engine, sent map[string]bool) (journal.Position, error) {
	snapshot, err := e.Snapshot(ctx)
	if err != nil {
		return 0, err
	}
	defer snapshot.Release()
	err = writeNote(conn, round{Files: snapshot.Files})
	for i, f := range snapshot.Files {
		if err == nil && (i == 0 || !sent[f.Name]) {
			out := bufio.NewWriterSize(framer{conn}, maxBatch)
			err, sent[f.Name] = errors.Join(snapshot.Copy(out, f.Name), out.Flush()), true
		}
	}
	return snapshot.Position, err
}

// framer puts what it is given in frames of up to maxBatch.
type framer struct{ to io.Writer }

func (f framer) Write(data []byte) (int, error) {
	for part := range slices.Chunk(data, maxBatch) {
		if _, err := f.to.Write(sealFrame(append(make([]byte, frameHeaderSize, frameHeaderSize+len(part)), part...))); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

// receiveSnapshot builds a new generation beside the current one, which goes on until the new one is whole.
func (r *replica) receiveSnapshot(socket net.Conn, g *greeting) {
	conn, done := paced{socket, snapshotPatience}, make(chan struct{})
	r.mu.Lock()
	why := errBusy
	if time.Since(r.noRoomAt) < 30*time.Second {
		why = errNoRoom
	}
	current, free, reign := r.generation, !r.receiving && r.leader == g.ID && why != errNoRoom, r.reign
	free = free && r.spawn(func() { <-done })
	r.receiving = r.receiving || free
	r.mu.Unlock()
	if !free {
		_ = writeNote(conn, acceptance{string(why)})
		return
	}
	defer close(done)
	defer context.AfterFunc(reign, func() { _ = conn.Close() })()
	next, err := nextGeneration(r.Dir, current)
	taken := false
	if err == nil {
		if taken, err = r.receiveGeneration(conn, g.ID, next); !taken {
			err = errors.Join(err, removeGenerations(r.Dir, func(other generation) bool { return other == next }))
		}
	}
	if err != nil && reign.Err() == nil {
		r.warn("a snapshot could not be received", "error", err)
	}
	r.mu.Lock()
	if r.receiving = false; errors.Is(err, disk.ErrNoSpace) {
		r.noRoomAt = time.Now()
	}
	r.mu.Unlock()
	if err == nil {
		_ = writeNote(conn, acceptance{}) // the leader hears through Raft too
	}
}

func (r *replica) receiveGeneration(conn paced, from uint64, g generation) (taken bool, err error) {
	const maxList = 64 << 20
	dir, has := g.in(r.Dir), make(map[string]bool)
	var part round
	for first := true; first || len(part.Files) > 0; first = false {
		if err = receiveFiles(conn, dir, part.Files, has); err == nil {
			err = writeNote(conn, acceptance{})
		}
		if err == nil {
			part, err = readNote[round](conn, maxList)
		}
		if err != nil {
			return false, err
		}
	}
	if position, err := engine.Inspect(dir); err != nil || position != part.Checkpoint {
		// This is not damage to the node's own data, and must not pass for that.
		return false, fmt.Errorf("it has position %d for %d, or cannot be read: %s", position, part.Checkpoint, fmt.Sprint(err))
	}
	s := &staged{manifest: manifest{Cluster: r.cluster, Name: r.Name, ID: r.id, Generation: g, Base: part.Mark}}
	if err = errors.Join(journal.Start(dir, 0), dir.Sync()); err == nil {
		s.log, err = openLog(r.Dir, &s.manifest, r.journalOptions())
	}
	if err != nil {
		return false, err
	}
	r.saving.Lock()
	defer r.saving.Unlock()
	r.mu.Lock()
	old := r.log
	r.staged = s
	_ = r.raft.Step(&pb.Message{Type: new(pb.MsgSnap), From: new(from), To: new(r.id), Term: new(part.Term), Snapshot: part.Mark.snapshot()}) // it refuses only answers
	r.drain()
	if r.staged = nil; r.log != s.log {
		old = s.log
	}
	r.unlock()
	_ = old.files.Close() // nothing in it is needed
	return s.taken, nil
}

func receiveFiles(conn io.Reader, dir disk.Dir, files []engine.BackupFile, has map[string]bool) error {
	needed, size := make(map[string]bool, len(files)), int64(0)
	for _, f := range files {
		if !has[f.Name] {
			size += f.Size
		}
		if needed[f.Name] = true; !engine.IsSnapshotFile(f.Name) {
			return fmt.Errorf("it has a file %.70q", f.Name)
		}
	}
	for name := range has {
		if !needed[name] {
			delete(has, name)
			if err := dir.Remove(name); err != nil {
				return err
			}
		}
	}
	if space, err := dir.Space(); err == nil && space.Free < size {
		return fmt.Errorf("%w: it needs %d bytes, and %d are free", disk.ErrNoSpace, size, space.Free)
	}
	buf := make([]byte, min(len(files), 1)*maxBatch)
	for i, f := range files {
		if i > 0 && has[f.Name] {
			continue
		}
		file, err := dir.Create(f.Name)
		if has[f.Name] = true; err != nil {
			return err
		}
		for at := int64(0); at < f.Size && err == nil; at += int64(len(buf)) {
			if buf, err = readFrame(conn, buf, maxBatch); err == nil {
				_, err = file.WriteAt(buf, at)
			}
		}
		if err == nil {
			err = file.Sync()
		}
		if err = errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// install runs, under both locks, when Raft takes the staged snapshot. One rename makes it the node's data.
func (r *replica) install() error {
	s := r.staged
	s.manifest.Term, s.manifest.Vote, s.taken = r.log.hard.term, r.log.hard.vote, true
	if err := s.manifest.write(r.Dir); err != nil {
		return fmt.Errorf("%w: %w", engine.ErrFailed, err)
	}
	base := s.manifest.Base
	s.log.hard, s.log.stored = r.log.hard, r.log.hard
	r.manifest, r.log, r.generation, r.syncing, r.notified = s.manifest, s.log, s.manifest.Generation, nil, 0
	r.committed, r.applied, r.roster, r.damaged = base.Index, base.Index, &base.Roster, false
	r.meetRoster()
	r.Logger.Info("took a snapshot from the leader", "index", base.Index)
	return nil
}
