package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/message"
)

// Observer hears when a key gains or loses messages, or is created, deleted,
// renamed or given an expiry. It is called under the engine's lock.
type Observer interface {
	KeyChanged(tx *Tx, key Key)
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

func (tx *Tx) createStream(key Key) (*stream, error) {
	if err := checkName("stream", key.Name); err != nil {
		return nil, err
	}
	if key.partition > 1 {
		return nil, fmt.Errorf("%w: stream %.128q has no partition of that number", ErrPartition, key.Name)
	}
	if err := tx.needMemory(shareGrowth, streamCost+partitionCost+int64(len(key.Name))); err != nil {
		return nil, err
	}
	st := &tx.engine.state
	if !tx.apply(&streamCreated{st.lastStream + 1, key.clone()}) {
		return nil, errRehearsed
	}
	s := st.streams[st.lastStream]
	tx.awaitSync(s)
	tx.namesChanged(s)
	return s, nil
}

func (tx *Tx) deleteStream(s *stream, reason Removal) {
	if tx.mode != rehearsing {
		tx.emitSynced(s, &streamDeleted{s, reason})
		tx.engine.timers.cancel(&s.upkeep)
		tx.namesChanged(s)
	}
}

// Exists reports whether a key names a stream or a partition.
func (tx *Tx) Exists(key Key) bool {
	_, err := tx.openPartitions(key)
	return err == nil
}

// CheckWhole fails unless a key names a whole stream.
func (tx *Tx) CheckWhole(key Key) error {
	_, err := tx.openStream(key)
	return err
}

// Delete removes a stream with its messages and groups.
func (tx *Tx) Delete(key Key) error {
	s, err := tx.openStream(key)
	if err == nil {
		tx.deleteStream(s, RemovedDeleted)
	}
	return err
}

// Rename moves a stream to another key, deleting any stream that is there.
func (tx *Tx) Rename(from, to Key) error {
	s, err := tx.openStream(from)
	if err != nil {
		return err
	}
	replaced, err := tx.wholeStream(to)
	if errors.Is(err, ErrNoStream) {
		err = checkName("stream", to.Name)
	}
	if err != nil || replaced == s {
		return err
	}
	if err := tx.checkPartitionNames(to, len(s.partitions)); err != nil {
		return err
	}
	if replaced != nil {
		tx.deleteStream(replaced, RemovedDeleted)
	}
	old := *s
	old.partitions = make([]*partition, len(s.partitions))
	for i, p := range s.partitions {
		old.partitions[i] = &partition{name: p.name}
	}
	tx.emitSynced(s, &streamRenamed{s, to.clone()})
	tx.namesChanged(&old)
	tx.namesChanged(s)
	return nil
}

func (tx *Tx) checkPartitionNames(key Key, partitions int) error {
	for i := 0; partitions > 1 && i < partitions; i++ {
		if name := partitionName(key.Name, i); tx.findStream(key.Namespace, name) != nil {
			return fmt.Errorf("%w: partition %d would have the name of stream %.128q", ErrPartition, i, name)
		}
	}
	return nil
}

// Expiry is when a stream will be deleted, or 0 for never.
func (tx *Tx) Expiry(key Key) (message.Millis, error) {
	partitions, err := tx.openPartitions(key)
	if err != nil {
		return 0, err
	}
	return partitions[0].stream.expiresAt, nil
}

// Expire has a stream deleted at a time, or at once if that is not in the future.
func (tx *Tx) Expire(key Key, at message.Millis) error {
	s, err := tx.openStream(key)
	switch {
	case err != nil:
		return err
	case at <= tx.now:
		tx.deleteStream(s, RemovedExpired)
	default:
		tx.setExpiry(s, at)
		tx.scheduleUpkeep(s, at)
	}
	return nil
}

// Persist cancels a stream's expiry, and reports whether it had one.
func (tx *Tx) Persist(key Key) (bool, error) {
	s, err := tx.openStream(key)
	if err != nil || s.expiresAt == 0 {
		return false, err
	}
	tx.setExpiry(s, 0)
	return true, nil
}

func (tx *Tx) setExpiry(s *stream, at message.Millis) {
	tx.emitSynced(s, &expirySet{s, at})
	tx.namesChanged(s)
}

// Scan lists the key names of up to limit streams, from a cursor on. It starts
// at 0 and is over when it returns 0. A stream that exists throughout is listed once.
func (tx *Tx) Scan(namespace string, cursor uint64, limit int) (names []string, next uint64) {
	tx.begin()
	tx.seeNames()
	if ns := tx.engine.state.namespaces[namespace]; ns != nil {
		ns.byID.Ascend(streamID(cursor), func(id streamID, s *stream) bool {
			if limit--; limit < 0 {
				next = uint64(id)
				return false
			}
			if !s.expired(tx.now) {
				s.keys(s.partitions, func(key Key) { names = append(names, key.Name) })
			}
			return true
		})
	}
	return names, next
}

// Streams lists the names of a namespace's streams, oldest first.
func (tx *Tx) Streams(namespace string) (names []string) {
	tx.seeNames()
	if ns := tx.engine.state.namespaces[namespace]; ns != nil {
		for _, s := range ns.byID.Values() {
			if !s.expired(tx.now) {
				names = append(names, s.key.Name)
			}
		}
	}
	return names
}

func (s *stream) expired(now message.Millis) bool { return s.expiresAt != 0 && s.expiresAt < now }

// NamespaceInfo counts a namespace's streams.
type NamespaceInfo struct {
	Streams, Expiring int
}

// Namespace describes a namespace. One that has never been used is empty.
func (tx *Tx) Namespace(name string) NamespaceInfo {
	tx.seeNames()
	if ns := tx.engine.state.namespaces[name]; ns != nil {
		return NamespaceInfo{len(ns.byName), ns.expiring}
	}
	return NamespaceInfo{}
}

// Namespaces lists those that have streams, in order.
func (tx *Tx) Namespaces() []string {
	tx.seeNames()
	return slices.Sorted(maps.Keys(tx.engine.state.namespaces))
}

// Flush deletes every stream of a namespace.
func (tx *Tx) Flush(namespace string) {
	tx.begin()
	tx.seeNames()
	if ns := tx.engine.state.namespaces[namespace]; ns != nil {
		for _, s := range ns.byID.Values() {
			tx.deleteStream(s, RemovedDeleted)
		}
	}
}
