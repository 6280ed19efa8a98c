package disktest

import (
	"math/rand/v2"
	"slices"
)

const sectorSize = 512

// inode is a file apart from its name.
type inode struct {
	visible, durable image
	// What lies between the two images. Pieces' bytes never change.
	writes  [][]piece
	sizes   []int64
	handles int
}

// piece is the part of a write that falls in one sector.
type piece struct {
	position int64
	bytes    []byte
}

func newInode() *inode { return inodeOf(image{pages: map[int64]*page{}}) }

func inodeOf(durable image) *inode { return &inode{visible: durable.clone(), durable: durable} }

func (n *inode) grow(size int64) {
	if size > n.visible.size {
		n.visible.size = size
		n.sizes = append(n.sizes, size)
	}
}

func (n *inode) write(p []byte, position int64) {
	n.grow(position + int64(len(p)))
	n.visible.write(p, position)
	var pieces []piece
	for p = slices.Clone(p); len(p) > 0; {
		length := min(int64(len(p)), sectorSize-position%sectorSize)
		pieces = append(pieces, piece{position, p[:length]})
		p, position = p[length:], position+length
	}
	n.writes = append(n.writes, pieces)
}

// writeThrough makes its own range durable, and nothing else.
func (n *inode) writeThrough(p []byte, position int64) {
	end := position + int64(len(p))
	for _, m := range []*image{&n.visible, &n.durable} {
		m.size = max(m.size, end)
		m.write(p, position)
	}
	for i, pieces := range n.writes {
		n.writes[i] = slices.DeleteFunc(pieces, func(p piece) bool { return position <= p.position && p.position < end })
	}
}

func (n *inode) sync() { n.durable, n.writes, n.sizes = n.visible.clone(), nil, nil }

func (n *inode) dropUnsynced() { n.visible, n.writes, n.sizes = n.durable.clone(), nil, nil }

func (n *inode) flipBit(position int64) {
	n.visible.flipBit(position)
	n.durable.flipBit(position)
	for _, pieces := range n.writes {
		for i, p := range pieces {
			if at := position - p.position; 0 <= at && at < int64(len(p.bytes)) {
				pieces[i].bytes = slices.Clone(p.bytes)
				pieces[i].bytes[at] ^= 1
			}
		}
	}
}

func (n *inode) afterKill() *inode {
	next := &inode{visible: n.visible.clone(), durable: n.durable.clone(), sizes: slices.Clone(n.sizes)}
	for _, pieces := range n.writes {
		next.writes = append(next.writes, slices.Clone(pieces))
	}
	return next
}

func (n *inode) afterPowerCut(random *rand.Rand) *inode {
	left := n.durable.clone()
	if len(n.sizes) > 0 {
		choices := [...]int64{left.size, n.sizes[random.IntN(len(n.sizes))], n.visible.size}
		left.size = max(left.size, choices[random.IntN(len(choices))])
	}
	const dropped, kept, torn, fates = 0, 1, 2, 3
	for _, i := range random.Perm(len(n.writes)) {
		fate := random.IntN(fates)
		if fate == dropped {
			continue
		}
		for _, p := range n.writes[i] {
			if fate == kept || fate == torn && random.IntN(2) == 0 {
				left.write(p.bytes, p.position)
			}
		}
	}
	return inodeOf(left)
}
