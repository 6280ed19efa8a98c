package journal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/disk"
)

// MaxRecordSize is the largest record. Appending a larger one fails the journal.
const MaxRecordSize = 1 << 30

const (
	magic         = "SLUICEJL"
	formatVersion = 1

	blockSize       = disk.BlockSize
	frameHeaderSize = 28
	prefixSize      = 4 // a record's length, before its bytes
	maxFrameSize    = 4 << 20
	minFileSize     = 4 * blockSize
	maxFileSize     = 1 << 30

	journalSuffix = ".journal"
	spareSuffix   = ".spare"
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	le         = binary.LittleEndian

	errUnknownVersion = errors.New("unknown journal format")
)

// generation numbers files from 1, in the order they are written.
type generation uint64

func (g generation) name(suffix string) string { return fmt.Sprintf("%016d%s", g, suffix) }

func parseName(name, suffix string) (generation, bool) {
	n, err := strconv.ParseUint(strings.TrimSuffix(name, suffix), 10, 63)
	return generation(n), err == nil && n > 0 && generation(n).name(suffix) == name
}

// fileHeader is a file's first block.
type fileHeader struct {
	generation generation
	// previous is the file with the records just before this one's, or zero.
	previous generation
	// resume is the next position, in the first file after Open; otherwise zero.
	resume Position
	size   int64
	salt   uint32
}

func (h fileHeader) encode() []byte {
	b := disk.AlignedBuffer(blockSize)
	copy(b, magic)
	le.PutUint32(b[12:], formatVersion)
	le.PutUint64(b[16:], uint64(h.generation))
	le.PutUint64(b[24:], uint64(h.previous))
	le.PutUint64(b[32:], uint64(h.resume))
	le.PutUint64(b[40:], uint64(h.size))
	le.PutUint32(b[48:], h.salt)
	le.PutUint32(b[8:], crc32.Checksum(b[12:], castagnoli))
	return b
}

// decodeFileHeader checks the sum before the version, so that damage to the
// version is not taken for a newer format.
func decodeFileHeader(b []byte, named generation) (fileHeader, error) {
	switch {
	case len(b) < blockSize:
		return fileHeader{}, errors.New("the file header is cut short")
	case string(b[:len(magic)]) != magic:
		return fileHeader{}, errors.New("the file does not start like a journal")
	case le.Uint32(b[8:]) != crc32.Checksum(b[12:blockSize], castagnoli):
		return fileHeader{}, errors.New("the file header fails its checksum")
	case le.Uint32(b[12:]) != formatVersion:
		return fileHeader{}, fmt.Errorf("%w: the file has version %d and this build reads version %d; run the release that wrote it",
			errUnknownVersion, le.Uint32(b[12:]), formatVersion)
	}
	h := fileHeader{
		generation: generation(le.Uint64(b[16:])),
		previous:   generation(le.Uint64(b[24:])),
		resume:     Position(le.Uint64(b[32:])),
		size:       int64(le.Uint64(b[40:])),
		salt:       le.Uint32(b[48:]),
	}
	switch {
	case h.generation != named:
		return fileHeader{}, fmt.Errorf("the file header belongs to generation %d", h.generation)
	case !validFileSize(h.size):
		return fileHeader{}, fmt.Errorf("the file header gives an impossible size of %d bytes", h.size)
	}
	return h, nil
}

func validFileSize(size int64) bool {
	return minFileSize <= size && size <= maxFileSize && size%blockSize == 0
}

// witnessBlock is where a file's last block starts. It holds no records, so
// that a witness frame never has to wait for the next file.
func (h fileHeader) witnessBlock() int64 { return h.size - blockSize }

// cursor is a place in the stream of records.
type cursor struct {
	position Position
	// skip counts the record's bytes before the place, with its length prefix.
	skip uint32
}

// frame is what one write adds. With no payload it is a witness: it only shows
// that everything before its start was written in full.
type frame struct {
	start   cursor
	payload []byte
}

// size includes the header and the padding.
func (f frame) size() int {
	return (frameHeaderSize + len(f.payload) + blockSize - 1) / blockSize * blockSize
}

// encode fills b, which has the frame's size.
func (f frame) encode(b []byte, file fileHeader) {
	le.PutUint32(b[4:], uint32(len(f.payload)))
	le.PutUint64(b[8:], uint64(file.generation))
	le.PutUint64(b[16:], uint64(f.start.position))
	le.PutUint32(b[24:], f.start.skip)
	end := frameHeaderSize + copy(b[frameHeaderSize:], f.payload)
	clear(b[end:])
	le.PutUint32(b, crc32.Update(file.salt, castagnoli, b[4:end]))
}

// decodeFrame reports whether a valid frame of file starts at b.
func decodeFrame(b []byte, file fileHeader) (frame, bool) {
	if len(b) < frameHeaderSize || generation(le.Uint64(b[8:])) != file.generation {
		return frame{}, false
	}
	end := frameHeaderSize + int64(le.Uint32(b[4:]))
	if end > int64(min(len(b), maxFrameSize)) || le.Uint32(b) != crc32.Update(file.salt, castagnoli, b[4:end]) {
		return frame{}, false
	}
	return frame{cursor{Position(le.Uint64(b[16:])), le.Uint32(b[24:])}, b[frameHeaderSize:end]}, true
}

// encodedSize is the size, with its prefix, of the record that b starts with.
func encodedSize(b []byte) int64 { return prefixSize + int64(le.Uint32(b)) }

// wholeRecords measures the run of whole records that b starts with.
func wholeRecords(b []byte) (size int, count Position) {
	for rest := b; len(rest) >= prefixSize && encodedSize(rest) <= int64(len(rest)); count++ {
		size += int(encodedSize(rest))
		rest = b[size:]
	}
	return size, count
}
