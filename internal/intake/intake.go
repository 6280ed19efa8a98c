// Package intake buffers what a client sends, within the memory budget. It imports only package outbox.
package intake

import (
	"errors"
	"io"

	"github.com/sluice/sluice/internal/outbox"
)

const (
	minSize = 4 << 10
	// freeSize is not charged to the budget, so that consumers can read and
	// acknowledge when it is spent.
	freeSize = 64 << 10
	// BusySize is as far as the buffer grows only to take more in one read.
	BusySize = 512 << 10
)

// The reasons for which Fill has no room.
var (
	ErrNoMemory = errors.New("there is no memory to spare for more input")
	ErrLimit    = errors.New("too much input is unparsed")
)

// Buffer is the bytes that a client has sent. Parsed bytes stay where they are,
// for arguments to refer to, until Compact.
type Buffer struct {
	budget outbox.Budget
	limit  int
	buf    []byte
	parsed int
	// filled is set when a read took all the room, so more may be waiting.
	filled bool
	// peak is the most that the buffer has held since Shrink.
	peak    int
	stalled int
}

// New returns a buffer that holds up to limit unparsed bytes.
func New(budget outbox.Budget, limit int) Buffer { return Buffer{budget: budget, limit: limit} }

// Unparsed is what has not been taken.
func (in *Buffer) Unparsed() []byte { return in.buf[in.parsed:] }

// Take marks n more bytes as parsed.
func (in *Buffer) Take(n int) { in.parsed += n }

// Grown reports whether Shrink may have something to give back.
func (in *Buffer) Grown() bool { return cap(in.buf) > minSize }

// Compact forgets the parsed bytes.
func (in *Buffer) Compact() {
	if in.parsed > 0 {
		in.buf, in.parsed = in.buf[:copy(in.buf, in.Unparsed())], 0
	}
}

// Fill reads once.
func (in *Buffer) Fill(r io.Reader) error {
	if err := in.makeRoom(); err != nil {
		return err
	}
	n, err := r.Read(in.buf[len(in.buf):cap(in.buf)])
	in.buf = in.buf[:len(in.buf)+n]
	in.filled, in.peak = len(in.buf) == cap(in.buf), max(in.peak, len(in.buf))
	if n > 0 {
		in.stalled = 0
		return nil
	}
	return err
}

// makeRoom grows by what has arrived, never by what a request claims will.
func (in *Buffer) makeRoom() error {
	if len(in.buf) < cap(in.buf) {
		if in.filled && cap(in.buf) < BusySize {
			in.resize(2 * cap(in.buf))
		}
		return nil
	}
	held := len(in.Unparsed())
	if held >= in.limit {
		return ErrLimit
	}
	if !in.resize(min(max(2*held, minSize), in.limit)) {
		return ErrNoMemory
	}
	return nil
}

// resize moves the unparsed bytes to a new buffer, if the budget allows.
func (in *Buffer) resize(size int) bool {
	change := int64(max(size, freeSize) - max(cap(in.buf), freeSize))
	if change > 0 && !in.budget.TryCharge(change) {
		return false
	}
	if change < 0 {
		in.budget.Release(-change)
	}
	in.buf, in.parsed = append(make([]byte, 0, size), in.Unparsed()...), 0
	return true
}

// Shrink gives back room that has not been needed since the last call, and
// reports whether there is none left to give.
func (in *Buffer) Shrink() bool {
	held := len(in.Unparsed())
	if size := max(2*in.peak, 2*held, minSize); size < cap(in.buf) {
		in.resize(size)
	}
	if in.stalled++; held <= freeSize/2 {
		in.stalled = 0
	}
	in.peak, in.filled = 0, false
	return cap(in.buf) <= min(max(2*held, minSize), freeSize)
}

// Stalled is for how many calls of Shrink the same input has held some of the budget.
func (in *Buffer) Stalled() int { return in.stalled }

// Release empties the buffer, and gives back its charge.
func (in *Buffer) Release() {
	in.parsed = len(in.buf)
	in.resize(0)
}
