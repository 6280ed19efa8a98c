package engine

import (
	"errors"
	"fmt"
	"slices"
)

// Observer hears when a key gains or loses messages, or is created, deleted,
// renamed or given an expiry. It is called under the engine's lock.
type Observer interface {
	KeyChanged(tx *Tx, key Key)
	// Flushing comes before all the keys of a namespace go. Its strings are not reported one by one.
	Flushing(tx *Tx, namespace string)
}

// Observe adds an observer, until the returned function is called.
func (e *Engine) Observe(o Observer) (stop func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.observers = append(e.observers, o)
	return func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.observers = slices.DeleteFunc(e.observers, func(other Observer) bool { return other == o })
	}
}

// keys yields the stream's own key, then those of the given partitions, if they have any.
func (s *stream) keys(partitions []*partition, yield func(Key)) {
	yield(s.key)
	if len(s.partitions) > 1 {
		for _, p := range partitions {
			yield(Key{Namespace: s.key.Namespace, Name: p.name})
		}
	}
}

// report tells the observers of a change to one partition, or to all if p is nil.
func (tx *Tx) report(s *stream, p *partition) {
	if tx.mode != rehearsing {
		for _, o := range tx.engine.observers {
			s.keys(s.only(p), func(key Key) { o.KeyChanged(tx, key) })
		}
	}
}

// namesChanged follows an effect that adds, changes or takes away a stream's keys.
func (tx *Tx) namesChanged(s *stream) {
	if tx.mode != rehearsing {
		tx.engine.namesSyncedAt = tx.Position()
		tx.report(s, nil)
		s.keys(s.partitions, tx.signalKey)
	}
}

func (tx *Tx) create(key Key, kind Type, from share) (*stream, error) {
	if err := checkName("stream", key.Name); err != nil {
		return nil, err
	}
	if key.partition > 1 {
		return nil, errNoPartition(key)
	}
	if tx.mode == rehearsing && !tx.planned.create(key) {
		return nil, errRehearsed
	}
	if err := tx.needMemory(from, streamCost+partitionCost+int64(len(key.Name))); err != nil {
		return nil, err
	}
	st := &tx.engine.state
	if !tx.apply(&streamCreated{st.lastStream + 1, key.clone(), kind}) {
		return nil, errRehearsed
	}
	s := st.streams[st.lastStream]
	tx.awaitSync(s)
	tx.namesChanged(s)
	return s, nil
}

func (tx *Tx) deleteStream(s *stream, reason Removal) {
	if r := tx.rehearsedRoom(s); r != nil {
		r.void = true
	}
	if tx.mode == rehearsing {
		return
	}
	tx.dropQueue(s)
	tx.emitSynced(s, &streamDeleted{s, reason})
	timers := &tx.engine.timers
	timers.cancel(&s.upkeep)
	timers.cancel(&s.delayTimer)
	for _, p := range s.partitions {
		for l := range p.lanes {
			timers.cancel(&l.timer)
		}
	}
	tx.namesChanged(s)
}

// openKey begins an operation on a whole stream, a list or a string.
func (tx *Tx) openKey(key Key) (*stream, *text, error) {
	s, err := tx.openStream(key)
	if errors.Is(err, ErrWrongType) {
		return nil, tx.findText(key), nil
	}
	return s, nil, err
}

// Type says what a key holds, and whether it exists. A partition is a stream.
func (tx *Tx) Type(key Key) (Type, bool) {
	switch s, t, err := tx.openKey(key); {
	case s != nil:
		return s.options.Type, true
	case t != nil:
		return TypeString, true
	default:
		return TypeStream, errors.Is(err, ErrPartition)
	}
}

// Exists reports whether a key names anything.
func (tx *Tx) Exists(key Key) bool {
	_, exists := tx.Type(key)
	return exists
}

// CheckWhole fails if a key names a partition, or nothing.
func (tx *Tx) CheckWhole(key Key) error {
	_, _, err := tx.openKey(key)
	return err
}

// Delete removes a key with all that it holds.
func (tx *Tx) Delete(key Key) error {
	s, t, err := tx.openKey(key)
	tx.deleteKey(s, t, RemovedDeleted)
	return err
}

func (tx *Tx) deleteKey(s *stream, t *text, reason Removal) {
	if s != nil {
		tx.deleteStream(s, reason)
	} else if t != nil {
		tx.deleteText(t)
	}
}

