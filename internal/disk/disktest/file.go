package disktest

import (
	"errors"
	"io"
	"io/fs"

	"github.com/sluice/sluice/internal/disk"
)

var (
	errUnaligned = errors.New("write-through needs an aligned position, length and buffer")
	errNegative  = errors.New("negative position")
)

// file is a handle. Its name stays true, since an open file cannot be renamed.
type file struct {
	disk         *Disk
	name         string
	node         *inode
	writeThrough bool
	closed       bool
}

func (f *file) call(op Op, effect func() error) error {
	return f.disk.call(op, f.name, func() error {
		if f.closed {
			return fs.ErrClosed
		}
		return effect()
	})
}

func (f *file) ReadAt(p []byte, position int64) (n int, err error) {
	err = f.call(OpRead, func() error {
		if position < 0 {
			return errNegative
		}
		n = f.node.visible.read(p, position)
		return nil
	})
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

// WriteAt writes what fits before it reports a full disk, as a real one does.
func (f *file) WriteAt(p []byte, position int64) (n int, err error) {
	err = f.call(OpWrite, func() error {
		switch {
		case position < 0:
			return errNegative
		case len(p) == 0:
			return nil
		case f.writeThrough && !disk.Aligned(p, position):
			return errUnaligned
		}
		n = len(p)
		if over := position + int64(n) - f.node.visible.size; over > 0 {
			n = int(max(int64(n)-max(over-f.disk.free(), 0), 0))
		}
		if f.writeThrough && n == len(p) && !f.disk.off {
			f.node.writeThrough(p, position)
		} else if n > 0 {
			f.node.write(p[:n], position)
		}
		if n < len(p) {
			return disk.ErrNoSpace
		}
		return nil
	})
	return n, err
}

func (*file) Uncache(int64, int64) {}

func (f *file) Allocate(size int64) error {
	return f.call(OpAllocate, func() error {
		if size-f.node.visible.size > f.disk.free() {
			return disk.ErrNoSpace
		}
		f.node.grow(size)
		return nil
	})
}

func (f *file) Sync() error {
	return f.call(OpSync, func() error {
		if !f.disk.off {
			f.node.sync()
		}
		return nil
	})
}

func (f *file) Size() (int64, error) {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	if f.closed {
		return 0, fs.ErrClosed
	}
	return f.node.visible.size, f.disk.usable()
}

func (f *file) Close() error {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	if f.closed {
		return fs.ErrClosed
	}
	f.closed = true
	f.node.handles--
	if f.disk.off {
		return ErrPowerCut
	}
	return nil
}
