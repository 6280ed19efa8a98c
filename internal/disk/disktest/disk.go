// Package disktest is an in-memory disk.Dir that tests can crash, fill, damage
// and make fail. It imports only package disk.
//
// It keeps no more than the seam promises: whatever was not synced may be lost
// or torn by a power cut, as the seed decides. It refuses calls that break the
// seam's rules, even those that Linux would allow.
package disktest

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"sync"
)

// ErrPowerCut is what every call returns once the power is off.
var ErrPowerCut = errors.New("the power is cut")

// Op is a kind of call.
type Op string

// The calls that a fault sees. OpOpen and OpWrite include write-through files.
// OpRename comes with the old name; OpList, OpSpace and OpSyncDir with none.
const (
	OpCreate   Op = "create"
	OpOpen     Op = "open"
	OpRead     Op = "read"
	OpWrite    Op = "write"
	OpAllocate Op = "allocate"
	OpSync     Op = "sync"
	OpRename   Op = "rename"
	OpRemove   Op = "remove"
	OpList     Op = "list"
	OpSpace    Op = "space"
	OpSyncDir  Op = "sync directory"
)

func (op Op) mutates() bool { return op != OpOpen && op != OpRead && op != OpList && op != OpSpace }

// Disk implements disk.Dir. It is safe for concurrent use.
type Disk struct {
	mu       sync.Mutex
	random   *rand.Rand
	files    map[string]*inode
	synced   map[string]*inode // the names as of the last directory sync
	changes  []nameChange      // and what has happened to them since
	capacity int64
	fault    func(op Op, name string) error
	calls    int
	cutAt    int // the call that the power fails in, or 0
	off      bool
	closed   bool
}

// New returns an empty disk of 1 TiB, whose crashes follow from seed.
func New(seed uint64) *Disk {
	return &Disk{
		random:   rand.New(rand.NewPCG(seed, 0)),
		files:    map[string]*inode{},
		synced:   map[string]*inode{},
		capacity: 1 << 40,
	}
}

// Calls counts the mutating calls so far: all but open, read, list and space.
func (d *Disk) Calls() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.calls
}

// CutPowerAfter cuts the power in the middle of the nth mutating call from
// now, counting from 1. That call's effect is left unsynced, and it fails.
// Follow with AfterPowerCut, or with AfterKill to have killed the process there.
func (d *Disk) CutPowerAfter(n int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.cutAt = d.calls + n
	d.off = d.off || n <= 0
}

// SetFault has every call ask fault first, with no lock held, so it may block.
// If it returns an error the call fails with that and has no effect, except
// that a failed OpSync drops the file's unsynced data. Nil removes the fault.
func (d *Disk) SetFault(fault func(op Op, name string) error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.fault = fault
}

// SetCapacity sets the total size that files may grow to.
func (d *Disk) SetCapacity(bytes int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.capacity = bytes
}

// Used is the total size of all files.
func (d *Disk) Used() int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.used()
}

// OpenFiles counts the files that were opened and not closed.
func (d *Disk) OpenFiles() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	count := 0
	for _, node := range d.files {
		count += node.handles
	}
	return count
}

// FlipBit durably inverts the lowest bit of the byte at pos. It panics if
// there is no such byte, since the test would then check nothing.
func (d *Disk) FlipBit(name string, pos int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	node := d.files[name]
	if node == nil || pos < 0 || pos >= node.visible.size {
		panic(fmt.Sprintf("disktest: %q has no byte %d", name, pos))
	}
	node.flipBit(pos)
}

func (d *Disk) used() int64 {
	var total int64
	for _, node := range d.files {
		total += node.visible.size
	}
	return total
}

func (d *Disk) free() int64 { return max(d.capacity-d.used(), 0) }

// call runs effect under the lock, unless the disk or the fault refuses. An
// effect that finds d.off set is the one being cut short, and must sync nothing.
func (d *Disk) call(op Op, name string, effect func() error) error {
	if err := d.attempt(op, name, effect); err != nil {
		return &fs.PathError{Op: string(op), Path: d.Path(name), Err: err}
	}
	return nil
}

func (d *Disk) attempt(op Op, name string, effect func() error) error {
	d.mu.Lock()
	fault, err := d.fault, d.usable()
	d.mu.Unlock()
	if err != nil {
		return err
	}
	if fault != nil {
		err = fault(op, name)
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.usable(); err != nil {
		return err
	}
	if op.mutates() {
		d.calls++
		d.off = d.calls == d.cutAt
	}
	if err == nil {
		err = effect()
	} else if node := d.files[name]; op == OpSync && node != nil {
		node.dropUnsynced()
	}
	if d.off {
		return ErrPowerCut
	}
	return err
}

func (d *Disk) usable() error {
	switch {
	case d.off:
		return ErrPowerCut
	case d.closed:
		return fs.ErrClosed
	}
	return nil
}
