package journal

import (
	"cmp"
	"fmt"

	"github.com/sluice/sluice/internal/disk"
)

// Options tunes a journal on disk. The zero value is ready to use.
type Options struct {
	// FileSize is the size of each new file: a multiple of 4 KiB from 16 KiB to
	// 1 GiB. The default is 8 MiB.
	FileSize int64
	// Spares is the most released files to keep for reuse. The default is 12.
	Spares int
	// MustExist makes a directory with no journal file count as damaged.
	MustExist bool
	// Gather is for records whose writers often answer a commit with the next one.
	// On a slow disk, a write then waits briefly for them.
	Gather bool
	// OnNoSpace is called, with no lock held, each time the disk has no room
	// for a new file. That can be before Open returns. It must not wait for a
	// commit or call Close.
	OnNoSpace func()
}

func (o Options) withDefaults() (Options, error) {
	o.FileSize, o.Spares = cmp.Or(o.FileSize, 8<<20), cmp.Or(o.Spares, 12)
	if o.OnNoSpace == nil {
		o.OnNoSpace = func() {}
	}
	switch {
	case !validFileSize(o.FileSize):
		return o, fmt.Errorf("journal file size %d is not a multiple of %d from %d to %d", o.FileSize, blockSize, minFileSize, maxFileSize)
	case o.Spares < 0:
		return o, fmt.Errorf("the number of spare journal files, %d, is negative", o.Spares)
	}
	return o, nil
}

// Open recovers the journal in dir, or starts one. It passes replay each record
// that follows the checkpoint position after, in a buffer that is valid only
// during the call. It touches only files named *.journal and *.spare, and none
// at all if it returns a *disk.DamageError or replay's error.
//
// Files with records stay until Release, even those wholly before after.
func Open(dir disk.Dir, opts Options, after Position, replay func(Position, []byte) error) (Journal, error) {
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, err
	}
	found, err := recoverFiles(dir, opts.MustExist, after, replay)
	if err != nil {
		return nil, err
	}
	files, err := newPreparer(dir, opts, found)
	if err != nil {
		return nil, err
	}
	// An existing journal opens even on a full disk; its commits wait for room.
	if err := files.work(); err != nil && (!temporary(err) || len(found.files) == 0) {
		files.closeUnused()
		return nil, err
	}
	return startLog(files, found), nil
}
