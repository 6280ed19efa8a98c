package disk

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

const (
	errLockHeld        = windows.ERROR_LOCK_VIOLATION
	errSystemFileLimit = windows.ERROR_TOO_MANY_OPEN_FILES
)

func isFull(err error) bool {
	return errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL) ||
		errors.Is(err, windows.ERROR_DISK_QUOTA_EXCEEDED)
}

func interrupted(error) bool { return false }

func lockFile(f *os.File) error {
	return withDescriptor(f, func(fd uintptr) error {
		const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
		return windows.LockFileEx(windows.Handle(fd), flags, 0, 1, 0, new(windows.Overlapped))
	})
}

func unlockFile(f *os.File) error {
	return withDescriptor(f, func(fd uintptr) error {
		return windows.UnlockFileEx(windows.Handle(fd), 0, 1, 0, new(windows.Overlapped))
	})
}

func syncFile(f *os.File) error {
	return withDescriptor(f, func(fd uintptr) error { return windows.FlushFileBuffers(windows.Handle(fd)) })
}

// openDirectory asks for write access, which FlushFileBuffers needs.
func openDirectory(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDWR|windows.O_FILE_FLAG_BACKUP_SEMANTICS, 0)
}

func syncDirectory(dir *os.File) error {
	err := syncFile(dir)
	if errors.Is(err, windows.ERROR_INVALID_FUNCTION) || errors.Is(err, windows.ERROR_NOT_SUPPORTED) {
		return nil // Network shares cannot flush a directory; renames there are still write-through.
	}
	return err
}

// openWriteThrough flushes after each write, because drives may ignore the
// force-unit-access request that FILE_FLAG_WRITE_THROUGH relies on.
func openWriteThrough(path string) (Writer, error) { return openSyncing(path) }

func uncache(*os.File, int64, int64) {}

func bypassCache(*os.File, bool) error { return errors.ErrUnsupported }

func rename(oldPath, newPath string) error {
	from, err := windows.UTF16PtrFromString(oldPath)
	if err != nil {
		return describe("rename", oldPath, err)
	}
	to, err := windows.UTF16PtrFromString(newPath)
	if err == nil {
		err = windows.MoveFileEx(from, to, windows.MOVEFILE_REPLACE_EXISTING|windows.MOVEFILE_WRITE_THROUGH)
	}
	if err != nil {
		return &os.LinkError{Op: "rename", Old: oldPath, New: newPath, Err: err}
	}
	return nil
}

// allocate relies on NTFS taking the space when a file that is not sparse grows.
func allocate(f *os.File, _, size int64) error { return f.Truncate(size) }

func spaceAt(path string) (Space, error) {
	name, err := windows.UTF16PtrFromString(path + `\`)
	if err != nil {
		return Space{}, err
	}
	var free, total uint64
	err = windows.GetDiskFreeSpaceEx(name, &free, &total, nil)
	return Space{Free: int64(free), Total: int64(total)}, err
}
