// Package deque is a long sequence that never has to be copied whole: a ring of pages,
// which grows and shrinks with it. It imports nothing from this module, and has no lock.
package deque

import "slices"

const pageSize = 32

// Deque is a sequence that changes cheaply at both ends. The zero value is empty.
type Deque[T any] struct {
	// ring's length is a power of two, or zero. The first and the last element
	// never meet in a page from opposite sides, so resizing moves whole pages.
	ring        []*page[T]
	head, count int
	// epoch counts snapshots. A page of an earlier one is shared, and is copied before it changes.
	epoch uint64
}

type page[T any] struct {
	epoch uint64
	slots [pageSize]T
}

// Len is the number of elements.
func (d *Deque[T]) Len() int { return d.count }

// find says where the ith element is. The index may be negative.
func (d *Deque[T]) find(i int) (page, slot uint) {
	at := uint(d.head+i) & uint(len(d.ring)*pageSize-1)
	return at / pageSize, at % pageSize
}

// slot is for changing the ith element.
func (d *Deque[T]) slot(i int) *T {
	n, slot := d.find(i)
	if p := d.ring[n]; p == nil {
		d.ring[n] = &page[T]{epoch: d.epoch}
	} else if p.epoch != d.epoch {
		d.ring[n] = &page[T]{d.epoch, p.slots}
	}
	return &d.ring[n].slots[slot]
}

// At is the ith element.
func (d *Deque[T]) At(i int) T {
	n, slot := d.find(i)
	return d.ring[n].slots[slot]
}

// Snapshot is a copy to read, which later changes to d do not reach.
func (d *Deque[T]) Snapshot() Deque[T] {
	snapshot := *d
	snapshot.ring = slices.Clone(d.ring)
	d.epoch++
	return snapshot
}

// Slice is a copy of the elements [from, to).
func (d *Deque[T]) Slice(from, to int) []T {
	elements := make([]T, to-from)
	for i := range elements {
		elements[i] = d.At(from + i)
	}
	return elements
}

// Splice replaces count elements, from an index on. It moves whichever of the two
// remaining parts is shorter.
func (d *Deque[T]) Splice(index, count int, with []T) {
	for i, end := index, index+count; i < end; i++ {
		if n, slot := d.find(i); slot == 0 && end-i >= pageSize {
			d.ring[n], i = nil, i+pageSize-1
		} else {
			*d.slot(i) = *new(T)
		}
	}
	growth, after := len(with)-count, d.count-index-count
	if d.count+growth > (len(d.ring)-1)*pageSize {
		d.resize(d.count + growth)
	}
	if index < after {
		d.move(0, index, -growth)
		d.head -= growth
	} else {
		d.move(index+count, after, growth)
	}
	d.count += growth
	for i, element := range with {
		*d.slot(index + i) = element
	}
	d.shrink()
}

// move shifts count elements by a distance, and empties the slots that they leave.
func (d *Deque[T]) move(from, count, by int) {
	if by == 0 {
		return
	}
	for n := range count {
		i := from + n
		if by > 0 {
			i = from + count - 1 - n
		}
		source := d.slot(i)
		*d.slot(i + by), *source = *source, *new(T)
	}
}

// Delete removes the elements at some indexes, which must rise.
func (d *Deque[T]) Delete(indexes []int) {
	if len(indexes) == 0 {
		return
	}
	kept, end := indexes[0], indexes[len(indexes)-1]+1
	for i := kept; i < end; i++ {
		if i == indexes[0] {
			indexes = indexes[1:]
			continue
		}
		a, b := d.slot(kept), d.slot(i)
		*a, *b = *b, *a
		kept++
	}
	d.Splice(kept, end-kept, nil)
}

const minRing = 2

func (d *Deque[T]) shrink() {
	if len(d.ring) > minRing && d.count < (len(d.ring)/4-1)*pageSize {
		d.resize(2 * d.count)
	}
}

// resize makes room for at least that many elements.
func (d *Deque[T]) resize(least int) {
	size := minRing
	for (size-1)*pageSize < least {
		size *= 2
	}
	ring, head := make([]*page[T], size), 0
	if d.count > 0 {
		first, slot := d.find(0)
		head = int(slot)
		for i := 0; i*pageSize < head+d.count; i++ {
			ring[i] = d.ring[(int(first)+i)%len(d.ring)]
		}
	}
	d.ring, d.head = ring, head
}
