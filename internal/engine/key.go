package engine

import (
	"fmt"
	"strconv"
	"strings"
	"unsafe"
)

// MaxNameLength bounds the names of streams, groups, consumers and producers.
const MaxNameLength = 64 << 10

// Key names a stream. If the stream has several partitions, the name
// "stream/2" means its partition 2. The default namespace is "".
type Key struct {
	Namespace, Name string
	// partition is one more than the partition that was asked for by number. The
	// producers that wait for a stream are filed under its ID, negated.
	partition int
}

// Partition names a partition of the stream k, however many it has.
func (k Key) Partition(index int) Key {
	if k.partition = index + 1; index < 0 || index > MaxPartitions {
		k.partition = MaxPartitions + 1 // which no stream has
	}
	return k
}

func (k Key) stream() Key { return Key{Namespace: k.Namespace, Name: k.Name} }

func (k Key) clone() Key {
	return Key{Namespace: strings.Clone(k.Namespace), Name: strings.Clone(k.Name)}
}

// borrowed is a name to look something up by, which is not to be kept.
func borrowed(name []byte) string { return unsafe.String(unsafe.SliceData(name), len(name)) }

func checkName(what, name string) error {
	if len(name) > MaxNameLength {
		return fmt.Errorf("%w: a %s name of %d bytes is over the limit of %d", ErrTooLarge, what, len(name), MaxNameLength)
	}
	return nil
}

// find resolves a key to a stream that is not a list, and to a partition unless
// the key names the whole of a stream with several.
func (tx *Tx) find(key Key) (*stream, *partition, error) {
	if s := tx.findStream(key.Namespace, key.Name); s != nil {
		switch {
		case s.list != nil:
			return nil, nil, errIsList
		case key.partition > len(s.partitions):
			return nil, nil, errNoPartition(key)
		case key.partition > 0:
			return s, s.partitions[key.partition-1], nil
		case len(s.partitions) > 1:
			return s, nil, nil
		}
		return s, s.partitions[0], nil
	}
	p := tx.findPartition(key)
	switch {
	case p != nil && key.partition == 0:
		return p.stream, p, nil
	case p != nil || key.partition > MaxPartitions:
		return nil, nil, errNoPartition(key)
	case tx.findText(key) != nil:
		return nil, nil, ErrWrongType
	}
	return nil, nil, ErrNoStream
}

var errIsList = fmt.Errorf("%w: it is a list, which only Redis's list commands can use", ErrWrongType)

func errNoPartition(key Key) error {
	return fmt.Errorf("%w: %.128q has no partition of that number", ErrPartition, key.Name)
}

// findPartition finds the one that has a key's name as its own.
func (tx *Tx) findPartition(key Key) *partition {
	if slash := strings.LastIndexByte(key.Name, '/'); slash >= 0 {
		index, err := strconv.Atoi(key.Name[slash+1:])
		if err != nil {
			return nil
		}
		if s := tx.findStream(key.Namespace, key.Name[:slash]); s != nil &&
			index >= 0 && index < len(s.partitions) && s.partitions[index].name == key.Name {
			return s.partitions[index]
		}
	}
	return nil
}

// findStream makes the reply depend on what it finds, or on its absence.
func (tx *Tx) findStream(namespace, name string) *stream {
	s := tx.engine.state.named(namespace, name)
	if s != nil && expired(s.expiresAt, tx.now) {
		direct := tx.loader.Direct
		tx.deleteStream(s, RemovedExpired)
		s, tx.loader.Direct = nil, direct
	}
	if s == nil {
		tx.seeNames()
		return nil
	}
	tx.depends = max(tx.depends, s.syncedAt)
	return s
}

// seeNames makes the reply depend on which streams exist.
func (tx *Tx) seeNames() { tx.depends = max(tx.depends, tx.engine.namesSyncedAt) }

// openPartition begins an operation on one partition.
func (tx *Tx) openPartition(key Key) (*partition, error) {
	tx.begin()
	s, p, err := tx.find(key)
	if err != nil {
		return nil, err
	}
	if p == nil {
		return nil, errSeveralPartitions(s)
	}
	return p, nil
}

func errSeveralPartitions(s *stream) error {
	last := len(s.partitions) - 1
	return fmt.Errorf("%w: stream %.128q has %d partitions, so name one of %.128q to %.128q",
		ErrPartition, s.key.Name, last+1, s.partitions[0].name, s.partitions[last].name)
}

// openPartitions begins an operation on one partition, or on all of a stream's.
func (tx *Tx) openPartitions(key Key) ([]*partition, error) {
	tx.begin()
	s, p, err := tx.find(key)
	if err != nil {
		return nil, err
	}
	return s.only(p), nil
}

// only is p alone, or every partition if p is nil.
func (s *stream) only(p *partition) []*partition {
	if p == nil {
		return s.partitions
	}
	return s.partitions[p.index : p.index+1]
}

// openStream begins an operation on a whole stream, which may be a list.
func (tx *Tx) openStream(key Key) (*stream, error) {
	tx.begin()
	return tx.wholeStream(key)
}

func (tx *Tx) wholeStream(key Key) (*stream, error) {
	if key.partition != 0 {
		return nil, fmt.Errorf("%w: this takes the whole of stream %.128q, not one partition", ErrPartition, key.Name)
	}
	if s := tx.findStream(key.Namespace, key.Name); s != nil {
		return s, nil
	}
	if p := tx.findPartition(key); p != nil {
		return nil, fmt.Errorf("%w: %.128q is a partition of stream %.128q", ErrPartition, key.Name, p.stream.key.Name)
	}
	if tx.findText(key) != nil {
		return nil, ErrWrongType
	}
	return nil, ErrNoStream
}

// openLane begins an operation on a group in one partition.
func (tx *Tx) openLane(key Key, group string) (*lane, error) {
	p, err := tx.openPartition(key)
	if err != nil {
		return nil, err
	}
	if l := p.lane(group); l != nil {
		return l, nil
	}
	return nil, ErrNoGroup
}
