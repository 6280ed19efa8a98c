package resp

import (
	"bytes"
	"fmt"
	"strconv"
	"sync"

	"github.com/sluice/sluice/bench/internal/load"
)

type keyedID struct {
	key     int
	ms, seq uint64
}

func (a keyedID) after(b keyedID) bool { return a.ms > b.ms || a.ms == b.ms && a.seq > b.seq }

// readKeyedEntry consumes [id, ["key", key, "body", body]].
func (p *page) readKeyedEntry(c Conn) error {
	id, err := readLabel(c)
	if err != nil {
		return err
	}
	p.addID(id)
	text, err := c.bulkAfter([]byte("*4\r\n$3\r\nkey\r\n"))
	if err != nil {
		return err
	}
	key, keyErr := strconv.Atoi(string(text))
	body, err := c.bulkAfter([]byte("$4\r\nbody\r\n"))
	if err != nil {
		return err
	}
	if err := p.addBody(body); err != nil {
		return err
	}
	if keyErr != nil || key != load.KeyOf(body, p.keys) {
		return fmt.Errorf("message %s has a key that it was not sent with", p.lastID)
	}
	msText, seqText, _ := bytes.Cut(p.lastID, []byte("-"))
	ms, msErr := strconv.ParseUint(string(msText), 10, 64)
	seq, seqErr := strconv.ParseUint(string(seqText), 10, 64)
	if msErr != nil || seqErr != nil {
		return fmt.Errorf("malformed ID %q", p.lastID)
	}
	p.keyed = append(p.keyed, keyedID{key, ms, seq})
	return nil
}

// KeyOrder watches whether consumers get each key's messages one at a time and
// in order. A nil one watches nothing.
type KeyOrder struct {
	mu   sync.Mutex
	keys []keyState
	err  error
}

type keyState struct {
	last keyedID
	held bool
}

// TrackKeys makes the consumers expect messages with so many keys, as in load.Shape.
func (cs Consumers) TrackKeys(keys int) *KeyOrder {
	if keys == 0 {
		return nil
	}
	order := &KeyOrder{keys: make([]keyState, keys)}
	for _, c := range cs {
		c.held.keys, c.order = keys, order
	}
	return order
}

// Err is the first breach of the order. It is for after the run.
func (o *KeyOrder) Err() error { return o.err }

func (o *KeyOrder) take(ids []keyedID) {
	o.update(ids, func(k *keyState, id keyedID) {
		if o.err == nil && (k.held || !id.after(k.last)) {
			o.err = fmt.Errorf("key %d: %d-%d was delivered out of order, or while %d-%d was in flight", id.key, id.ms, id.seq, k.last.ms, k.last.seq)
		}
		*k = keyState{last: id, held: true}
	})
}

// release must come before the XACK is sent: another consumer may get the key
// before the reply is read.
func (o *KeyOrder) release(ids []keyedID) {
	o.update(ids, func(k *keyState, _ keyedID) { k.held = false })
}

func (o *KeyOrder) update(ids []keyedID, change func(*keyState, keyedID)) {
	if o == nil {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, id := range ids {
		change(&o.keys[id.key], id)
	}
}
