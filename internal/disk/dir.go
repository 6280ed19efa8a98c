package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	lockName = "LOCK"
	dirMode  = 0o700
	fileMode = 0o600
)

type osDir struct {
	path string
	lock *os.File
	// self stays open so that Sync cannot fail for want of a descriptor.
	self *os.File
}

// OpenDir opens and locks the directory at path, making it durably if it is
// missing. It returns ErrLocked if this process or another has it open.
func OpenDir(path string) (Dir, error) {
	if path == "" {
		return nil, errors.New("the data directory's path is empty")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := makeDurably(path); err != nil {
		return nil, classify(err)
	}
	lock, err := os.OpenFile(filepath.Join(path, lockName), os.O_RDWR|os.O_CREATE, fileMode)
	if err != nil {
		return nil, classify(err)
	}
	if err := lockFile(lock); err != nil {
		_ = lock.Close()
		if errors.Is(err, errLockHeld) {
			return nil, fmt.Errorf("%s: %w", path, ErrLocked)
		}
		return nil, describe("lock", lock.Name(), err)
	}
	self, err := openDirectory(path)
	if err != nil {
		_ = lock.Close()
		return nil, err
	}
	return &osDir{path: path, lock: lock, self: self}, nil
}

// makeDurably makes path and its missing parents, syncing each one's name.
func makeDurably(path string) error {
	parent := filepath.Dir(path)
	info, err := os.Stat(path)
	switch {
	case err == nil && !info.IsDir():
		return fmt.Errorf("%s is not a directory", path)
	case err == nil:
		// Whoever made it may not have synced it. The parent need not be ours
		// to open, or on a file system that can sync, so this may fail.
		_ = syncPath(parent)
		return nil
	case !errors.Is(err, fs.ErrNotExist) || parent == path:
		return err
	}
	if err := makeDurably(parent); err != nil {
		return err
	}
	if err := os.Mkdir(path, dirMode); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncPath(parent)
}

func syncPath(path string) error {
	dir, err := openDirectory(path)
	if err != nil {
		return err
	}
	return errors.Join(describe("sync", path, syncDirectory(dir)), dir.Close())
}

func (d *osDir) Create(name string) (File, error) { return d.open(name, os.O_CREATE|os.O_TRUNC) }

func (d *osDir) CreateBulk(name string) (File, error) {
	f, err := d.open(name, os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return nil, err
	}
	return &bulkFile{osFile: f.(osFile)}, nil
}

func (d *osDir) Open(name string) (File, error) { return d.open(name, 0) }

func (d *osDir) open(name string, flags int) (File, error) {
	f, err := os.OpenFile(d.Path(name), os.O_RDWR|flags, fileMode)
	if err != nil {
		return nil, classify(err)
	}
	return osFile{f}, nil
}

func (d *osDir) OpenWriteThrough(name string) (Writer, error) {
	w, err := openWriteThrough(d.Path(name))
	return w, classify(err)
}

func (d *osDir) Rename(oldName, newName string) error {
	return classify(rename(d.Path(oldName), d.Path(newName)))
}

func (d *osDir) Remove(name string) error { return classify(os.Remove(d.Path(name))) }

func (d *osDir) List() ([]string, error) {
	entries, err := os.ReadDir(d.path)
	if err != nil {
		return nil, err
	}
	names := make([]string, 0, len(entries))
	for _, entry := range entries {
		if !entry.IsDir() && entry.Name() != lockName {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}

func (d *osDir) Sync() error { return describe("sync", d.path, syncDirectory(d.self)) }

func (d *osDir) Space() (Space, error) {
	space, err := spaceAt(d.path)
	return space, describe("measure free space in", d.path, err)
}

func (d *osDir) Path(name string) string { return filepath.Join(d.path, name) }

// Close unlocks explicitly, because a child process that is being started
// shares the descriptor for a moment and would keep the lock.
func (d *osDir) Close() error {
	return errors.Join(d.self.Close(), describe("unlock", d.lock.Name(), unlockFile(d.lock)), d.lock.Close())
}
