package wire

import "strconv"

// spillSize is about as much as a Writer holds before it calls its sink.
const spillSize = 64 << 10

// Writer encodes replies. However large they are, it holds a bounded part.
type Writer struct {
	// Sink takes encoded bytes, and must not keep the slice.
	Sink func([]byte)
	// RESP3 selects the protocol version. RESP2 gets the nearest type it has.
	RESP3 bool

	buf     []byte
	flushed int64
}

// Flush hands what is encoded to the sink.
func (w *Writer) Flush() {
	if len(w.buf) > 0 {
		w.Sink(w.buf)
		w.flushed += int64(len(w.buf))
		w.buf = w.buf[:0]
	}
}

// Shrink flushes and gives the buffer back.
func (w *Writer) Shrink() {
	w.Flush()
	w.buf = nil
}

// Mark is a place in the output.
type Mark int64

// Mark returns the current place.
func (w *Writer) Mark() Mark { return Mark(w.flushed + int64(len(w.buf))) }

// Rewind takes back everything after m, unless the sink already has some of it.
func (w *Writer) Rewind(m Mark) bool {
	keep := int64(m) - w.flushed
	if keep >= 0 {
		w.buf = w.buf[:keep]
	}
	return keep >= 0
}

func (w *Writer) makeRoom() {
	if len(w.buf) >= spillSize {
		w.Flush()
	}
}

func (w *Writer) number(kind byte, n int64) {
	w.makeRoom()
	w.buf = appendNumber(w.buf, kind, n)
}

func appendNumber(buf []byte, kind byte, n int64) []byte {
	switch u := uint64(n); {
	case u < 10:
		return append(buf, kind, '0'+byte(u), '\r', '\n')
	case u < 100:
		return append(buf, kind, '0'+byte(u)/10, '0'+byte(u)%10, '\r', '\n')
	case u < 1000:
		return append(buf, kind, '0'+byte(u/100), '0'+byte(u/10%10), '0'+byte(u%10), '\r', '\n')
	}
	return append(strconv.AppendInt(append(buf, kind), n, 10), '\r', '\n')
}

// line turns line breaks into spaces, so that no text can end the reply early.
func (w *Writer) line(kind byte, text string) {
	w.makeRoom()
	w.buf = append(w.buf, kind)
	for _, c := range []byte(text) {
		if c == '\r' || c == '\n' {
			c = ' '
		}
		w.buf = append(w.buf, c)
	}
	w.buf = append(w.buf, '\r', '\n')
}

func blob[S string | []byte](w *Writer, kind byte, s S) {
	w.makeRoom()
	buf := appendNumber(w.buf, kind, int64(len(s)))
	if len(s) > spillSize {
		w.buf = buf
		s = spill(w, s)
		buf = w.buf
	}
	w.buf = append(append(buf, s...), '\r', '\n')
}

// spill passes on all but the last part of a long string, and returns that.
func spill[S string | []byte](w *Writer, s S) S {
	for ; len(s) > spillSize; s = s[spillSize:] {
		w.buf = append(w.buf, s[:spillSize]...)
		w.Flush()
	}
	return s
}

// Encode returns binary strings as Encoded takes them, for many replies to share.
func Encode(strings ...[]byte) []byte {
	size := 0
	for _, s := range strings {
		size += maxHeader + len(s)
	}
	buf := make([]byte, 0, size)
	for _, s := range strings {
		buf = append(append(appendNumber(buf, '$', int64(len(s))), s...), '\r', '\n')
	}
	return buf
}

// Encoded writes what Encode returned.
func (w *Writer) Encoded(b []byte) {
	w.makeRoom()
	b = spill(w, b)
	w.buf = append(w.buf, b...)
}

// Status writes a simple string.
func (w *Writer) Status(text string) { w.line('+', text) }

// Error writes an error, whose first word is its code.
func (w *Writer) Error(text string) { w.line('-', text) }

// Int writes an integer.
func (w *Writer) Int(n int64) { w.number(':', n) }

// Bulk writes a binary string.
func (w *Writer) Bulk(b []byte) { blob(w, '$', b) }

// String writes a binary string.
func (w *Writer) String(s string) { blob(w, '$', s) }

// Text writes a string that is meant to be shown to a person as it is.
func (w *Writer) Text(s string) {
	if w.RESP3 {
		blob(w, '=', "txt:"+s)
	} else {
		w.String(s)
	}
}

// Null writes a missing string.
func (w *Writer) Null() { w.null('$') }

// NullArray writes a missing array.
func (w *Writer) NullArray() { w.null('*') }

func (w *Writer) null(resp2Kind byte) {
	if w.RESP3 {
		w.line('_', "")
	} else {
		w.number(resp2Kind, -1)
	}
}

// Array starts an array of n elements.
func (w *Writer) Array(n int) { w.number('*', int64(n)) }

// Map starts a map of n pairs.
func (w *Writer) Map(n int) { w.aggregate('%', n, 2*n) }

// Set starts a set of n elements.
func (w *Writer) Set(n int) { w.aggregate('~', n, n) }

// Push starts a message of n elements that answers no request.
func (w *Writer) Push(n int) { w.aggregate('>', n, n) }

func (w *Writer) aggregate(kind byte, n, resp2Length int) {
	if w.RESP3 {
		w.number(kind, int64(n))
	} else {
		w.Array(resp2Length)
	}
}

// Strings writes an array of binary strings.
func (w *Writer) Strings(list []string) {
	w.Array(len(list))
	for _, s := range list {
		w.String(s)
	}
}

// Field writes the name of a map's entry, and returns w for its value.
func (w *Writer) Field(name string) *Writer {
	w.String(name)
	return w
}
