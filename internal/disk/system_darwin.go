package disk

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// syncFile uses F_FULLFSYNC, since fsync on macOS stops at the drive's cache.
func syncFile(f *os.File) error {
	return withDescriptor(f, func(fd uintptr) error {
		_, err := unix.FcntlInt(fd, unix.F_FULLFSYNC, 0)
		if errors.Is(err, unix.ENOTSUP) { // Network file systems have only fsync.
			return unix.Fsync(int(fd))
		}
		return err
	})
}

func syncDirectory(dir *os.File) error { return syncFile(dir) }

// openWriteThrough does not use O_DSYNC, which also stops at the drive's cache.
func openWriteThrough(path string) (Writer, error) { return openSyncing(path) }

func uncache(*os.File, int64, int64) {}

func bypassCache(*os.File, bool) error { return errors.ErrUnsupported }

func allocate(f *os.File, current, size int64) error {
	err := withDescriptor(f, func(fd uintptr) error {
		store := unix.Fstore_t{Flags: unix.F_ALLOCATEALL, Posmode: unix.F_PEOFPOSMODE, Length: size - current}
		return unix.FcntlFstore(fd, unix.F_PREALLOCATE, &store)
	})
	if errors.Is(err, errors.ErrUnsupported) {
		return fillWithZeros(f, current, size)
	}
	if err != nil {
		return err
	}
	return f.Truncate(size) // F_PREALLOCATE leaves the size alone.
}

func spaceUnit(stat *unix.Statfs_t) int64 { return int64(stat.Bsize) }
