package engine

import (
	"context"
	"errors"
	"time"

	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/journal"
	"github.com/sluice/sluice/internal/segment"
)

// checkpoint moves hot messages to a segment file and stores the state, so that
// the journal up to here can be reused.
func (s *storage) checkpoint(ctx context.Context) error {
	return s.checkpointAt(ctx, s.engine.freeze())
}

// checkpointAt takes the newest view, and leaves it with the logs that it stored.
func (s *storage) checkpointAt(ctx context.Context, v *view) error {
	e := s.engine
	s.lastTry = time.Now()
	flushed, size, err := s.publish(ctx, v)
	madeRoom := false
	if err == nil {
		s.published, s.moreToFree = v.checkpoint, flushed.MoreToFree
		e.journal.Release(v.position)
		// Free space has to be measured before the hot blocks stop counting against it.
		s.reserve.probe()
		e.inTurns(len(flushed.Changed), func(i int) { s.adopt(v, flushed.Changed[i].Index) })
	} else if errors.Is(err, disk.ErrNoSpace) {
		madeRoom = s.reserve.release()
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	defer e.relieve()
	if err != nil {
		s.noteFailure(ctx, v, err, madeRoom && !s.failedLast)
		s.failedLast = true
		return err
	}
	s.failedLast, s.storedSize, s.storedFootprint = false, size, v.footprint
	e.store.Retire(v.manifest)
	e.state.freed -= v.freed
	// A large state is stored less often, so that storing it stays a fraction of the work.
	// So are many partitions, since writing to one costs as much as a few messages.
	const perPartition = 512
	s.every = max(s.unit, size+min(2*s.unit, perPartition*int64(len(flushed.Changed))))
	s.covered, s.checkpointErr = v.written, nil
	s.checkpoints++
	e.tx.commit()
	return nil
}

// adopt switches a partition to the files that its frozen log went to. It needs the engine's lock.
func (s *storage) adopt(v *view, i int) {
	st, p, flushed := &s.engine.state, v.partitions[i], v.logs[i]
	if p.stream.deleted {
		s.moreToFree = true
		return
	}
	wasCold := p.log.Cold()
	p.log.Adopt(flushed)
	st.chargeLog(p)
	s.moreToFree = s.moreToFree || !wasCold && p.log.Span().Start != flushed.Span().Start
}

// noteFailure needs the engine's lock. If another try follows at once, the failure is not
// made known, since that would let consumers take the room that has been made for it.
func (s *storage) noteFailure(ctx context.Context, v *view, err error, tryAgain bool) {
	e := s.engine
	for _, p := range v.partitions {
		p.stream.frozen = nil
	}
	if errors.Is(err, segment.ErrSyncFailed) {
		e.fail(err)
		return
	}
	e.store.Retire(s.published.manifest)
	if tryAgain {
		s.wake()
		return
	}
	if s.checkpointErr == nil && ctx.Err() == nil {
		e.options.Logger.Error("a checkpoint failed and will be tried again", "error", err)
	}
	s.checkpointErr = err
}

func (s *storage) publish(ctx context.Context, v *view) (flushed segment.Flushed, size int64, err error) {
	e := s.engine
	options := segment.FlushOptions{BlockSize: e.state.blockSize, RewriteBudget: s.unit}
	if s.failedLast {
		options.RewriteBudget = 0
	}
	if flushed, err = e.store.Flush(v.logs, options); err != nil {
		return flushed, 0, err
	}
	for _, change := range flushed.Changed {
		change.Apply(v.logs[change.Index])
	}
	v.manifest = flushed.Manifest
	if err := journal.Wait(ctx, e.journal, v.position); err != nil {
		return flushed, 0, err
	}
	size, err = v.write(s.dir)
	return flushed, size, err
}
