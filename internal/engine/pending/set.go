// Package pending holds the deliveries that a group has not acknowledged, in
// ID order. It is tuned for how they come and go: added at the end, removed
// in runs. It imports codec, message and segment, and has no lock.
package pending

import (
	"iter"
	"slices"
	"sort"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/segment"
)

// Owner numbers a consumer within its group. Zero is nobody.
type Owner uint32

// Key is the hash of a message's key. Zero is none.
type Key uint64

// Code stores a key.
func (k *Key) Code(c *codec.Codec) { codec.Number(c, k) }

// Entry is a delivery that has not been acknowledged.
type Entry struct {
	ID    message.ID
	At    segment.Mark
	Size  uint32
	Owner Owner
	// Time is when the owner got it or, with no owner, when it may be delivered again.
	Time       message.Millis
	Deliveries int64
	// Turn orders entries that have the same Time.
	Turn uint64
	// Key is set if its group keeps keys in order.
	Key Key
}

// Span is the entry's message.
func (e *Entry) Span() segment.Span { return segment.SpanOf(e.At, int(e.Size)) }

// Code stores the entry, most briefly if it is much like base.
func (e *Entry) Code(c *codec.Codec, base *Entry) {
	e.ID.Code(c, base.ID)
	e.At.Code(c, base.Span().End)
	codec.Number(c, &e.Size)
	codec.Number(c, &e.Owner)
	codec.Delta(c, &e.Time, base.Time)
	codec.Number(c, &e.Deliveries)
	codec.Delta(c, &e.Turn, base.Turn)
	e.Key.Code(c)
}

const pageSize = 128

// Set is entries by ID. The zero value is empty.
type Set struct {
	pages []page
	count int
	// finger is the page of the last search, where the next will likely end too.
	finger int
	// thinning is the page of the last removal.
	thinning int
	spare    []Entry
}

// page is never empty.
type page struct {
	buf  []Entry
	head int // buf[:head] is unused, so that removing from the front moves nothing
	// owners has a bit for everyone who may own an entry here.
	owners uint64
	// shared means that a snapshot reads buf.
	shared bool
}

func (o Owner) bit() uint64 { return 1 << (o % 64) }

func (p *page) entries() []Entry { return p.buf[p.head:] }

func (p *page) last() message.ID { return p.buf[len(p.buf)-1].ID }

func newPage(entries []Entry) page {
	p := page{buf: entries}
	for i := range entries {
		p.owners |= entries[i].Owner.bit()
	}
	return p
}

func (p *page) unshare() {
	if p.shared {
		*p = newPage(slices.Clone(p.entries()))
	}
}

// Len is the number of entries.
func (s *Set) Len() int { return s.count }

// search finds the first entry at or after id. Past the end, page is len(s.pages).
func (s *Set) search(id message.ID) (page, index int) {
	page = s.finger
	if page >= len(s.pages) || s.pages[page].last().Less(id) || id.Less(s.pages[page].entries()[0].ID) {
		page = sort.Search(len(s.pages), func(i int) bool { return !s.pages[i].last().Less(id) })
		if page == len(s.pages) {
			return page, 0
		}
		s.finger = page
	}
	entries := s.pages[page].entries()
	if !entries[0].ID.Less(id) {
		return page, 0
	}
	// IDs of one millisecond are usually consecutive.
	if guess := id.Seq - entries[0].ID.Seq; guess < uint64(len(entries)) && entries[guess].ID == id {
		return page, int(guess)
	}
	return page, sort.Search(len(entries), func(i int) bool { return !entries[i].ID.Less(id) })
}

// Get returns an entry to read, or nil. It is valid until the set changes.
func (s *Set) Get(id message.ID) *Entry {
	if e := s.Seek(id).Entry(); e != nil && e.ID == id {
		return e
	}
	return nil
}

// Last is the entry with the greatest ID, or nil.
func (s *Set) Last() *Entry {
	if s.count == 0 {
		return nil
	}
	buf := s.pages[len(s.pages)-1].buf
	return &buf[len(buf)-1]
}

// Extend adds from 1 to n entries of one owner, for the caller to fill in with
// IDs that rise from above the last one.
func (s *Set) Extend(n int, owner Owner) []Entry {
	last := len(s.pages) - 1
	if last < 0 || len(s.pages[last].buf) >= pageSize || s.pages[last].shared {
		if s.spare == nil && last >= 0 {
			s.spare = make([]Entry, 0, pageSize)
		}
		s.pages, s.spare, last = append(s.pages, page{buf: s.spare}), nil, last+1
	}
	p := &s.pages[last]
	from := len(p.buf)
	n = min(n, pageSize-from)
	p.buf, p.owners = slices.Grow(p.buf, n)[:from+n], p.owners|owner.bit()
	s.count += n
	return p.buf[from:]
}

