package segment

import (
	"errors"
	"fmt"
	"sort"

	"github.com/sluice/sluice/internal/message"
)

// ErrCold means that something has to be read from a file first: call
// Loader.LoadMissing, and try again.
var ErrCold = errors.New("block is not in memory")

// Loader gives one caller access to what is in files.
type Loader struct {
	Store *Store
	// Direct makes it read at once, where it would have returned ErrCold.
	Direct bool
	// uncached keeps a bulk copy from pushing readers' blocks out of the cache.
	uncached bool

	unpacker unpacker
	missing  []place
	// held pins what LoadMissing read, or why it could not, so that the next try
	// gets further whatever the cache does.
	held          map[place]loaded
	heldFootprint int64
}

type loaded struct {
	piece *piece
	err   error
}

// LoadMissing reads everything that the loader has answered ErrCold for.
func (l *Loader) LoadMissing() {
	if l.held == nil {
		l.held = make(map[place]loaded)
	}
	for _, at := range l.missing {
		if _, done := l.held[at]; done {
			continue
		}
		// If a checkpoint took the file meanwhile, the next try will not ask for it.
		p, err := l.Store.load(at)
		l.held[at] = loaded{p, err}
		l.heldFootprint += int64(at.size)
	}
	l.missing = l.missing[:0]
}

// Held is about how much memory the loader pins.
func (l *Loader) Held() int64 { return l.heldFootprint }

// Missing is about how much LoadMissing would read.
func (l *Loader) Missing() (size int64) {
	for _, at := range l.missing {
		size += int64(at.size)
	}
	return size
}

// Unpin lets go of what was loaded.
func (l *Loader) Unpin() { l.held, l.heldFootprint = nil, 0 }

// ForgetMissing drops the list of what LoadMissing would read.
func (l *Loader) ForgetMissing() { l.missing = l.missing[:0] }

func (l *Loader) piece(at place) (*piece, error) {
	if held, ok := l.held[at]; ok {
		return held.piece, held.err
	}
	if l.uncached {
		return l.Store.read(at)
	}
	if l.Direct {
		return l.Store.load(at)
	}
	if p := l.Store.cache.get(at); p != nil {
		return p, nil
	}
	if n := len(l.missing); n == 0 || l.missing[n-1] != at {
		l.missing = append(l.missing, at)
	}
	return nil, ErrCold
}

func (l *Loader) index(e *extent) ([]blockRef, error) {
	if e.indexSize == 0 {
		return []blockRef{{e.bounds, e.place}}, nil
	}
	p, err := l.piece(e.indexPlace())
	if err != nil {
		return nil, e.explain(err)
	}
	if len(p.index) == 0 {
		return nil, l.Store.damage(e.indexPlace(), "not an index")
	}
	return p.index, nil
}

func (l *Loader) block(ref *blockRef) (*Block, error) {
	p, err := l.piece(ref.place)
	if err != nil {
		return nil, ref.explain(err)
	}
	if p.block.Len() == 0 || p.block.bounds() != ref.bounds {
		return nil, l.Store.damage(ref.place, "not the block that its index names")
	}
	return &p.block, nil
}

// explain says which messages an error keeps from being read.
func (b *bounds) explain(err error) error {
	if err == ErrCold {
		return err
	}
	return fmt.Errorf("%w (it holds %d messages from ID %v)", err, b.Amount().Messages, b.first.id)
}

// blockAt is Log.blockAt for an offset in e.
func (l *Loader) blockAt(e *extent, offset message.Offset) (*Block, Span, error) {
	index, err := l.index(e)
	if err != nil {
		return nil, Span{}, err
	}
	ref := &index[sort.Search(len(index)-1, func(i int) bool { return index[i].End.Offset > offset })]
	if offset < ref.Start.Offset || offset >= ref.End.Offset {
		return nil, Span{}, l.Store.damage(e.place, "a message is missing from its extent")
	}
	b, err := l.block(ref)
	return b, ref.Span, err
}
