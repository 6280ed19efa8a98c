// Package engine is the broker: streams, groups and flow control. It knows no
// protocol, and imports the journal, segments and the disk seam.
//
// Every request runs inside Engine.Do, under the one lock. An operation (a
// method of Tx) first decides, changing nothing, and then emits effects. An
// effect is appended to the journal and applied to the state; recovery applies
// the same effects, so apply reads no clock and no disk and makes no choice.
// Nothing may be shown to a client until the position that Do returns is
// committed.
//
// The engine copies the names and bytes that it keeps, so callers may pass
// views of their own buffers.
//
// Lock order: the engine's lock, then the journal's or the segment store's.
package engine
