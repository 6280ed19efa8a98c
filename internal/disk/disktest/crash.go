package disktest

import (
	"maps"
	"slices"
)

// nameChange is a create (no from), a rename, or a removal (no to).
type nameChange struct {
	node     *inode
	from, to string
}

// apply looks for the file under any name, as earlier changes may have been lost.
func (c nameChange) apply(files map[string]*inode) {
	if files[c.from] == c.node {
		delete(files, c.from)
	} else if c.from != "" {
		maps.DeleteFunc(files, func(_ string, node *inode) bool { return node == c.node })
	}
	if c.to != "" {
		files[c.to] = c.node
	}
}

// AfterPowerCut cuts the power and returns a disk with what survives. Each
// unsynced write is dropped, kept or torn by sector, in any order; each
// unsynced size and change of name survives or not. A call that a fault is
// blocking has not begun. The new disk has the same capacity, and no fault.
func (d *Disk) AfterPowerCut() *Disk {
	d.mu.Lock()
	defer d.mu.Unlock()
	next := d.successor()
	files := maps.Clone(d.synced)
	for _, c := range d.survivingChanges() {
		c.apply(files)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		next.files[name] = files[name].afterPowerCut(d.random)
	}
	next.synced = maps.Clone(next.files)
	return next
}

// survivingChanges picks freely, except that a name cannot be taken before the
// rename that vacated it: the renamed file would be left with neither name.
func (d *Disk) survivingChanges() []nameChange {
	var surviving []nameChange
	taken := map[string]bool{}
	for _, c := range slices.Backward(d.changes) {
		if d.random.IntN(2) == 0 || c.to != "" && taken[c.from] {
			surviving = append(surviving, c)
			taken[c.to] = c.to != ""
		}
	}
	slices.Reverse(surviving)
	return surviving
}

// AfterKill is like AfterPowerCut, but only the process dies: the new disk
// shows everything that was unsynced, and a power cut can still take it.
func (d *Disk) AfterKill() *Disk {
	d.mu.Lock()
	defer d.mu.Unlock()
	next := d.successor()
	copies := map[*inode]*inode{}
	copyOf := func(node *inode) *inode {
		if copies[node] == nil {
			copies[node] = node.afterKill()
		}
		return copies[node]
	}
	for name, node := range d.files {
		next.files[name] = copyOf(node)
	}
	for name, node := range d.synced {
		next.synced[name] = copyOf(node)
	}
	for _, c := range d.changes {
		c.node = copyOf(c.node)
		next.changes = append(next.changes, c)
	}
	return next
}

// successor turns d off and returns the empty disk that follows it.
func (d *Disk) successor() *Disk {
	d.off = true
	next := New(d.random.Uint64())
	next.capacity = d.capacity
	return next
}
