package engine

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/btree"

	"github.com/sluice/sluice/internal/message"
)

// text is a key whose value is a string. There can be millions, so it is far
// smaller than a stream, and never changes: checkpoints share it.
type text struct {
	id              streamID
	namespace, name string
	value           string
	expiresAt       message.Millis
}

func (t *text) key() Key { return Key{Namespace: t.namespace, Name: t.name} }

func (t *text) size() int64 { return int64(len(t.name) + len(t.value)) }

// chargeTexts accounts for strings that come or, in negative numbers, go.
func (st *state) chargeTexts(ns *namespace, count, size int64) {
	st.footprint += count*textCost + size
	ns.textsSize += size
}

func newTextExpiries() *btree.BTreeG[*text] {
	return btree.NewBTreeGOptions(func(a, b *text) bool {
		return cmp.Or(cmp.Compare(a.expiresAt, b.expiresAt), cmp.Compare(a.id, b.id)) < 0
	}, btree.Options{NoLocks: true})
}

func (st *state) text(key Key) *text {
	if ns := st.namespaces[key.Namespace]; ns != nil {
		return ns.texts[key.Name]
	}
	return nil
}

// findText makes the reply depend on what it finds, or on its absence.
func (tx *Tx) findText(key Key) *text {
	t := tx.engine.state.text(key)
	if t != nil && expired(t.expiresAt, tx.now) {
		direct := tx.loader.Direct
		tx.deleteText(t)
		t, tx.loader.Direct = nil, direct
	}
	tx.seeNames()
	return t
}

// Text is the value of a string, with its expiry or 0.
type Text struct {
	Value     string
	ExpiresAt message.Millis
}

// Text reads a string. A missing one is ErrNoStream.
func (tx *Tx) Text(key Key) (Text, error) {
	tx.begin()
	if t := tx.findText(key); t != nil {
		return Text{t.value, t.expiresAt}, nil
	}
	if _, err := tx.wholeStream(key); errors.Is(err, ErrNoStream) {
		return Text{}, err
	}
	return Text{}, ErrWrongType
}

// SetText makes a key a string, whatever it was. The engine keeps the value.
func (tx *Tx) SetText(key Key, value Text) error {
	s, err := tx.openStream(key)
	if errors.Is(err, ErrPartition) {
		return err
	}
	t, old := &text{name: key.Name, value: value.Value, expiresAt: value.ExpiresAt}, tx.findText(key)
	if err := cmp.Or(checkName("key", key.Name), tx.engine.CheckMessageSize(int64(len(t.value)))); err != nil {
		return err
	}
	// A counter has to go on counting in a broker that is full. A large value goes through the journal again.
	const small = 1 << 10
	switch {
	case old == nil || len(t.value) > len(old.value)+1:
		err = tx.needStored(textCost + t.size())
	case len(t.value) > small && tx.engine.storage != nil:
		err = tx.needDisk(t.size())
	default:
		err = nil
	}
	if err != nil {
		return err
	}
	if s != nil {
		tx.deleteStream(s, RemovedDeleted)
	}
	if old != nil {
		t.id, t.namespace, t.name = old.id, old.namespace, old.name
	} else {
		t.id, t.namespace, t.name = tx.engine.state.lastStream+1, strings.Clone(key.Namespace), strings.Clone(key.Name)
	}
	tx.changeText(&textSet{t}, t.expiresAt, t.key())
	return nil
}

// moveText gives a string another name, which must be free, or another expiry.
func (tx *Tx) moveText(t *text, to Key, expiresAt message.Millis) {
	id := t.id
	if to != t.key() {
		id = tx.engine.state.lastStream + 1
	}
	tx.changeText(&textMoved{t.key(), to.clone(), id, expiresAt}, expiresAt, t.key(), to)
}

func (tx *Tx) deleteText(t *text) { tx.changeText(&textDeleted{t.key()}, 0, t.key()) }

func (tx *Tx) changeText(e effect, expiresAt message.Millis, keys ...Key) {
	if !tx.apply(e) {
		return
	}
	tx.engine.namesSyncedAt = tx.Position()
	tx.seeNames()
	for _, key := range slices.Compact(keys) {
		for _, o := range tx.engine.observers {
			o.KeyChanged(tx, key)
		}
	}
	if expiresAt != 0 {
		tx.scheduleTextExpiry(expiresAt)
	}
}

func (tx *Tx) scheduleTextExpiry(at message.Millis) {
	// Reads expire a string on time, so the sweep can be late and gather many.
	const lateness = 100
	if t := &tx.engine.textTimer; at < doomedAt {
		t.fire = (*Tx).expireTexts
		tx.schedule(t, max(at, tx.now)+lateness)
	}
}

func (tx *Tx) expireTexts() error {
	const perRound = 4096
	tx.begin()
	for range perRound {
		t, ok := tx.engine.state.textExpiries.Min()
		if !ok {
			return nil
		}
		if !expired(t.expiresAt, tx.now) {
			tx.scheduleTextExpiry(t.expiresAt)
			return nil
		}
		tx.deleteText(t)
	}
	return errAgain
}
