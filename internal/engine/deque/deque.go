// Package deque is the elements of a list: a ring of strings that grows and
// shrinks with them. It imports nothing from this module, and has no lock.
package deque

// Deque is a sequence that changes cheaply at both ends. The zero value is empty.
type Deque struct {
	// ring's length is a power of two, or zero.
	ring        []string
	head, count int
	bytes       int64
}

// Len is the number of elements.
func (d *Deque) Len() int { return d.count }

// Bytes is their total size.
func (d *Deque) Bytes() int64 { return d.bytes }

func (d *Deque) slot(i int) *string { return &d.ring[(d.head+i)&(len(d.ring)-1)] }

// At is the ith element.
func (d *Deque) At(i int) string { return *d.slot(i) }

// Slice is a copy of the elements [from, to).
func (d *Deque) Slice(from, to int) []string {
	elements := make([]string, to-from)
	for i := range elements {
		elements[i] = d.At(from + i)
	}
	return elements
}

// Splice replaces count elements, from an index on. It moves whichever of the two
// remaining parts is shorter.
func (d *Deque) Splice(index, count int, with []string) {
	for i := range count {
		d.bytes -= int64(len(d.At(index + i)))
		*d.slot(index + i) = ""
	}
	growth, after := len(with)-count, d.count-index-count
	if d.count+growth > len(d.ring) {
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
		d.bytes += int64(len(element))
	}
	d.shrink()
}

// move shifts count elements by a distance, and empties the slots that they leave.
func (d *Deque) move(from, count, by int) {
	if by == 0 {
		return
	}
	for n := range count {
		i := from + n
		if by > 0 {
			i = from + count - 1 - n
		}
		*d.slot(i + by), *d.slot(i) = *d.slot(i), ""
	}
}

// Delete removes the elements at some indexes, which must rise.
func (d *Deque) Delete(indexes []int) {
	if len(indexes) == 0 {
		return
	}
	kept, end := indexes[0], indexes[len(indexes)-1]+1
	for i := kept; i < end; i++ {
		if i == indexes[0] {
			indexes = indexes[1:]
			continue
		}
		*d.slot(kept), *d.slot(i) = *d.slot(i), *d.slot(kept)
		kept++
	}
	d.Splice(kept, end-kept, nil)
}

const minRing = 8

func (d *Deque) shrink() {
	if len(d.ring) > minRing && d.count < len(d.ring)/4 {
		d.resize(2 * d.count)
	}
}

func (d *Deque) resize(least int) {
	size := minRing
	for size < least {
		size *= 2
	}
	ring := make([]string, size)
	for i := range d.count {
		ring[i] = d.At(i)
	}
	d.ring, d.head = ring, 0
}
