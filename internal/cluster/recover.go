package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/journal"
)

// Extent says how up to date a stopped node is. Of several, the one with the highest Term, and then Index, has the most.
type Extent struct {
	Node  string `json:"node"`
	Term  uint64 `json:"term"`
	Index uint64 `json:"index"`
	// LogLost means that it has only a checkpoint, without what came after that.
	LogLost bool `json:"logLost"`
}

// Recover makes a single broker's directory, to, of all that a stopped node has, committed or
// not. That node can still be started afterwards. With no to, it only looks.
func Recover(ctx context.Context, from, to disk.Dir, options engine.Options) (extent Extent, err error) {
	extent, g, log, err := survey(from)
	if err != nil || to == nil {
		return extent, err
	}
	// The node's own checkpoint must never cover what may not be committed, so the rest is applied to a copy.
	return extent, withEngine(g.in(from), options, func(e *engine.Engine, _ *ledger) error {
		archive, w := io.Pipe()
		copied := make(chan struct{})
		go func() {
			defer close(copied)
			_ = w.CloseWithError(e.Backup(ctx, w)) // it never fails
		}()
		defer func() { <-copied }()
		defer func() { _ = archive.Close() }()
		return engine.Restore(to, archive, func(restored disk.Dir) error { return catchUp(ctx, restored, log, options) })
	})
}

// survey finds a node's copy with its log or, failing that, its latest checkpoint that is whole.
func survey(dir disk.Dir) (extent Extent, g generation, log *raftLog, err error) {
	m, err := readManifest(dir)
	if m != nil {
		if extent.Node = m.Name; m.Base.Index > 0 {
			log, err = openLog(dir, m, journal.Options{MustExist: true})
		}
	}
	switch {
	case err == nil && log != nil:
		extent.Index = log.last()
		extent.Term, _ = log.Term(log.last()) // the log has it
		return extent, m.Generation, log, log.files.Close()
	case err == nil && m == nil:
		return extent, 0, nil, fmt.Errorf("%w: %s is not the directory of a cluster's node", engine.ErrOption, dir.Path(""))
	case err != nil && !errors.Is(err, disk.ErrDamaged):
		return extent, 0, nil, err
	}
	extent.LogLost = true
	for g, err = nextGeneration(dir, 0); err == nil && g > 0; g-- {
		if _, unusable := engine.Inspect((g - 1).in(dir)); unusable == nil {
			return extent, g - 1, new(raftLog), nil
		}
	}
	return extent, 0, nil, cmp.Or(err, fmt.Errorf("%w: %s has no whole copy of the cluster's data", engine.ErrOption, dir.Path("")))
}

func catchUp(ctx context.Context, dir disk.Dir, log *raftLog, options engine.Options) error {
	return withEngine(generation(0).in(dir), options, func(e *engine.Engine, l *ledger) error {
		for i := range log.entries {
			if b := log.entries[i].batch(); len(b) > 0 {
				if err := applyBatch(ctx, e, l, b); err != nil {
					return err
				}
			}
		}
		// Closing gives up on a checkpoint that finds no room, and this must not.
		snapshot, err := e.Snapshot(ctx)
		if err == nil {
			snapshot.Release()
		}
		return err
	})
}

// withEngine opens one that follows nobody.
func withEngine(dir disk.Dir, options engine.Options, use func(*engine.Engine, *ledger) error) error {
	l := &ledger{release: func(journal.Position) {}}
	options.Replica = &engine.Replica{Journal: l.startAfter}
	e, err := engine.Open(dir, options)
	if err != nil {
		return err
	}
	return errors.Join(use(e, l), e.Close())
}
