package message

import "encoding/binary"

// Record is a message as Kafka sees it. A nil Body or header value is null.
type Record struct {
	Parts
	Time Millis
}

// The notes of a record are these flags, its timestamp, and the indexes of its null headers.
const (
	noteKeyed = 1 << iota
	noteNullBody
)

// AppendRecord encodes a record.
func AppendRecord(buf []byte, r *Record) []byte {
	notes := binary.AppendVarint(make([]byte, 1, 16), int64(r.Time))
	if r.Key != nil {
		notes[0] |= noteKeyed
	}
	if r.Body == nil {
		notes[0] |= noteNullBody
	}
	for i, h := range r.Headers {
		if h.Value == nil {
			notes = binary.AppendUvarint(notes, uint64(i))
		}
	}
	buf = binary.AppendUvarint(append(buf, formRecord), uint64(len(r.Headers)))
	return appendStrings(appendString(buf, notes), &r.Parts)
}

// IsRecord reports whether the payload has a timestamp of its own.
func (p Payload) IsRecord() bool { return len(p) > 0 && p[0] == formRecord }

// Record shows a stored message as a record, which aliases it.
func (m *Stored) Record() (r Record) {
	m.Payload.Fill(&r.Parts)
	if r.Time = m.Time; !m.Payload.IsRecord() {
		return r
	}
	_, rest := cutLength(m.Payload[1:])
	notes, _ := cutString(rest)
	if len(notes) == 0 {
		return r
	}
	if notes[0]&noteNullBody != 0 {
		r.Body = nil
	}
	time, size := binary.Varint(notes[1:])
	r.Time = Millis(time)
	for notes = notes[1:]; size > 0; {
		var index uint64
		notes = notes[size:]
		if index, size = binary.Uvarint(notes); size > 0 && index < uint64(len(r.Headers)) {
			r.Headers[index].Value = nil
		}
	}
	return r
}
