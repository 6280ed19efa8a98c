package message

import "encoding/binary"

// With is a copy that has more headers, or fields, at its end.
func (p Payload) With(headers ...Header) Payload {
	form, count, rest := p.open()
	buf := append(binary.AppendUvarint([]byte{form}, uint64(count+len(headers))), rest...)
	for _, h := range headers {
		buf = appendString(appendString(buf, h.Name), h.Value)
	}
	return buf
}

// CutAt undoes With: it splits off the last header, or field, of that name and all
// after it. If there is none, it returns p alone.
func (p Payload) CutAt(name string) (Payload, []Header) {
	form, _, rest := p.open()
	var cut []Header
	var kept, keptBytes, index int
	for f := p.Fields(); f.Len() > 0; {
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
	return append(binary.AppendUvarint([]byte{form}, uint64(kept)), rest[:keptBytes]...), cut
}
