// Package wire is a bare RESP2 and RESP3 client for tests. It keeps the exact
// type of every reply, which client libraries hide, and shares no code with the
// server that it checks.
package wire

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// Kind is the byte that starts a reply on the wire.
type Kind byte

// The kinds of reply.
const (
	Status   Kind = '+'
	Error    Kind = '-'
	Integer  Kind = ':'
	Bulk     Kind = '$'
	Array    Kind = '*'
	Null     Kind = '_'
	Boolean  Kind = '#'
	Double   Kind = ','
	Verbatim Kind = '='
	Map      Kind = '%'
	Set      Kind = '~'
	Push     Kind = '>'
)

// Value is one reply.
type Value struct {
	Kind Kind
	// Text is a scalar as sent. For Null it tells RESP2's two nulls apart.
	Text string
	// Items holds the elements of an aggregate; a map's keys and values alternate.
	Items []Value
}

// Int returns the value of an integer, and 0 for any other kind.
func (v Value) Int() int64 {
	if v.Kind != Integer {
		return 0
	}
	n, _ := strconv.ParseInt(v.Text, 10, 64) // checked when it was read
	return n
}

// Field returns the value after name in a map, or in RESP2's array of names and
// values. If there is none it returns a zero Value that belongs to nothing.
func (v Value) Field(name string) *Value {
	for i := 0; i+1 < len(v.Items); i += 2 {
		if v.Items[i].Text == name {
			return &v.Items[i+1]
		}
	}
	return &Value{}
}

// String shows the reply on one line, with long strings cut short.
func (v Value) String() string {
	const longest = 40
	switch v.Kind {
	case Array, Map, Set, Push:
		items := make([]string, len(v.Items))
		for i, item := range v.Items {
			items[i] = item.String()
		}
		return fmt.Sprintf("%c[%s]", v.Kind, strings.Join(items, " "))
	case Bulk:
		if len(v.Text) > longest {
			return fmt.Sprintf("%q...(%d bytes)", v.Text[:longest/4], len(v.Text))
		}
		return strconv.Quote(v.Text)
	case Null:
		return "null" + v.Text
	default:
		return string(v.Kind) + v.Text
	}
}

func read(r *bufio.Reader) (Value, error) {
	line, err := r.ReadString('\n')
	if err != nil {
		return Value{}, err
	}
	header, ok := strings.CutSuffix(line, "\r\n")
	if !ok || header == "" {
		return Value{}, fmt.Errorf("malformed reply %q", line)
	}
	v := Value{Kind: Kind(header[0]), Text: header[1:]}
	switch v.Kind {
	case Status, Error, Null, Boolean, Double:
		return v, nil
	case Integer:
		_, err := strconv.ParseInt(v.Text, 10, 64)
		return v, err
	case Bulk, Verbatim, Array, Map, Set, Push:
		if header == "$-1" || header == "*-1" {
			return Value{Kind: Null, Text: "(" + header + ")"}, nil
		}
		length, err := strconv.ParseUint(v.Text, 10, 29)
		if err != nil {
			return Value{}, fmt.Errorf("malformed length in reply %q", line)
		}
		return readBody(r, v.Kind, int(length))
	default:
		return Value{}, fmt.Errorf("unknown type of reply %q", line)
	}
}

func readBody(r *bufio.Reader, kind Kind, length int) (Value, error) {
	v := Value{Kind: kind}
	if kind == Bulk || kind == Verbatim {
		body := make([]byte, length+2)
		if _, err := io.ReadFull(r, body); err != nil {
			return Value{}, err
		}
		if string(body[length:]) != "\r\n" {
			return Value{}, fmt.Errorf("a string of %d bytes ends in %q", length, body[length:])
		}
		v.Text = string(body[:length])
		return v, nil
	}
	if kind == Map {
		length *= 2
	}
	for range length {
		item, err := read(r)
		if err != nil {
			return Value{}, err
		}
		v.Items = append(v.Items, item)
	}
	return v, nil
}
