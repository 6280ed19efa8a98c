package kafka

import (
	"encoding/binary"
)

// walker skips through a request.
type walker struct {
	data          []byte
	flexible, bad bool
}

func (w *walker) take(n int) (taken []byte) {
	if n > len(w.data) {
		w.data, w.bad = nil, true
	} else if n > 0 {
		taken, w.data = w.data[:n], w.data[n:]
	}
	return taken
}

func (w *walker) number() int {
	n, size := binary.Uvarint(w.data)
	if size <= 0 || n > 1<<30 {
		w.data, w.bad = nil, true
		return 0
	}
	w.take(size)
	return int(n)
}

// length reads that of a string or an array, which is negative for null.
func (w *walker) length(size int) int {
	if w.flexible {
		return w.number() - 1
	}
	switch b := w.take(size); len(b) {
	case 2:
		return int(int16(binary.BigEndian.Uint16(b)))
	case 4:
		return int(int32(binary.BigEndian.Uint32(b)))
	}
	return 0
}

// tags counts them.
func (w *walker) tags() (count int) {
	if w.flexible {
		count = w.number()
	}
	for n := count; n > 0 && !w.bad; n-- {
		w.number()
		w.take(w.number())
	}
	return count
}

// isModestProduce checks the counts that the decoder would allocate for.
func (w *walker) isModestProduce(version int16) bool {
	if version >= 3 {
		w.take(w.length(2))
	}
	w.take(2 + 4)
	places := 0
	for topics := w.length(4); topics > 0 && !w.bad && places <= maxPlaces; topics-- {
		w.take(w.length(2))
		for partitions := w.length(4); partitions > 0 && !w.bad && places <= maxPlaces; partitions-- {
			w.take(4)
			w.take(w.length(4))
			places += 1 + w.tags()
		}
		places += 1 + w.tags()
	}
	return places+w.tags() <= maxPlaces && !w.bad
}
