package segment

import (
	"slices"

	"github.com/sluice/sluice/internal/message"
)

// Selection is a list of messages that was chosen under the owner's lock, to be
// read without it. It stays readable whatever happens to the log, until it is
// released. The zero value is empty. Do not use two copies of one.
type Selection struct {
	store    *Store
	parts    []part
	pinned   []FileID
	left     int
	backward bool
	// block holds the next message of parts[0] if that is cold and loaded.
	block    *Block
	unpacker unpacker
}

// part is the offsets [from, to) of an extent, or else of a hot block.
type part struct {
	extent   *extent
	hot      Block
	from, to message.Offset
}

// Select adds the oldest live messages of span to s, up to limit of them.
func (s *Selection) Select(l *Log, store *Store, span Span, limit int) {
	for run := range l.LiveSpans(span) {
		n := int(min(run.Amount().Messages, int64(limit)))
		s.add(l, store, run.Start.Offset, run.Start.Offset+message.Offset(n))
		if limit -= n; limit == 0 {
			return
		}
	}
}

// SelectBackward makes the empty s the newest live messages of span, newest first.
func (s *Selection) SelectBackward(l *Log, store *Store, span Span, limit int) {
	s.backward = true
	for run := range l.LiveSpansBackward(span) {
		n, before := int(min(run.Amount().Messages, int64(limit))), len(s.parts)
		s.add(l, store, run.End.Offset-message.Offset(n), run.End.Offset)
		slices.Reverse(s.parts[before:])
		if limit -= n; limit == 0 {
			return
		}
	}
}

func (s *Selection) add(l *Log, store *Store, from, to message.Offset) {
	s.store = store
	s.left += int(to - from)
	for from < to {
		p := part{from: from}
		if b := l.hotAt(from); b != nil {
			p.hot, p.to = *b, min(to, b.endOffset())
		} else {
			p.extent = l.extentAt(from)
			p.to = min(to, p.extent.End.Offset)
			if n := len(s.pinned); n == 0 || s.pinned[n-1] != p.extent.file {
				s.pinned = append(s.pinned, p.extent.file)
				store.pin(p.extent.file)
			}
		}
		s.parts, from = append(s.parts, p), p.to
	}
}

// Len is the number of messages left.
func (s *Selection) Len() int { return s.left }

// End is the offset after the last message of a selection that is not empty, and goes forward.
func (s *Selection) End() message.Offset { return s.parts[len(s.parts)-1].to }

// Follow lets s use what an earlier selection has decompressed, and releases that one.
// It spares a reader who takes a batch's messages one at a time from unpacking it for each.
func (s *Selection) Follow(earlier *Selection) {
	s.unpacker = earlier.unpacker
	earlier.Release()
}

// Next returns a message, and may read a file for it. Len must be positive.
// After a failed read of a file the same message is still next.
func (s *Selection) Next() (message.Stored, error) {
	run, err := s.NextRun(1)
	if err != nil {
		return message.Stored{}, err
	}
	return s.Message(run, run.From)
}

// Message is the one at an index of a run's block.
func (s *Selection) Message(run Run, i int) (m message.Stored, err error) {
	m = run.stored(i)
	m.Payload, err = s.Payload(run, i)
	return m, err
}

// Payload is Message for the payload alone.
func (s *Selection) Payload(run Run, i int) (message.Payload, error) {
	return s.unpacker.payload(run.Block, i)
}

// Run is the messages [From, To) of a block.
type Run struct {
	*Block
	From, To int
}

// Payloads is those of a run that is not Packed, side by side.
func (r Run) Payloads() []byte { return r.payloads[r.position(r.From):r.position(r.To)] }

// NextRun is Next for up to limit neighbouring messages.
func (s *Selection) NextRun(limit int) (Run, error) {
	p := &s.parts[0]
	offset := p.from
	if s.backward {
		offset, limit = p.to-1, 1
	}
	b := &p.hot
	if p.extent != nil {
		if b = s.block; b == nil || offset < b.start.Offset || offset >= b.endOffset() {
			var err error
			loader := Loader{Store: s.store, Direct: true}
			if b, _, err = loader.blockAt(p.extent, offset); err != nil {
				return Run{}, err
			}
			s.block = b
		}
	}
	n := min(limit, int(min(p.to, b.endOffset())-offset))
	if len(b.packs) > 0 {
		n = min(n, b.packBoundary(b.index(offset))-b.index(offset))
	}
	if s.backward {
		p.to--
	} else {
		p.from += message.Offset(n)
	}
	if s.left -= n; p.from == p.to {
		s.parts = s.parts[1:]
	}
	return Run{b, b.index(offset), b.index(offset) + n}, nil
}

// Release empties the selection and lets its files go. Messages that Next has
// returned stay valid.
func (s *Selection) Release() {
	for _, file := range s.pinned {
		s.store.unpin(file)
	}
	*s = Selection{}
}
