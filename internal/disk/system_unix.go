//go:build linux || darwin

package disk

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

const (
	errLockHeld        = unix.EWOULDBLOCK
	errSystemFileLimit = unix.ENFILE
)

func isFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }

func interrupted(err error) bool { return errors.Is(err, unix.EINTR) }

// lockFile uses flock, which belongs to the open file and not, like a POSIX
// lock, to the process: a second open in this process is refused too.
func lockFile(f *os.File) error {
	return withDescriptor(f, func(fd uintptr) error { return unix.Flock(int(fd), unix.LOCK_EX|unix.LOCK_NB) })
}

func unlockFile(f *os.File) error {
	return withDescriptor(f, func(fd uintptr) error { return unix.Flock(int(fd), unix.LOCK_UN) })
}

func openDirectory(path string) (*os.File, error) { return os.Open(path) }

func rename(oldPath, newPath string) error { return os.Rename(oldPath, newPath) }

func spaceAt(path string) (Space, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(path, &stat); err != nil {
		return Space{}, err
	}
	unit := spaceUnit(&stat)
	return Space{Free: int64(stat.Bavail) * unit, Total: int64(stat.Blocks) * unit}, nil
}

// fillWithZeros takes space the slow way, on a file system that has no other.
func fillWithZeros(f *os.File, from, to int64) error {
	zeros := make([]byte, min(to-from, 1<<20))
	for ; from < to; from += int64(len(zeros)) {
		if _, err := f.WriteAt(zeros[:min(to-from, int64(len(zeros)))], from); err != nil {
			return err
		}
	}
	return nil
}
