package journal

import (
	"errors"
	"fmt"
)

var errMalformed = errors.New("the frame's records do not match its length")

// assembler turns frames back into records, and replays those that are needed.
type assembler struct {
	after   Position
	replay  func(Position, []byte) error
	next    cursor // where the next needed frame must start
	partial []byte // the fragments so far of the record at next
}

func newAssembler(after Position, replay func(Position, []byte) error) assembler {
	return assembler{after: after, replay: replay, next: cursor{position: after + 1}}
}

// follows reports whether a frame may start at start with nothing needed lost.
func (a *assembler) follows(start cursor) bool {
	if start.position <= a.after {
		return a.next == cursor{position: a.after + 1}
	}
	// A record starts over if a crash left only some of its fragments.
	return start == a.next || start == cursor{position: a.next.position}
}

// add takes a frame that follows. It returns the last record with bytes in it,
// or zero.
func (a *assembler) add(f frame) (Position, error) {
	needed := f.start.position > a.after
	if needed {
		a.next, a.partial = f.start, a.partial[:f.start.skip]
	}
	if len(f.payload) == 0 {
		return 0, nil
	}
	if f.start.skip == 0 {
		size, count := wholeRecords(f.payload)
		if size == len(f.payload) {
			return f.start.position + count - 1, a.replayAll(f.start.position, f.payload)
		}
		if size > 0 || len(f.payload) < prefixSize {
			return 0, errMalformed
		}
	}
	if !needed {
		return f.start.position, nil
	}
	return f.start.position, a.addFragment(f.payload)
}

// addFragment grows the record as its bytes arrive, never by its stated length.
func (a *assembler) addFragment(fragment []byte) error {
	a.partial = append(a.partial, fragment...)
	have, want := int64(len(a.partial)), encodedSize(a.partial)
	switch {
	case have > want || want > prefixSize+MaxRecordSize:
		return errMalformed
	case have < want:
		a.next.skip = uint32(have)
		return nil
	}
	return a.replayAll(a.next.position, a.partial)
}

func (a *assembler) replayAll(at Position, records []byte) error {
	for ; len(records) > 0; at++ {
		size := encodedSize(records)
		if at > a.after {
			if err := a.replay(at, records[prefixSize:size:size]); err != nil {
				return fmt.Errorf("replay journal record %d: %w", at, err)
			}
			a.next = cursor{position: at + 1}
		}
		records = records[size:]
	}
	return nil
}
