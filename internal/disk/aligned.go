package disk

import "unsafe"

// AlignedBuffer returns size zero bytes that start on a BlockSize boundary.
//
// It is never inlined, which keeps the buffer off the stack: stacks move.
//
//go:noinline
func AlignedBuffer(size int) []byte {
	buffer := make([]byte, size+BlockSize)
	start := (BlockSize - pastBoundary(buffer)) % BlockSize
	return buffer[start : start+size : start+size]
}

// Aligned reports whether a write-through file accepts p at position.
func Aligned(p []byte, position int64) bool {
	return pastBoundary(p) == 0 && len(p)%BlockSize == 0 && position%BlockSize == 0
}

func pastBoundary(p []byte) int {
	return int(uintptr(unsafe.Pointer(unsafe.SliceData(p))) % BlockSize)
}
