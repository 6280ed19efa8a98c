package disk

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func syncFile(f *os.File) error {
	return withDescriptor(f, func(fd uintptr) error { return unix.Fdatasync(int(fd)) })
}

func syncDirectory(dir *os.File) error {
	return withDescriptor(dir, func(fd uintptr) error { return unix.Fsync(int(fd)) })
}

func openWriteThrough(path string) (Writer, error) {
	f, err := os.OpenFile(path, os.O_WRONLY|unix.O_DSYNC|unix.O_DIRECT, 0)
	if errors.Is(err, unix.EINVAL) { // The file system has no direct I/O.
		f, err = os.OpenFile(path, os.O_WRONLY|unix.O_DSYNC, 0)
	}
	if err != nil {
		return nil, err
	}
	return osFile{f}, nil
}

func bypassCache(f *os.File, on bool) error {
	return withDescriptor(f, func(fd uintptr) (err error) {
		flags := 0 // the file has no other flag that F_SETFL changes
		if on {
			flags = unix.O_DIRECT
		}
		_, err = unix.FcntlInt(fd, unix.F_SETFL, flags)
		return err
	})
}

func uncache(f *os.File, position, size int64) {
	_ = withDescriptor(f, func(fd uintptr) error { return unix.Fadvise(int(fd), position, size, unix.FADV_DONTNEED) }) // only a hint
}

func allocate(f *os.File, current, size int64) error {
	err := withDescriptor(f, func(fd uintptr) error { return unix.Fallocate(int(fd), 0, current, size-current) })
	if errors.Is(err, errors.ErrUnsupported) {
		return fillWithZeros(f, current, size)
	}
	return err
}

func spaceUnit(stat *unix.Statfs_t) int64 { return int64(stat.Frsize) }
