package segment

import "unsafe"

const cacheLine = 64

// Touch reads a byte of each cache line of a value. The caller must store the
// result, or the compiler drops the reads.
func Touch[T any](value *T) (sum byte) {
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value))
	for i := 0; i < len(bytes); i += cacheLine {
		sum += bytes[i]
	}
	return sum + bytes[len(bytes)-1]
}

// TouchEnds is Touch for where the next message of each log will go.
func TouchEnds(logs []*Log) (sum byte) {
	for _, l := range logs {
		if n := len(l.hot); n > 0 {
			sum += Touch(&l.hot[n-1])
		}
	}
	for _, l := range logs {
		if n := len(l.hot); n > 0 {
			b := &l.hot[n-1]
			sum += byte(b.entries[b.Len()-1].end)
			for i, room := len(b.payloads), b.payloads[:min(cap(b.payloads), len(b.payloads)+3*cacheLine)]; i < len(room); i += cacheLine {
				sum += room[i]
			}
		}
	}
	return sum
}
