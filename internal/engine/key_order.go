package engine

import (
	"cmp"

	"github.com/tidwall/btree"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/engine/pending"
	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/segment"
)

// keyOrder is what a lane remembers in order to have one message of each key
// pending. The lane's cursor passes over the messages of a key that has one; they
// are then deferred. However many those are, the key keeps only their count and
// where to look for the next. A nil keyOrder is empty.
type keyOrder struct {
	lines map[pending.Key]*keyLine
	// behind is the lines that have deferred messages, and ready those of them with
	// nothing pending. Both have the longest waiting first.
	behind, ready *btree.BTreeG[*keyLine]
	total         amount
	spare         []*keyLine
}

type keyLine struct {
	deferral
	pending int
	// hints are all the deferred messages before searched. They are only a cache.
	hints    []hint
	searched segment.Mark
}

// deferral says that a key's messages, from a place up to the lane's cursor, have
// not been delivered.
type deferral struct {
	key  pending.Key
	from place
	left amount
}

// place is before a message. Those from there on have that ID or a greater one.
type place struct {
	at segment.Mark
	id message.ID
}

type hint struct {
	place
	size uint32
}

const (
	maxHints = 16
	// What a key costs in the budget while it has a line, and more while it has deferred messages.
	keyLineCost, deferralCost = 192, 768
)

// hashKey is 64-bit FNV-1a. It is stored, so it must never change. Two keys with
// the same hash only wait for each other.
func hashKey(key []byte) pending.Key {
	if key == nil {
		return 0
	}
	hash := pending.Key(14695981039346656037)
	for _, c := range key {
		hash = (hash ^ pending.Key(c)) * 1099511628211
	}
	return max(hash, 1)
}

func (l *lane) keyOrder() *keyOrder {
	if l.order == nil {
		newTree := func() *btree.BTreeG[*keyLine] {
			return btree.NewBTreeGOptions(func(a, b *keyLine) bool {
				return cmp.Or(cmp.Compare(a.from.at.Offset, b.from.at.Offset), cmp.Compare(a.key, b.key)) < 0
			}, btree.Options{NoLocks: true})
		}
		l.order = &keyOrder{lines: make(map[pending.Key]*keyLine), behind: newTree(), ready: newTree()}
	}
	return l.order
}

func (o *keyOrder) deferred() amount {
	if o == nil {
		return amount{}
	}
	return o.total
}

func (o *keyOrder) hasReady() bool { return o != nil && o.ready.Len() > 0 }

func (o *keyOrder) footprint() int64 {
	if o == nil {
		return 0
	}
	return int64(len(o.lines)*keyLineCost + o.behind.Len()*deferralCost)
}

// oldest is the line that has waited longest, or nil.
func (o *keyOrder) oldest() *keyLine {
	if o == nil {
		return nil
	}
	line, _ := o.behind.Min()
	return line
}

func (o *keyOrder) line(key pending.Key) *keyLine {
	line := o.lines[key]
	if line == nil {
		if n := len(o.spare); n > 0 {
			line, o.spare = o.spare[n-1], o.spare[:n-1]
		} else {
			line = new(keyLine)
		}
		line.key, o.lines[key] = key, line
	}
	return line
}

// file puts a line where its state calls for.
func (o *keyOrder) file(line *keyLine) {
	const maxSpare = 256
	switch {
	case line.pending > 0:
	case line.left.Messages > 0:
		o.ready.Set(line)
	default:
		delete(o.lines, line.key)
		if *line = (keyLine{}); len(o.spare) < maxSpare {
			o.spare = append(o.spare, line)
		}
	}
}

func (o *keyOrder) hold(key pending.Key) {
	line := o.line(key)
	if line.pending++; line.pending == 1 && line.left.Messages > 0 {
		o.ready.Delete(line)
	}
}

func (o *keyOrder) letGo(key pending.Key) {
	line := o.lines[key]
	line.pending--
	o.file(line)
}

func (o *keyOrder) set(d *deferral) {
	line := o.line(d.key)
	was, is := line.left.Messages > 0, d.left.Messages > 0
	o.total = o.total.Plus(d.left).Minus(line.left)
	if was && is && line.from == d.from {
		line.left = d.left
		return
	}
	if was {
		if o.behind.Delete(line); line.pending == 0 {
			o.ready.Delete(line)
		}
	}
	if line.deferral = *d; is {
		o.behind.Set(line)
	}
	line.dropHints(func(h hint) bool { return !is || h.at.Offset < d.from.at.Offset })
	if len(line.hints) == 0 && (!was || line.searched.Offset < d.from.at.Offset) {
		line.searched = d.from.at
	}
	o.file(line)
}

// dropHints drops them from the front, while stale holds.
func (line *keyLine) dropHints(stale func(hint) bool) {
	for len(line.hints) > 0 && stale(line.hints[0]) {
		line.hints = line.hints[1:]
	}
}

// deferrals lists them, longest waiting first.
func (o *keyOrder) deferrals() (all []deferral) {
	if o != nil {
		for _, line := range o.behind.Items() {
			all = append(all, line.deferral)
		}
	}
	return all
}

// without is what is left once some of the messages have gone.
func (d deferral) without(gone amount) deferral {
	if d.left = d.left.Minus(gone); d.left.Messages <= 0 {
		d.left = amount{}
	}
	return d
}

// after is what is left once the first message has been delivered.
func (d deferral) after(h hint) deferral {
	d.from.at = segment.SpanOf(h.at, int(h.size)).End
	d.from.id, _ = h.id.Next()
	return d.without(sized(int(h.size)))
}

// keysDeferred replaces what some keys have deferred.
type keysDeferred struct {
	lane      *lane
	deferrals []deferral
}

func (*keysDeferred) kind() effectKind { return kindKeysDeferred }

func (e *keysDeferred) code(c *coder) {
	c.lane(&e.lane)
	c.deferrals(&e.deferrals)
}

func (c *coder) deferrals(all *[]deferral) {
	for i := range codec.Slice(&c.Codec, all) {
		d := &(*all)[i]
		d.key.Code(&c.Codec)
		d.from.at.Code(&c.Codec, segment.Mark{})
		d.from.id.Code(&c.Codec, message.ID{})
		number(c, &d.left.Messages)
		number(c, &d.left.Bytes)
	}
}

func (e *keysDeferred) apply(st *state) {
	defer st.chargePending(e.lane)
	for i := range e.deferrals {
		e.lane.keyOrder().set(&e.deferrals[i])
	}
}

func (tx *Tx) setDeferrals(l *lane, deferrals []deferral) {
	if len(deferrals) > 0 {
		tx.emit(l.partition.stream, &keysDeferred{l, deferrals})
	}
}
