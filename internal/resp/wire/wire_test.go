package wire

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// parseAll feeds input in pieces of the given size and describes what it finds.
func parseAll(input string, piece int) string {
	p := Parser{Limits: Limits{Bulk: 20, Args: 5, Request: 60, Inline: 40}}
	var found []string
	var buf []byte
	for chunk := range slices.Chunk([]byte(input), piece) {
		for buf = append(buf, chunk...); ; {
			args, size, err := p.Parse(buf, nil)
			if err != nil {
				return strings.Join(append(found, err.Error()), " ")
			}
			if size == 0 {
				break
			}
			found, buf = append(found, fmt.Sprintf("%q", args)), buf[size:]
		}
	}
	return strings.Join(found, " ")
}

func parseCases() map[string]string {
	const failed = "Protocol error: "
	twenty := "$20\r\n" + strings.Repeat("x", 20) + "\r\n"
	return map[string]string{
		"*2\r\n$1\r\na\r\n$0\r\n\r\n*1\r\n$2\r\n\r\n\r\n": `["a" ""] ["\r\n"]`,
		"*0\r\n*-1\r\n\r\nPING\n":                         `[] [] [] ["PING"]`,
		"*2\r\n$1\r\na\r\n$3\r\nab":                       ``,
		` a  "b c" 'd\'\n' x"\x41\n\q" ""` + "\r\n":       `["a" "b c" "d'\\n" "xA\nq" ""]`,
		"\"a\n":                               failed + "unbalanced quotes in request",
		"'a'b\n":                              failed + "unbalanced quotes in request",
		strings.Repeat("a", 40) + "\n":        failed + "too big inline request",
		"*x\r\n":                              failed + "invalid multibulk length",
		"*01\r\n":                             failed + "invalid multibulk length",
		"*" + strings.Repeat("1", 30):         failed + "invalid multibulk length",
		"*6\r\n":                              failed + "invalid multibulk length: 6 is over the limit of 5 arguments",
		"*1\r\n:1\r\n":                        failed + "expected '$', got ':'",
		"*1\r\n$-1\r\n":                       failed + "invalid bulk length",
		"*1\r\n$21\r\n":                       failed + "invalid bulk length: 21 is over the limit of 20 bytes (see --max-message-size)",
		"*1\r\n$1\r\nabc":                     failed + "bulk string is not followed by CRLF",
		"*3\r\n" + twenty + twenty + "$1\r\n": failed + "too big request: 65 is over the limit of 60 bytes",
	}
}

func TestParse(t *testing.T) {
	for input, want := range parseCases() {
		for piece := 1; piece <= len(input); piece++ {
			if got := parseAll(input, piece); got != want {
				t.Fatalf("%q in pieces of %d:\n got %s\nwant %s", input, piece, got, want)
			}
		}
	}
}

func TestParseResumesWhereItStopped(t *testing.T) {
	p := Parser{Limits: Limits{Bulk: 9, Args: 9, Request: 99, Inline: 9}}
	buf := []byte("*3\r\n$1\r\na\r\n$1\r\nb\r\n")
	if _, size, err := p.Parse(buf[:11], nil); size != 0 || err != nil {
		t.Fatal(size, err)
	}
	buf[4] = '!' // only a parser that starts again can see this
	if _, size, err := p.Parse(buf, nil); size != 0 || err != nil {
		t.Fatal(size, err)
	}
}

func FuzzParse(f *testing.F) {
	for input := range parseCases() {
		f.Add(input, uint8(0))
	}
	f.Fuzz(func(t *testing.T, input string, piece uint8) {
		if whole, split := parseAll(input, len(input)+1), parseAll(input, int(piece)+1); whole != split {
			t.Fatalf("whole: %s\nsplit: %s", whole, split)
		}
	})
}

func FuzzParseInt(f *testing.F) {
	for _, seed := range []string{"", "0", "-0", "+1", "07", "-", "9223372036854775807", "9223372036854775808", "-9223372036854775808", "-9223372036854775809"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, err := strconv.ParseInt(text, 10, 64)
		canonical := err == nil && strconv.FormatInt(want, 10) == text
		if got, ok := ParseInt([]byte(text)); ok != canonical || ok && got != want {
			t.Fatalf("ParseInt(%q) = %d, %v", text, got, ok)
		}
	})
}

func TestWriter(t *testing.T) {
	for resp3, want := range map[bool]string{
		false: "*2|$1|k|:-5|*1|:42|*0|$-1|*-1|$2|hi|-ERR a  +OK|",
		true:  "%1|$1|k|:-5|~1|:42|>0|_|_|=6|txt:hi|-ERR a  +OK|",
	} {
		var out []byte
		w := Writer{RESP3: resp3, Sink: func(b []byte) { out = append(out, b...) }}
		w.Map(1)
		w.Field("k").Int(-5)
		w.Set(1)
		w.Int(42)
		w.Push(0)
		w.Null()
		w.NullArray()
		w.Text("hi")
		w.Error("ERR a\r\n+OK")
		mark := w.Mark()
		w.Status("taken back")
		w.Rewind(mark)
		w.Flush()
		if got := strings.ReplaceAll(string(out), "\r\n", "|"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestWriterSpillsLargeValues(t *testing.T) {
	var out []byte
	w := Writer{Sink: func(b []byte) {
		if out = append(out, b...); len(b) > 3*spillSize {
			t.Errorf("held %d bytes", len(b))
		}
	}}
	value, mark := bytes.Repeat([]byte("0123456789"), 100_000), w.Mark()
	w.Bulk(value)
	if w.Rewind(mark) {
		t.Error("took back bytes that had left")
	}
	w.Flush()
	if string(out) != "$1000000\r\n"+string(value)+"\r\n" {
		t.Error("the value changed")
	}
}