// Rename moves what a key holds to another, deleting whatever is there.
func (tx *Tx) Rename(from, to Key) error {
	s, t, err := tx.openKey(from)
	if err != nil {
		return err
	}
	replacedStream, replacedText, err := tx.openKey(to)
	if errors.Is(err, ErrNoStream) {
		err = checkName("stream", to.Name)
	}
	if err != nil || from == to {
		return err
	}
	if s != nil {
		if err := tx.checkPartitionNames(to, len(s.partitions)); err != nil {
			return err
		}
	}
	if growth := int64(len(to.Name) - len(from.Name)); growth > 0 {
		if err := tx.needMemory(shareConsumers, growth); err != nil {
			return err
		}
	}
	if tx.deleteKey(replacedStream, replacedText, RemovedDeleted); t != nil {
		tx.moveText(t, to, t.expiresAt)
		return nil
	}
	old := stream{key: s.key, partitions: make([]*partition, len(s.partitions))}
	for i, p := range s.partitions {
		old.partitions[i] = &partition{name: p.name}
	}
	tx.emitSynced(s, &streamRenamed{s, to.clone()})
	tx.namesChanged(&old)
	tx.namesChanged(s)
	return nil
}

func (tx *Tx) checkPartitionNames(key Key, partitions int) error {
	// Each partition has a copy of the name.
	const maxName = 255
	if partitions > 1 && len(key.Name) > maxName {
		return fmt.Errorf("%w: the name of a stream with several partitions has %d bytes, over the limit of %d", ErrTooLarge, len(key.Name), maxName)
	}
	for i := 0; partitions > 1 && i < partitions; i++ {
		if taken := (Key{Namespace: key.Namespace, Name: partitionName(key.Name, i)}); tx.findStream(taken.Namespace, taken.Name) != nil || tx.findText(taken) != nil {
			return fmt.Errorf("%w: partition %d would have the name of key %.128q", ErrPartition, i, taken.Name)
		}
	}
	return nil
}

// Scan lists up to limit keys, and their partitions, from a cursor on. It starts at
// 0 and is over when it returns 0. A key that exists throughout is listed once.
// Only keys of the types that wanted accepts are listed.
func (tx *Tx) Scan(namespace string, cursor uint64, limit int, wanted func(Type) bool) (names []string, next uint64) {
	tx.begin()
	tx.seeNames()
	ns := tx.engine.state.namespaces[namespace]
	if ns == nil {
		return nil, 0
	}
	names = make([]string, 0, min(limit, len(ns.byName)+len(ns.texts)))
	streams, texts := ns.byID.Iter(), ns.textsByID.Iter()
	moreStreams, moreTexts := streams.Seek(streamID(cursor)), texts.Seek(streamID(cursor))
	for ; moreStreams || moreTexts; limit-- {
		if moreStreams && (!moreTexts || streams.Key() < texts.Key()) {
			if limit <= 0 {
				return names, uint64(streams.Key())
			}
			if s := streams.Value(); !expired(s.expiresAt, tx.now) && wanted(s.options.Type) {
				s.keys(s.partitions, func(key Key) { names = append(names, key.Name) })
			}
			moreStreams = streams.Next()
			continue
		}
		if limit <= 0 {
			return names, uint64(texts.Key())
		}
		if t := texts.Value(); !expired(t.expiresAt, tx.now) && wanted(TypeString) {
			names = append(names, t.name)
		}
		moreTexts = texts.Next()
	}
	return names, 0
}

// Streams lists the names of a namespace's streams, oldest first, without its lists.
func (tx *Tx) Streams(namespace string) (names []string) {
	tx.seeNames()
	if ns := tx.engine.state.namespaces[namespace]; ns != nil {
		for _, s := range ns.byID.Values() {
			if !expired(s.expiresAt, tx.now) && s.list == nil {
				names = append(names, s.key.Name)
			}
		}
	}
	return names
}

// NamespaceInfo counts a namespace's keys.
type NamespaceInfo struct {
	Keys, Expiring int
}

// Namespace describes a namespace. One that has never been used is empty.
func (tx *Tx) Namespace(name string) NamespaceInfo {
	tx.seeNames()
	if ns := tx.engine.state.namespaces[name]; ns != nil {
		return NamespaceInfo{len(ns.byName) + len(ns.texts), ns.expiring}
	}
	return NamespaceInfo{}
}

// Flush deletes every key of a namespace.
func (tx *Tx) Flush(namespace string) {
	tx.begin()
	tx.seeNames()
	if ns := tx.engine.state.namespaces[namespace]; ns != nil {
		for i := 0; i < len(tx.engine.observers) && tx.mode != rehearsing; i++ {
			tx.engine.observers[i].Flushing(tx, namespace)
		}
		for _, s := range ns.byID.Values() {
			tx.deleteStream(s, RemovedDeleted)
		}
		if len(ns.texts) > 0 && tx.apply(&textsFlushed{namespace}) {
			tx.engine.namesSyncedAt = tx.Position()
			tx.seeNames()
		}
	}
}
