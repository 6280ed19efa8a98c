package resp

import (
	"log/slog"
	"slices"
	"strconv"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/resp/wire"
)

// encoder writes the replies of one connection.
type encoder struct {
	wire.Writer
	logger *slog.Logger
	// start is where the reply being written began.
	start wire.Mark
	// muted drops what is written until the end of that reply.
	muted bool
	// failure drops everything from now on.
	failure error
	// idText starts with the text of idMs and a dash, which neighbouring messages share.
	idText []byte
	idMs   uint64
}

func (w *encoder) heard() bool { return !w.muted && w.failure == nil }

// encode writes one reply, which may be an element of another.
func (w *encoder) encode(r reply, muted bool) {
	outer := w.muted
	w.mute(outer || muted)
	w.start = w.Mark()
	r(w)
	w.mute(outer)
}

func (w *encoder) mute(muted bool) {
	if muted != w.muted {
		w.Flush()
		w.muted = muted
	}
}

// abandon replaces the reply with an error. If part of it has already gone, the
// error takes the place of the next element and the connection ends.
func (w *encoder) abandon(err error) {
	w.logger.Error("cannot read a stored message", "error", err)
	replaced := w.Rewind(w.start)
	errorReply(err)(w)
	if w.mute(true); !replaced && w.failure == nil {
		w.failure = errClosing
	}
}

func (w *encoder) count(n int) { w.Int(int64(n)) }

func (w *encoder) id(id message.ID) {
	if id.Ms != w.idMs || w.idText == nil {
		const longest = 41
		w.idText = append(strconv.AppendUint(slices.Grow(w.idText[:0], longest), id.Ms, 10), '-')
		w.idMs = id.Ms
	}
	w.Bulk(strconv.AppendUint(w.idText, id.Seq, 10))
}

func array[T any](w *encoder, items []T, write func(T)) {
	w.Array(len(items))
	for _, item := range items {
		write(item)
	}
}

// entry starts an array with a message's ID and fields. The caller writes the extra elements.
func (w *encoder) entry(id message.ID, payload message.Payload, extra int) {
	w.Array(2 + extra)
	w.id(id)
	fields := payload.Fields()
	w.Array(2 * fields.Len())
	for fields.Len() > 0 {
		name, value := fields.Next()
		w.Bulk(name)
		w.Bulk(value)
	}
}

// nextEntry is entry for the next message of s, which it may have to read from disk.
func (w *encoder) nextEntry(s *engine.Selection, extra int) {
	if m, err := s.Next(); err != nil {
		w.abandon(err)
	} else {
		w.entry(m.ID, m.Payload, extra)
	}
}

// entries writes the messages of s and releases it.
func (w *encoder) entries(s *engine.Selection) {
	w.Array(s.Len())
	for s.Len() > 0 && w.heard() {
		run, err := s.NextRun(s.Len())
		for i := run.From; i < run.To && err == nil; i++ {
			var payload message.Payload
			if payload, err = s.Payload(run, i); err == nil {
				w.entry(run.ID(i), payload, 0)
			}
		}
		if err != nil {
			w.abandon(err)
		}
	}
	s.Release()
}

func noReply(*encoder)           {}
func okReply(w *encoder)         { w.Status("OK") }
func nullReply(w *encoder)       { w.Null() }
func nullArrayReply(w *encoder)  { w.NullArray() }
func emptyArrayReply(w *encoder) { w.Array(0) }

func integer[N ~int | ~int64](n N) reply { return func(w *encoder) { w.Int(int64(n)) } }

func bulk(s string) reply { return func(w *encoder) { w.String(s) } }

func boolean(yes bool) reply {
	if yes {
		return integer(1)
	}
	return integer(0)
}
