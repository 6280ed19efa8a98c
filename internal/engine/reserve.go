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
	dir    disk.Dir
	size   int64
	logger *slog.Logger
	// spare is how much producers may still write.
	spare atomic.Int64

	mu     sync.Mutex
	held   bool
	probed bool
}

// probe looks at the disk, and takes or gives up the reserve.
func (r *reserve) probe() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.probed {
		r.held = r.exists()
	}
	space, err := r.dir.Space()
	if err != nil {
		r.logger.Warn("cannot measure free disk space", "error", err)
		return
	}
	// The journal may still grow by about the reserve's size, so that stays free too.
	margin := r.size
	if !r.held && space.Free >= r.size+margin && r.take() {
		space.Free -= r.size
	}
	if r.held && space.Free < margin/4 {
		r.remove()
	}
	spare := int64(0)
	if r.held {
		spare = max(0, space.Free-margin)
	}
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

// release gives up the reserve, because a write found the disk full.
func (r *reserve) release() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.remove()
	r.setSpare(0)
}

func (r *reserve) exists() bool {
	file, err := r.dir.Open(reserveName)
	if err != nil {
		return false
	}
	size, err := file.Size()
	return errors.Join(err, file.Close()) == nil && size == r.size
}

func (r *reserve) take() bool {
	file, err := r.dir.Create(reserveName)
	if err == nil {
		err = errors.Join(file.Allocate(r.size), file.Close())
	}
	if r.held = err == nil; !r.held {
		r.logger.Warn("cannot reserve disk space", "error", err)
		r.remove()
	}
	return r.held
}

func (r *reserve) remove() {
	r.held = false
	if err := r.dir.Remove(reserveName); err != nil && !errors.Is(err, fs.ErrNotExist) {
		r.logger.Warn("cannot release the disk reserve", "error", err)
	}
}
