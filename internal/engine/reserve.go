package engine

import (
	"errors"
	"io/fs"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/internal/disk"
)

const reserveName = "reserve"

// reserve is disk space that nobody else can take: a file with no contents. It is
// given up when the disk fills, so that acknowledgements and checkpoints go on,
// and producers are refused until it is back.
type reserve struct {
	dir disk.Dir
	// least is its size, apart from room for a checkpoint.
	least  int64
	logger *slog.Logger
	// checkpoint is about the size of the next one, which has to fit beside the last.
	checkpoint atomic.Int64
	// spare is how much producers may still write, were a checkpoint the size of allowedFor.
	spare, allowedFor atomic.Int64

	mu     sync.Mutex
	held   int64
	probed bool
}

// allows reports whether producers may write size more bytes.
func (r *reserve) allows(size, checkpoint int64) bool {
	// What a checkpoint gains is in the journal, the reserve and the margin as well.
	return size+3*max(0, checkpoint-r.allowedFor.Load()) <= r.spare.Load()
}

// probe looks at the disk, and takes, resizes or gives up the reserve.
func (r *reserve) probe() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.probed {
		r.held = r.found()
	}
	checkpoint, step := r.checkpoint.Load(), r.least/8
	want := r.least + checkpoint/step*step
	if r.held > want+want/2 {
		r.remove()
	}
	space, err := r.dir.Space()
	if err != nil {
		r.logger.Warn("cannot measure free disk space", "error", err)
		return
	}
	// The journal and a checkpoint may still take about the reserve's size, so that stays free too.
	margin := want
	if more := want - r.held; more > 0 && space.Free >= more+margin && r.growTo(want) {
		space.Free -= more
	}
	if r.held > 0 && space.Free < r.least/4+checkpoint {
		r.remove()
	}
	spare := int64(0)
	if r.held >= want {
		spare = max(0, space.Free-margin)
	}
	r.allowedFor.Store(checkpoint)
	r.setSpare(spare)
	r.probed = true
}

func (r *reserve) setSpare(spare int64) {
	switch was := r.spare.Swap(spare); {
	case spare == 0 && (was > 0 || !r.probed):
		r.logger.Warn("the disk is full: new messages are refused until there is room", "directory", r.dir.Path(""))
	case spare > 0 && was == 0 && r.probed:
		r.logger.Info("the disk has room again")
	}
}

// release gives up the reserve, because a write found the disk full. It reports whether there was one.
func (r *reserve) release() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	held := r.held > 0
	r.remove()
	r.setSpare(0)
	return held
}

// found is the size of the file that an earlier run left, or 0.
func (r *reserve) found() int64 {
	file, err := r.dir.Open(reserveName)
	if err != nil {
		return 0
	}
	size, err := file.Size()
	if errors.Join(err, file.Close()) != nil {
		return 0
	}
	return size
}

func (r *reserve) growTo(size int64) bool {
	open := r.dir.Open
	if r.held == 0 {
		open = r.dir.Create
	}
	file, err := open(reserveName)
	if err == nil {
		err = errors.Join(file.Allocate(size), file.Close())
	}
	if r.held = size; err != nil {
		r.logger.Warn("cannot reserve disk space", "error", err)
		r.remove()
	}
	return err == nil
}

func (r *reserve) remove() {
	r.held = 0
	if err := r.dir.Remove(reserveName); err != nil && !errors.Is(err, fs.ErrNotExist) {
		r.logger.Warn("cannot release the disk reserve", "error", err)
	}
}
