package disktest

import (
	"maps"

	"github.com/sluice/sluice/internal/disk"
)

type page [disk.BlockSize]byte

// image is a file's contents. Pages of zeros are left out, and a stored page
// never changes, so copies of an image share their pages.
type image struct {
	pages map[int64]*page
	size  int64
}

func (m image) clone() image { return image{pages: maps.Clone(m.pages), size: m.size} }

func (m image) page(index int64) page {
	if stored := m.pages[index]; stored != nil {
		return *stored
	}
	return page{}
}

// within cuts p to the part that lies inside the file.
func (m image) within(p []byte, position int64) []byte {
	return p[:max(min(int64(len(p)), m.size-position), 0)]
}

func (m image) read(p []byte, position int64) int {
	p = m.within(p, position)
	for rest := p; len(rest) > 0; {
		contents := m.page(position / disk.BlockSize)
		n := copy(rest, contents[position%disk.BlockSize:])
		rest, position = rest[n:], position+int64(n)
	}
	return len(p)
}

// write does not grow the file: what lies past its size is lost.
func (m image) write(p []byte, position int64) {
	for p = m.within(p, position); len(p) > 0; {
		index := position / disk.BlockSize
		contents := m.page(index)
		n := copy(contents[position%disk.BlockSize:], p)
		if contents == (page{}) {
			delete(m.pages, index)
		} else {
			m.pages[index] = new(contents)
		}
		p, position = p[n:], position+int64(n)
	}
}

func (m image) flipBit(position int64) {
	var b [1]byte
	m.read(b[:], position)
	b[0] ^= 1
	m.write(b[:], position)
}
