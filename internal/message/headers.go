package message

import "encoding/binary"

// With is a copy that has more headers, or fields, at its end.
func (p Payload) With(headers ...Header) Payload {
	_, count, rest := p.open()
	buf := p.recounted(count+len(headers), rest)
	for _, h := range headers {
		buf = appendString(appendString(buf, h.Name), h.Value)
	}
	return buf
}

// CutAt undoes With: it splits off the last header, or field, of that name and all
// after it. If there is none, it returns p alone.
func (p Payload) CutAt(name string) (Payload, []Header) {
	_, _, rest := p.open()
	var cut []Header
	var kept, keptBytes, index int
	for f := p.storedFields(); f.Len() > 0; {
		named, before := f.unnamed == 0, len(rest)-len(f.rest)
		field, value := f.Next()
		if !named {
			continue
		}
		if string(field) == name {
			cut, kept, keptBytes = make([]Header, 0, 8), index, before
		}
		if index++; cut != nil {
			cut = append(cut, Header{string(field), value})
		}
	}
	if cut == nil {
		return p, nil
	}
	return p.recounted(kept, rest[:keptBytes]), cut
}

// recounted is a payload of the same form, with other strings. A letter or a record keeps its notes.
func (p Payload) recounted(count int, rest []byte) Payload {
	form, _, _ := p.open()
	buf := binary.AppendUvarint([]byte{form}, uint64(count))
	if p.isLetter() || p.IsRecord() {
		_, after := cutLength(p[1:])
		notes, _ := cutString(after)
		buf[0] = p[0]
		buf = appendString(buf, notes)
	}
	return append(buf, rest...)
}
