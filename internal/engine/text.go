package engine

import (
	"cmp"
	"errors"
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
	st.verbatim += size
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
	// A counter has to go on counting in a broker that is full.
	if old == nil || len(t.value) > len(old.value)+1 {
		err = tx.needStored(textCost + t.size())
	} else {
		err = tx.needDiskToRewrite(t)
	}
	if err != nil {
		return err
	}
	if s != nil {
		tx.deleteStream(s, RemovedDeleted)
	}
	tx.putText(key, t, old)
	return nil
}

// needDiskToRewrite is for a string that needs no more memory, but goes through the journal again.
func (tx *Tx) needDiskToRewrite(t *text) error {
	const small = 1 << 10
	if len(t.value) <= small || tx.engine.storage == nil {
		return nil
	}
	return tx.needDisk(t.size())
}

// putText stores t, which replaces old if that is not nil.
func (tx *Tx) putText(key Key, t, old *text) {
	if old != nil {
		t.id, t.namespace, t.name = old.id, old.namespace, old.name
	} else {
		t.id, t.namespace, t.name = tx.engine.state.lastStream+1, strings.Clone(key.Namespace), strings.Clone(key.Name)
	}
	tx.changeText(t, &textSet{t})
	if t.expiresAt != 0 {
		tx.scheduleTextExpiry(t.expiresAt)
	}
}

func (tx *Tx) deleteText(t *text) { tx.changeText(t, &textDeleted{t.key()}) }

func (tx *Tx) changeText(t *text, e effect) {
	if tx.apply(e) {
		tx.engine.namesSyncedAt = tx.Position()
		tx.seeNames()
		for _, o := range tx.engine.observers {
			o.KeyChanged(tx, t.key())
		}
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

type textSet struct{ text *text }

func (*textSet) kind() effectKind { return kindTextSet }

func (e *textSet) code(c *coder) {
	if c.Decoding() {
		e.text = new(text)
	}
	t := e.text
	number(c, &t.id)
	c.String(&t.namespace)
	c.String(&t.name)
	c.String(&t.value)
	if number(c, &t.expiresAt); c.Decoding() {
		c.require(c.state.named(t.namespace, t.name) == nil)
	}
}

func (e *textSet) apply(st *state) {
	t := e.text
	ns := st.namespace(t.namespace)
	if old := ns.texts[t.name]; old != nil {
		st.unlistText(ns, old)
	}
	ns.texts[t.name] = t
	ns.textsByID.Set(t.id, t)
	if t.expiresAt != 0 {
		st.textExpiries.Load(t)
		ns.expiring++
	}
	st.lastStream = max(st.lastStream, t.id)
	st.chargeTexts(ns, 1, t.size())
}

func (st *state) unlistText(ns *namespace, t *text) {
	if t.expiresAt != 0 {
		st.textExpiries.Delete(t)
		ns.expiring--
	}
	st.chargeTexts(ns, -1, -t.size())
}

type textDeleted struct{ key Key }

func (*textDeleted) kind() effectKind { return kindTextDeleted }

func (e *textDeleted) code(c *coder) {
	c.key(&e.key)
	c.require(c.state.text(e.key) != nil)
}

func (e *textDeleted) apply(st *state) {
	t, ns := st.text(e.key), st.namespaces[e.key.Namespace]
	st.unlistText(ns, t)
	delete(ns.texts, t.name)
	ns.textsByID.Delete(t.id)
	st.dropIfEmpty(t.namespace)
}

// textsFlushed deletes all the strings of a namespace.
type textsFlushed struct{ namespace string }

func (*textsFlushed) kind() effectKind { return kindTextsFlushed }

func (e *textsFlushed) code(c *coder) {
	c.String(&e.namespace)
	c.require(c.state.namespaces[e.namespace] != nil)
}

func (e *textsFlushed) apply(st *state) {
	ns, others := st.namespaces[e.namespace], newTextExpiries()
	if ns.expiring > 0 {
		st.textExpiries.Scan(func(t *text) bool {
			if t.namespace == e.namespace {
				ns.expiring--
			} else {
				others.Load(t)
			}
			return true
		})
		st.textExpiries = others
	}
	st.chargeTexts(ns, -int64(len(ns.texts)), -ns.textsSize)
	ns.texts, ns.textsByID = make(map[string]*text), btree.Map[streamID, *text]{}
	st.dropIfEmpty(e.namespace)
}
