package message

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"testing"
)

func fromFields(namesAndValues ...string) Payload {
	var raw [][]byte
	for _, s := range namesAndValues {
		raw = append(raw, []byte(s))
	}
	return AppendFields(nil, raw)
}

func fieldsOf(p Payload) (namesAndValues []string) {
	for f := p.Fields(); f.Len() > 0; {
		name, value := f.Next()
		namesAndValues = append(namesAndValues, string(name), string(value))
	}
	return namesAndValues
}

func parts(key []byte, body string, headers ...string) Parts {
	p := Parts{Key: key, Body: []byte(body)}
	for pair := range slices.Chunk(headers, 2) {
		p.Headers = append(p.Headers, Header{pair[0], []byte(pair[1])})
	}
	return p
}

var views = []struct {
	name           string
	writtenAsParts bool
	fields         []string
	parts          Parts
}{
	{"fields with a body", false, []string{"z", "1", "body", "b", "key", "k", "a", "2"}, parts([]byte("k"), "b", "z", "1", "a", "2")},
	{"fields with an empty key and body", false, []string{"key", "", "body", ""}, parts([]byte{}, "")},
	{"repeats become headers", false, []string{"body", "", "key", "", "body", "b", "key", "k"}, parts([]byte{}, "", "body", "b", "key", "k")},
	{"fields without a body", false, []string{"z", "1", "key", "k", "z", "2"}, parts([]byte("k"), `{"z":"1","key":"k","z":"2"}`)},
	{"values that JSON cannot hold as they are", false, []string{`"`, "é\n", "raw", "\xff\x00"}, parts(nil, `{"\"":"é\n","raw":{"base64":"/wA="}}`)},
	{"parts with a key", true, []string{"key", "k", "body", "b", "h", "1", "h", ""}, parts([]byte("k"), "b", "h", "1", "h", "")},
	{"parts with an empty key", true, []string{"key", "", "body", ""}, parts([]byte{}, "")},
	{"parts without a key", true, []string{"body", "\xff"}, parts(nil, "\xff")},
	{"a header named key is no key", true, []string{"body", "b", "key", "h"}, parts(nil, "b", "key", "h")},
}

func requireViews(t *testing.T, p Payload, fields []string, want Parts) {
	t.Helper()
	if got := fieldsOf(p); !slices.Equal(got, fields) {
		t.Errorf("fields are %q, want %q", got, fields)
	}
	// DeepEqual tells an empty key from none.
	if got := p.Parts(); !reflect.DeepEqual(got, want) {
		t.Errorf("parts are %q, want %q", got, want)
	}
	if got := p.Key(); !reflect.DeepEqual(got, want.Key) {
		t.Errorf("key is %#v, want %#v", got, want.Key)
	}
}

func TestOneMessageThreeViews(t *testing.T) {
	for _, c := range views {
		t.Run(c.name, func(t *testing.T) {
			p := fromFields(c.fields...)
			if c.writtenAsParts {
				p = AppendParts(nil, &c.parts)
			}
			requireViews(t, p, c.fields, c.parts)
		})
	}
}

func TestSizeCountsOnlyTheUsersBytes(t *testing.T) {
	if p := parts([]byte("k"), "bb", "name", "12345678"); p.Size() != 15 {
		t.Error(p.Size())
	}
}

func FuzzPayload(f *testing.F) {
	for _, c := range views {
		f.Add([]byte(fromFields(c.fields...)))
		f.Add(AppendParts(nil, &c.parts))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		// Malformed bytes only have to be harmless, but what they show must store faithfully.
		p := Payload(bytes.Clone(data))
		fields, shown, _ := fieldsOf(p), p.Parts(), p.Key()
		if !bytes.Equal(p, data) || len(shown.Headers) > len(data) {
			t.Fatalf("reading changed the payload, or made up some of %d headers", len(shown.Headers))
		}
		stored := AppendParts(nil, &shown)
		if again := Payload(stored).Parts(); !bytes.Equal(AppendParts(nil, &again), stored) {
			t.Errorf("%q comes back as %q", shown, again)
		}

		p = fromFields(fields...)
		requireViews(t, p, fields, p.Parts())
		if !slices.Contains(fields, bodyField) && !json.Valid(p.Parts().Body) {
			t.Errorf("%q is not JSON", p.Parts().Body)
		}
	})
}

func TestRecordKeepsItsTimeAndNullsThroughAddedHeaders(t *testing.T) {
	tombstone := Record{Parts{Key: []byte("k"), Headers: []Header{{"null", nil}}}, 42}
	gained := Payload(AppendRecord(nil, &tombstone)).With(Header{"why", []byte("late")})
	if r := (&Stored{Payload: gained}).Record(); r.Time != 42 || r.Body != nil || len(r.Headers) != 2 || r.Headers[0].Value != nil {
		t.Errorf("became %+v", r)
	}
	if cut, _ := gained.CutAt("why"); string(cut) != string(AppendRecord(nil, &tombstone)) {
		t.Errorf("came back as %q", cut)
	}
}
