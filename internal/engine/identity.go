package engine

import (
	"crypto/rand"
	"encoding/binary"
)

// Identity tells a broker's data from that of any other. It is made when first asked for.
func (tx *Tx) Identity() uint64 {
	st := &tx.engine.state
	for st.identity == 0 {
		var random [8]byte
		_, _ = rand.Read(random[:]) // documented never to fail
		tx.emitShared(&identitySet{binary.LittleEndian.Uint64(random[:])})
		tx.engine.namesSyncedAt = tx.Position()
	}
	tx.seeNames()
	return st.identity
}

// Identified finds the stream with a Layout's Identity.
func (tx *Tx) Identified(identity uint64) (Key, bool) {
	tx.seeNames()
	if s := tx.engine.state.streams[streamID(identity)]; s != nil {
		return s.key, true
	}
	return Key{}, false
}

type identitySet struct{ identity uint64 }

func (*identitySet) kind() effectKind  { return kindIdentitySet }
func (e *identitySet) code(c *coder)   { number(c, &e.identity) }
func (e *identitySet) apply(st *state) { st.identity = e.identity }
