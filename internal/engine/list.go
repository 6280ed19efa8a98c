package engine

import (
	"errors"
	"slices"

	"github.com/sluice/sluice/internal/engine/deque"
)

// listContents is those of a stream whose type is list. It lives in memory and in
// checkpoints, and has no partitions or groups.
type listContents struct {
	deque.Deque[string]
	bytes int64
}

func (l *listContents) amount() amount { return amount{Messages: int64(l.Len()), Bytes: l.bytes} }

// End is one of a list's two.
type End uint8

// The ends of a list. Index 0 is on the left.
const (
	Left End = iota
	Right
)

// index is that of the first of count elements at this end.
func (end End) index(length, count int) int {
	if end == Left {
		return 0
	}
	return length - count
}

func (end End) opposite() End { return 1 - end }

func (tx *Tx) openList(key Key) (*stream, error) {
	tx.begin()
	s, err := tx.wholeStream(key)
	if errors.Is(err, ErrPartition) || s != nil && s.list == nil {
		return nil, ErrWrongType
	}
	return s, err
}

// List is a view of a list's elements, valid until the next operation.
type List interface {
	Len() int
	At(index int) string
	Slice(from, to int) []string
}

// List opens a list for reading. A list exists while it has elements or options.
func (tx *Tx) List(key Key) (List, error) {
	s, err := tx.openList(key)
	if err != nil {
		return nil, err
	}
	return s.list, nil
}

// Pushed is the outcome of adding to a list.
type Pushed struct {
	Length int
	// Dropped means that the list was full, and nothing was added.
	Dropped bool
}

// Push adds all the elements, one after another, at an end, or none of them. It
// creates the list if create is set. The engine keeps the strings and may reorder the slice.
func (tx *Tx) Push(key Key, end End, elements []string, create bool) (Pushed, error) {
	s, err := tx.openList(key)
	if err != nil && (!create || !errors.Is(err, ErrNoStream)) {
		return Pushed{}, err
	}
	if drop, err := tx.admitElements(s, roomRequest{}, elements); err != nil || drop {
		return Pushed{Dropped: drop}, err
	}
	if s == nil {
		if s, err = tx.create(key, TypeList, shareGrowth); err != nil {
			return Pushed{}, err
		}
	}
	if end == Left && tx.mode != rehearsing {
		slices.Reverse(elements)
	}
	tx.splice(s, end.index(s.list.Len(), 0), 0, elements)
	tx.afterPush(s, end)
	return Pushed{Length: s.list.Len()}, nil
}

// admitElements finds room for elements, less any amount that r already has.
func (tx *Tx) admitElements(s *stream, r roomRequest, elements []string) (drop bool, err error) {
	var adding amount
	for _, element := range elements {
		if err := tx.engine.CheckMessageSize(int64(len(element))); err != nil {
			return false, err
		}
		adding = adding.Plus(sized(len(element)))
	}
	if err := tx.needStored(listCost(adding)); err != nil {
		return false, err
	}
	if r.adding = r.adding.Plus(adding); r.adding.Messages == 0 && r.adding.Bytes <= 0 {
		return false, nil
	}
	return tx.needRoom(s, r)
}

func (tx *Tx) afterPush(s *stream, end End) {
	tx.shedList(s, end.opposite())
	tx.signalKey(s.key)
}

// shedList brings a drop-oldest list back within its capacity.
func (tx *Tx) shedList(s *stream, from End) {
	if s.options.Overflow != DropOldest || !s.options.bounded() || tx.mode == rehearsing {
		return
	}
	count, length := 0, s.list.Len()
	for left := s.list.amount(); !fits(left, s.options.bound()); {
		count++
		left = left.Minus(sized(len(s.list.At(from.nth(length, count-1)))))
	}
	if count > 0 {
		tx.splice(s, from.index(length, count), count, nil)
		tx.emit(s, &counted{stream: s, dropped: int64(count)})
	}
}

// nth is the index of the element that is n from this end.
func (end End) nth(length, n int) int {
	if end == Left {
		return n
	}
	return length - 1 - n
}

