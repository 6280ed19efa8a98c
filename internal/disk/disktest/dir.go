package disktest

import (
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/disk"
)

var errOpen = errors.New("the file is open")

var _ disk.Dir = (*Disk)(nil)

// Create implements disk.Dir.
func (d *Disk) Create(name string) (disk.File, error) {
	node := newInode()
	err := d.call(OpCreate, name, func() error {
		if d.isOpen(name) {
			return errOpen
		}
		if !d.off { // A call that is cut short returns no handle.
			node.handles++
		}
		d.change(nameChange{node: node, to: name})
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &file{disk: d, name: name, node: node}, nil
}

// Open implements disk.Dir.
func (d *Disk) Open(name string) (disk.File, error) { return d.open(name, false) }

// CreateBulk implements disk.Dir.
func (d *Disk) CreateBulk(name string) (disk.File, error) { return d.Create(name) }

// OpenWriteThrough implements disk.Dir.
func (d *Disk) OpenWriteThrough(name string) (disk.Writer, error) { return d.open(name, true) }

func (d *Disk) open(name string, writeThrough bool) (disk.File, error) {
	f := &file{disk: d, name: name, writeThrough: writeThrough}
	err := d.call(OpOpen, name, func() error {
		if f.node = d.files[name]; f.node == nil {
			return fs.ErrNotExist
		}
		f.node.handles++
		return nil
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Rename implements disk.Dir.
func (d *Disk) Rename(oldName, newName string) error {
	return d.call(OpRename, oldName, func() error { return d.move(oldName, newName) })
}

// Remove implements disk.Dir.
func (d *Disk) Remove(name string) error {
	return d.call(OpRemove, name, func() error { return d.move(name, "") })
}

func (d *Disk) move(from, to string) error {
	switch {
	case d.files[from] == nil:
		return fs.ErrNotExist
	case d.isOpen(from) || d.isOpen(to):
		return errOpen
	}
	d.change(nameChange{node: d.files[from], from: from, to: to})
	return nil
}

func (d *Disk) isOpen(name string) bool { return d.files[name] != nil && d.files[name].handles > 0 }

func (d *Disk) change(c nameChange) {
	c.apply(d.files)
	d.changes = append(d.changes, c)
}

// List implements disk.Dir.
func (d *Disk) List() (names []string, err error) {
	err = d.call(OpList, "", func() error {
		names = slices.Sorted(maps.Keys(d.files))
		return nil
	})
	return names, err
}

// Sync implements disk.Dir.
func (d *Disk) Sync() error {
	return d.call(OpSyncDir, "", func() error {
		if !d.off {
			d.synced, d.changes = maps.Clone(d.files), nil
		}
		return nil
	})
}

// Space implements disk.Dir.
func (d *Disk) Space() (space disk.Space, err error) {
	err = d.call(OpSpace, "", func() error {
		space = disk.Space{Free: d.free(), Total: d.capacity}
		return nil
	})
	return space, err
}

// Path implements disk.Dir.
func (d *Disk) Path(name string) string { return "disktest/" + name }

// Close implements disk.Dir. AfterKill or AfterPowerCut opens the disk again.
func (d *Disk) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	err := d.usable()
	d.closed = true
	return err
}