// Put adds an entry, which must not be in the set.
func (s *Set) Put(e *Entry) {
	if last := s.Last(); last == nil || last.ID.Less(e.ID) {
		s.Extend(1, e.Owner)[0] = *e
		return
	}
	s.count++
	at, i := s.search(e.ID)
	p := &s.pages[at]
	p.unshare()
	p.buf, p.owners = slices.Insert(p.buf, p.head+i, *e), p.owners|e.Owner.bit()
	if all := p.entries(); len(p.buf) > pageSize {
		half := len(all) / 2
		s.pages = slices.Replace(s.pages, at, at+1, newPage(slices.Clone(all[:half])), newPage(slices.Clone(all[half:])))
	}
}

// Replace overwrites the entry with e's ID, which must be in the set.
func (s *Set) Replace(e *Entry) {
	at, i := s.search(e.ID)
	p := &s.pages[at]
	p.unshare()
	p.entries()[i], p.owners = *e, p.owners|e.Owner.bit()
}

// Run returns neighbouring entries, to read, that have the first of ids. It is
// empty only if the very first is missing, and valid until the set changes.
func (s *Set) Run(ids []message.ID) []Entry {
	at, i := s.search(ids[0])
	if at == len(s.pages) {
		return nil
	}
	entries, n := s.pages[at].entries()[i:], 0
	for n < len(entries) && n < len(ids) && entries[n].ID == ids[n] {
		n++
	}
	return entries[:n]
}

// Remove takes out what Run has just returned, which must not be empty.
func (s *Set) Remove(run []Entry) {
	at, i := s.search(run[0].ID)
	s.count -= len(run)
	p := &s.pages[at]
	if i > 0 {
		p.unshare()
		entries := p.entries()
		copy(entries[len(run):], entries[:i])
	}
	p.head += len(run)
	previous := s.thinning
	s.thinning = at
	switch {
	case p.head == len(p.buf):
		if !p.shared {
			s.spare = p.buf[:0]
		}
		s.removePage(at)
	case previous != at:
		s.tighten(previous)
	}
}

func (s *Set) removePage(at int) {
	if at == 0 && len(s.pages) > 1 {
		s.pages[0] = page{}
		s.pages = s.pages[1:]
	} else {
		s.pages = slices.Delete(s.pages, at, at+1)
	}
}

// tighten stops a few stragglers from holding a whole page. It waits until
// removals have moved on, because most pages are about to empty anyway.
func (s *Set) tighten(at int) {
	if at >= len(s.pages)-1 {
		return
	}
	entries := s.pages[at].entries()
	if at > 0 && len(entries)+len(s.pages[at-1].entries()) <= pageSize/2 {
		s.pages[at-1] = newPage(slices.Concat(s.pages[at-1].entries(), entries))
		s.removePage(at)
		if s.thinning > at {
			s.thinning--
		}
	} else if len(entries)*4 < cap(s.pages[at].buf) {
		s.pages[at] = newPage(slices.Clone(entries))
	}
}

// Cursor walks a set in ID order. It is valid until the set changes.
type Cursor struct {
	pages []page
	index int
}

// Seek starts at the first entry with that ID or a greater one.
func (s *Set) Seek(id message.ID) Cursor {
	at, i := s.search(id)
	return Cursor{s.pages[at:], i}
}

// Entry is the current entry, to read, or nil at the end.
func (c Cursor) Entry() *Entry {
	if len(c.pages) == 0 {
		return nil
	}
	return &c.pages[0].entries()[c.index]
}

// Advance moves to the next entry.
func (c *Cursor) Advance() {
	if c.index++; c.index == len(c.pages[0].entries()) {
		c.pages, c.index = c.pages[1:], 0
	}
}

// SkipTo passes the pages that lie wholly before an offset. Offsets must rise with IDs.
func (c *Cursor) SkipTo(offset message.Offset) {
	before := func(i int) bool { return c.pages[i].buf[len(c.pages[i].buf)-1].At.Offset < offset }
	if len(c.pages) > 0 && before(0) {
		c.pages, c.index = c.pages[sort.Search(len(c.pages), func(i int) bool { return !before(i) }):], 0
	}
}

// RunEnd is the end of some neighbouring messages, from the current one on, that all have
// entries. Offsets must rise with IDs.
func (c Cursor) RunEnd() segment.Mark {
	entries := c.pages[0].entries()[c.index:]
	if last := &entries[len(entries)-1]; int(last.At.Offset-entries[0].At.Offset) == len(entries)-1 {
		return last.Span().End
	}
	return entries[0].Span().End
}

// From yields the entries from an ID on, to read.
func (s *Set) From(id message.ID) iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		for c := s.Seek(id); c.Entry() != nil && yield(c.Entry()); {
			c.Advance()
		}
	}
}

// OwnedFrom is From for one owner's entries.
func (s *Set) OwnedFrom(owner Owner, id message.ID) iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		for c := s.Seek(id); len(c.pages) > 0; {
			if c.pages[0].owners&owner.bit() == 0 {
				c.pages, c.index = c.pages[1:], 0
				continue
			}
			if e := c.Entry(); e.Owner == owner && !yield(e) {
				return
			}
			c.Advance()
		}
	}
}

// Snapshot is a copy that later changes to s do not reach.
func (s *Set) Snapshot() Set {
	for i := range s.pages {
		s.pages[i].shared = true
	}
	return Set{pages: slices.Clone(s.pages), count: s.count}
}