// Pop removes up to count elements from an end, and appends them to into, outermost first.
func (tx *Tx) Pop(key Key, end End, count int, into []string) ([]string, error) {
	s, err := tx.openList(key)
	if err != nil {
		return into, err
	}
	if tx.planPop(s, end, count); tx.mode == rehearsing {
		return into, nil
	}
	length := s.list.Len()
	count = min(count, length)
	for n := range count {
		into = append(into, s.list.At(end.nth(length, n)))
	}
	tx.splice(s, end.index(length, count), count, nil)
	tx.deleteIfEmpty(s)
	return into, nil
}

// planPop counts pops towards the room of a rehearsed step. Once the step has
// stirred the list, which elements they will take is unknown, and so is their size.
func (tx *Tx) planPop(s *stream, end End, count int) {
	r, length := tx.rehearsedRoom(s), s.list.Len()
	if r == nil {
		return
	}
	for freed := r.freed[nil]; count > 0 && freed.Messages < int64(length)+r.adding.Messages; count-- {
		if freed.Messages++; !r.stirred && r.adding.Messages == 0 {
			freed.Bytes += int64(len(s.list.At(end.nth(length, r.popped[end]))))
			r.popped[end]++
		}
		r.freed[nil] = freed
	}
}

// Move pops an element from one list and pushes it onto another, or the same. It
// reports false if the source is empty. The element stays if it finds no room.
func (tx *Tx) Move(from Key, fromEnd End, to Key, toEnd End) (element string, moved bool, err error) {
	source, err := tx.openList(from)
	if err != nil || source.list.Len() == 0 {
		return "", false, err
	}
	target, err := tx.openList(to)
	if err != nil && !errors.Is(err, ErrNoStream) {
		return "", false, err
	}
	index := fromEnd.index(source.list.Len(), 1)
	element = source.list.At(index)
	if target != source {
		// The element is stored already, so that a full broker can still move it.
		if _, err := tx.needRoom(target, roomRequest{adding: sized(len(element)), precious: true}); err != nil {
			return "", false, err
		}
		tx.planPop(source, fromEnd, 1)
	}
	if target == nil {
		if target, err = tx.create(to, TypeList, shareDelivery); err != nil {
			return "", false, err
		}
	}
	tx.changeList(target, &listCopied{source, target, index, toEnd.index(target.list.Len(), 0)})
	if target == source && toEnd == Left {
		index++
	}
	tx.splice(source, index, 1, nil)
	tx.afterPush(target, toEnd)
	tx.deleteIfEmpty(source)
	return element, true, nil
}

// Splice replaces count elements of a list, from an index on, with others. They
// must be within the list. Where the new ones need room, they are never dropped.
func (tx *Tx) Splice(key Key, index, count int, with ...string) error {
	s, err := tx.openList(key)
	if err != nil {
		return err
	}
	if len(with) > 0 {
		r := roomRequest{precious: true}
		for i := range count {
			r.adding = r.adding.Minus(sized(len(s.list.At(index + i))))
		}
		if _, err := tx.admitElements(s, r, with); err != nil {
			return err
		}
	}
	if tx.splice(s, index, count, with); len(with) > 0 {
		tx.shedList(s, Left)
	} else if count == 0 {
		tx.report(s, nil) // as Redis does for a trim of nothing
	}
	tx.deleteIfEmpty(s)
	return nil
}

// DeleteElements removes those at some indexes, which must differ and be within the list.
func (tx *Tx) DeleteElements(key Key, indexes []int) error {
	s, err := tx.openList(key)
	if err == nil && len(indexes) > 0 {
		slices.Sort(indexes)
		tx.changeList(s, &listThinned{s, indexes})
		tx.deleteIfEmpty(s)
	}
	return err
}

func (tx *Tx) splice(s *stream, index, count int, with []string) {
	if count > 0 || len(with) > 0 {
		e := &tx.scratch.spliced
		*e = listSpliced{s, index, count, with}
		tx.changeList(s, e)
		*e = listSpliced{}
	}
}

func (tx *Tx) changeList(s *stream, e effect) {
	if r := tx.rehearsedRoom(s); r != nil {
		r.stirred = true
	}
	tx.emit(s, e)
	tx.report(s, nil)
}

// deleteIfEmpty keeps a list that has options, or it would lose them whenever it drained.
func (tx *Tx) deleteIfEmpty(s *stream) {
	if s.list.Len() == 0 && s.options == defaultOptions(TypeList) && tx.mode != rehearsing {
		tx.deleteStream(s, RemovedDeleted)
	}
}
