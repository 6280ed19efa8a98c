package resp

import (
	"io"

	"github.com/sluice/sluice/internal/outbox"
)

const (
	minInput = 4 << 10
	// freeInput is not charged to the budget, so that consumers can read and
	// acknowledge when it is spent.
	freeInput = 64 << 10
	// busyInput is as far as the buffer grows only to take more in one read.
	busyInput = 512 << 10

	errInputMemory = replyError("OOM the server has no memory to spare for a request this large")
	errInputSize   = replyError("ERR Protocol error: too much input behind a blocked command")
)

// input is the bytes that a client has sent. Parsed bytes stay where they are,
// for arguments to refer to, until compact.
type input struct {
	budget outbox.Budget
	limit  int
	buf    []byte
	parsed int
	// filled is set when a read took all the room, so more may be waiting.
	filled bool
	// peak is the most that the buffer has held since shrink.
	peak int
}

func (in *input) unparsed() []byte { return in.buf[in.parsed:] }

func (in *input) compact() {
	if in.parsed > 0 {
		in.buf, in.parsed = in.buf[:copy(in.buf, in.unparsed())], 0
	}
}

func (in *input) readFrom(r io.Reader) error {
	if err := in.makeRoom(); err != nil {
		return err
	}
	n, err := r.Read(in.buf[len(in.buf):cap(in.buf)])
	in.buf = in.buf[:len(in.buf)+n]
	in.filled, in.peak = len(in.buf) == cap(in.buf), max(in.peak, len(in.buf))
	if n > 0 {
		return nil
	}
	return err
}

// makeRoom grows by what has arrived, never by what a request claims will.
func (in *input) makeRoom() error {
	if len(in.buf) < cap(in.buf) {
		if in.filled && cap(in.buf) < busyInput {
			in.resize(2 * cap(in.buf))
		}
		return nil
	}
	held := len(in.unparsed())
	if held >= in.limit {
		return errInputSize
	}
	if !in.resize(min(max(2*held, minInput), in.limit)) {
		return errInputMemory
	}
	return nil
}

// resize moves the unparsed bytes to a new buffer, if the budget allows.
func (in *input) resize(size int) bool {
	change := int64(max(size, freeInput) - max(cap(in.buf), freeInput))
	if change > 0 && !in.budget.TryCharge(change) {
		return false
	}
	if change < 0 {
		in.budget.Release(-change)
	}
	in.buf, in.parsed = append(make([]byte, 0, size), in.unparsed()...), 0
	return true
}

// shrink gives back room that has not been needed since the last call, and
// reports whether there is none left to give.
func (in *input) shrink() bool {
	held := len(in.unparsed())
	if size := max(2*in.peak, 2*held, minInput); size < cap(in.buf) {
		in.resize(size)
	}
	in.peak, in.filled = 0, false
	return cap(in.buf) <= max(2*held, minInput)
}

func (in *input) release() {
	in.parsed = len(in.buf)
	in.resize(0)
}
