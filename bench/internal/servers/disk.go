package servers

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/unix"
)

// PrepareDataDir creates dir and refuses it if it is in memory, where a sync is free.
func PrepareDataDir(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	if kind := uint32(stat.Type); kind == unix.TMPFS_MAGIC || kind == unix.RAMFS_MAGIC {
		return fmt.Errorf("%s is in memory, where a sync costs nothing; name a directory on a disk", dir)
	}
	return nil
}

func syncFileSystem(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(unix.Syncfs(int(f.Fd())), f.Close())
}

// evict drops the files under dir from the page cache, which needs no privilege
// and disturbs no other program. It returns the share of pages that stayed.
func evict(dir string) (float64, error) {
	var cached, total int
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var pages []byte
			pages, err = evictFile(path)
			total += len(pages)
			for _, page := range pages {
				cached += int(page & 1)
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // the server is running, and may remove files
		}
		return err
	})
	return float64(cached) / float64(max(total, 1)), err
}

// evictFile returns a byte for each page, whose low bit says that it is still cached.
func evictFile(path string) (pages []byte, err error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	info, err := f.Stat()
	if err != nil || info.Size() == 0 {
		return nil, err
	}
	// Only clean pages can be dropped.
	if err := errors.Join(f.Sync(), unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED)); err != nil {
		return nil, err
	}
	mapped, err := unix.Mmap(int(f.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	pages = make([]byte, (len(mapped)-1)/os.Getpagesize()+1)
	return pages, errors.Join(mincore(mapped, pages), unix.Munmap(mapped))
}

func mincore(mapped, pages []byte) error {
	_, _, errno := unix.Syscall(unix.SYS_MINCORE,
		uintptr(unsafe.Pointer(&mapped[0])), uintptr(len(mapped)), uintptr(unsafe.Pointer(&pages[0])))
	if errno != 0 {
		return errno
	}
	return nil
}
