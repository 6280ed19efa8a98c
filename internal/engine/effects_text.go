package engine

import (
	"github.com/tidwall/btree"

	"github.com/sluice/sluice/internal/message"
)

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

// textMoved changes all of a string but its value, which it spares the journal.
type textMoved struct {
	from, to  Key
	id        streamID
	expiresAt message.Millis
}

func (*textMoved) kind() effectKind { return kindTextMoved }

func (e *textMoved) code(c *coder) {
	c.key(&e.from)
	c.key(&e.to)
	number(c, &e.id)
	number(c, &e.expiresAt)
	c.require(c.state.text(e.from) != nil && (e.to == e.from || c.state.isFree(e.to)))
}

func (e *textMoved) apply(st *state) {
	moved := &text{e.id, e.to.Namespace, e.to.Name, st.text(e.from).value, e.expiresAt}
	if e.to != e.from {
		(&textDeleted{e.from}).apply(st)
	}
	(&textSet{moved}).apply(st)
}
