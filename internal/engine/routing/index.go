package routing

import (
	"cmp"
	"iter"
	"slices"

	"github.com/sluice/sluice/internal/table"
)

// Binding sends the messages that match it to a destination. Two bindings that
// differ in any field are distinct, even in one that their exchange ignores.
type Binding[T comparable] struct {
	To        T
	Key       string
	Arguments string // a checked table in its canonical form
}

type entry[T comparable] struct {
	Binding[T]
	serial uint64 // rises with each Add
	listed link[T]
	places []place[T]
}

// A place is where an entry hangs in the trie.
type place[T comparable] struct {
	link[T]
	node *node[T]
}

// Index holds the bindings of one exchange. It is not safe for concurrent use,
// not even by Match alone, which keeps its working space here.
type Index[T comparable] struct {
	kind    Kind
	entries shrinkingMap[Binding[T], *entry[T]]
	order   list[T]
	serial  uint64
	root    node[T]
	names   shrinkingMap[string, int] // how many conditions test each header
	work    workspace[T]
}

// workspace is what Match reuses so as not to allocate.
type workspace[T comparable] struct {
	reached, next []*node[T]
	found         []*entry[T]
	headers       []header
	labels        [][]byte
	text          []byte // backs labels
}

// New returns an empty index.
func New[T comparable](kind Kind) *Index[T] { return &Index[T]{kind: kind} }

// Len returns the number of bindings.
func (x *Index[T]) Len() int { return len(x.entries.items) }

// Has reports whether b is in the index.
func (x *Index[T]) Has(b Binding[T]) bool { return x.entries.items[b] != nil }

// All yields the bindings, oldest first. The loop may remove the one it was just given.
func (x *Index[T]) All() iter.Seq[Binding[T]] {
	return func(yield func(Binding[T]) bool) {
		for l := x.order.first; l != nil; {
			e := l.entry
			if l = l.next; !yield(e.Binding) {
				return
			}
		}
	}
}

// Add adds b and reports whether it is new.
func (x *Index[T]) Add(b Binding[T]) bool {
	if x.Has(b) {
		return false
	}
	paths := x.paths(b)
	x.serial++
	e := &entry[T]{Binding: b, serial: x.serial, places: make([]place[T], len(paths))}
	for i, path := range paths {
		p := &e.places[i]
		p.node = x.root.grow(path)
		p.node.bindings.push(&p.link, e)
	}
	x.order.push(&e.listed, e)
	x.entries.set(b, e)
	x.countNames(b, 1)
	return true
}

// Remove removes b and reports whether it was there.
func (x *Index[T]) Remove(b Binding[T]) bool {
	e := x.entries.items[b]
	if e == nil {
		return false
	}
	for i := range e.places {
		p := &e.places[i]
		p.node.bindings.remove(&p.link)
		p.node.prune()
	}
	x.order.remove(&e.listed)
	x.entries.delete(b)
	x.countNames(b, -1)
	x.work = workspace[T]{} // it may point at what has just gone
	return true
}

func (x *Index[T]) paths(b Binding[T]) [][]string {
	switch x.kind {
	case Direct:
		return [][]string{{b.Key}}
	case Topic:
		return [][]string{topicPath(b.Key)}
	case Headers:
		return headersPaths(table.Table(b.Arguments))
	}
	return [][]string{nil}
}

// Match appends to dst the destination of each binding that the message matches,
// oldest binding first. A destination comes once for each such binding.
func (x *Index[T]) Match(dst []T, key []byte, headers table.Table) []T {
	switch x.kind {
	case Direct:
		if n := x.root.child(key); n != nil {
			return n.bindings.appendTo(dst)
		}
		return dst
	case Topic:
		x.reachTopic(key)
	case Headers:
		x.reachHeaders(headers)
	default:
		return x.root.bindings.appendTo(dst)
	}
	return x.appendReached(dst)
}

func (x *Index[T]) appendReached(dst []T) []T {
	w := &x.work
	if len(w.reached) == 1 {
		return w.reached[0].bindings.appendTo(dst)
	}
	w.found = w.found[:0]
	for _, n := range w.reached {
		for l := n.bindings.first; l != nil; l = l.next {
			w.found = append(w.found, l.entry)
		}
	}
	slices.SortFunc(w.found, func(a, b *entry[T]) int { return cmp.Compare(a.serial, b.serial) })
	// A binding that asks for any of several headers is found once for each.
	for _, e := range slices.Compact(w.found) {
		dst = append(dst, e.To)
	}
	return dst
}
