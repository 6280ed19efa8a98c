package engine

import "github.com/sluice/sluice/internal/codec"

// listCost allows for the ring's spare slots and a checkpoint's copy of it.
func listCost(a amount) int64 { return a.Messages*64 + a.Bytes }

func (c *coder) list(s **stream) (length int) {
	if c.stream(s); c.Err() != nil || !c.require((*s).list != nil) {
		return 0
	}
	return (*s).list.Len()
}

func (c *coder) strings(all *[]string) {
	for i := range codec.Slice(&c.Codec, all) {
		c.String(&(*all)[i])
	}
}

// wholeList encodes the elements of s, or decodes them into it.
func (c *coder) wholeList(s *stream) {
	next := listSpliced{stream: s, with: make([]string, 1)}
	for next.index = range c.Count(s.list.Len()) {
		if !c.Decoding() {
			next.with[0] = s.list.At(next.index)
		}
		if c.String(&next.with[0]); c.Decoding() {
			next.apply(c.state)
		}
		c.breathe()
	}
}

// listSpliced replaces count elements, from index on.
type listSpliced struct {
	stream       *stream
	index, count int
	with         []string
}

func (*listSpliced) kind() effectKind { return kindListSpliced }

func (e *listSpliced) code(c *coder) {
	length := c.list(&e.stream)
	number(c, &e.index)
	number(c, &e.count)
	c.strings(&e.with)
	c.require(e.index >= 0 && e.index <= length && e.count >= 0 && e.count <= length-e.index)
}

func (e *listSpliced) apply(st *state) {
	l := e.stream.list
	before := l.amount()
	for i := range e.count {
		l.bytes -= int64(len(l.At(e.index + i)))
	}
	for _, element := range e.with {
		l.bytes += int64(len(element))
	}
	l.Splice(e.index, e.count, e.with)
	st.charge(e.stream, listCost(l.amount().Minus(before)))
}

// listCopied inserts an element that a list has already, so that moving a large one takes no disk.
type listCopied struct {
	source, target *stream
	from, to       int
}

func (*listCopied) kind() effectKind { return kindListCopied }

func (e *listCopied) code(c *coder) {
	sourceLength, targetLength := c.list(&e.source), c.list(&e.target)
	number(c, &e.from)
	number(c, &e.to)
	c.require(e.from >= 0 && e.from < sourceLength && e.to >= 0 && e.to <= targetLength)
}

func (e *listCopied) apply(st *state) {
	(&listSpliced{stream: e.target, index: e.to, with: []string{e.source.list.At(e.from)}}).apply(st)
}

// listThinned removes the elements at some rising indexes.
type listThinned struct {
	stream  *stream
	indexes []int
}

func (*listThinned) kind() effectKind { return kindListThinned }

func (e *listThinned) code(c *coder) {
	length, previous := c.list(&e.stream), -1
	for i := range codec.Slice(&c.Codec, &e.indexes) {
		codec.Delta(&c.Codec, &e.indexes[i], previous)
		c.require(e.indexes[i] > previous && e.indexes[i] < length)
		previous = e.indexes[i]
	}
}

func (e *listThinned) apply(st *state) {
	l := e.stream.list
	before := l.amount()
	for _, i := range e.indexes {
		l.bytes -= int64(len(l.At(i)))
	}
	l.Delete(e.indexes)
	st.charge(e.stream, listCost(l.amount().Minus(before)))
}
