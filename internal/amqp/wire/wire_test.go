package wire

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/table"
)

const ackFrame = "\x01\x01\x02\x00\x00\x00\x0d\x00\x3c\x00\x50\x00\x00\x00\x00\x00\x00\x00\x07\x01\xce"

func TestWriterMatchesTheSpecification(t *testing.T) {
	var w Writer
	w.Heartbeat().Begin(0x102, BasicAck).LongLong(7).Bits(true).End().Content(1, nil, []byte("hi"), 0)
	want := "\x08\x00\x00\x00\x00\x00\x00\xce" + ackFrame +
		"\x02\x00\x01\x00\x00\x00\x0e\x00\x3c\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x00\xce" +
		"\x03\x00\x01\x00\x00\x00\x02hi\xce"
	if string(w.Buf) != want {
		t.Errorf("got %q", w.Buf)
	}
}

func TestNext(t *testing.T) {
	for n := range len(ackFrame) {
		if _, size, err := Next([]byte(ackFrame[:n]), 13); size != 0 || err != nil {
			t.Errorf("%d bytes: size %d, %v", n, size, err)
		}
	}
	f, size, err := Next([]byte(ackFrame+"more"), 13)
	if err != nil || size != len(ackFrame) || f.Type != FrameMethod || f.Channel != 0x102 || len(f.Payload) != 13 {
		t.Errorf("got %+v, size %d, %v", f, size, err)
	}
	if _, _, err := Next([]byte(ackFrame[:7]), 12); !errors.Is(err, ErrFrameTooLarge) {
		t.Errorf("over the limit: %v", err)
	}
	if _, _, err := Next([]byte(ackFrame[:len(ackFrame)-1]+"x"), 13); !errors.Is(err, ErrFrameEnd) {
		t.Errorf("bad end: %v", err)
	}
}

func TestArgumentsRoundTrip(t *testing.T) {
	var w Writer
	w.Begin(1, QueueBind).Bits(false, true, true).Short(2).Long(3).LongLong(4).ShortString("a").ShortBytes([]byte("b")).
		LongString("c").Table(table.Table("\x01kV")).End()
	f, _, _ := Next(w.Buf, FrameMinSize)
	read := func(payload []byte) (string, error) {
		r := NewReader(payload)
		got := fmt.Sprintf("%v %d %d %d %d %s %s %s %q %d", r.Method(), r.Octet(), r.Short(), r.Long(), r.LongLong(),
			r.ShortString(), r.ShortString(), r.LongString(), r.Table(), len(r.rest))
		return got, r.Err()
	}
	if got, err := read(f.Payload); err != nil || got != `queue.bind 6 2 3 4 a b c "\x01kV" 0` {
		t.Errorf("got %s, %v", got, err)
	}
	for n := range f.Payload {
		if _, err := read(f.Payload[:n]); !errors.Is(err, ErrShort) {
			t.Errorf("%d bytes: %v", n, err)
		}
	}
}

func TestReaderKeepsItsFirstError(t *testing.T) {
	r := NewReader([]byte("\x00\x00\x00\x03\x01k?\x07"))
	if r.Table() != nil || r.Octet() != 0 || !errors.Is(r.Err(), table.ErrUnknownType) {
		t.Errorf("got %v", r.Err())
	}
}

func TestLongShortStringIsCutBetweenCharacters(t *testing.T) {
	var w Writer
	r := NewReader(w.ShortString(strings.Repeat("é", 200)).Buf)
	if got := string(r.ShortString()); got != strings.Repeat("é", 127) || len(r.rest) != 0 {
		t.Errorf("got %q", got)
	}
}

func TestContentKeepsToFrameMax(t *testing.T) {
	const room = FrameMinSize - FrameOverhead
	for length, wantFrames := range map[int]int{0: 0, 1: 1, room: 1, room + 1: 2, 3 * room: 3} {
		body := bytes.Repeat([]byte("abcdefg"), length)[:length]
		var w Writer
		w.Content(5, []byte("\x10\x00\x02"), body, FrameMinSize)
		f, size, _ := Next(w.Buf, room)
		class, bodySize, properties, err := ParseContentHeader(f.Payload)
		if err != nil || class != ClassBasic || bodySize != uint64(length) || string(properties) != "\x10\x00\x02" {
			t.Fatalf("header: %d, %d, %q, %v", class, bodySize, properties, err)
		}
		var got []byte
		frames := 0
		for rest := w.Buf[size:]; len(rest) > 0; rest = rest[size:] {
			if f, size, err = Next(rest, room); size == 0 || f.Type != FrameBody || f.Channel != 5 {
				t.Fatalf("body: %+v, %v", f, err)
			}
			got = append(got, f.Payload...)
			frames++
		}
		if !bytes.Equal(got, body) || frames != wantFrames {
			t.Errorf("%d bytes came as %d in %d frames", length, len(got), frames)
		}
	}
}

func TestNames(t *testing.T) {
	got := fmt.Sprint(BasicPublish, Method(40<<16|51), Method(7<<16|9), PreconditionFailed, Code(1), NotFound.Hard(), NotAllowed.Hard())
	if got != "basic.publish exchange.unbind-ok method 9 of class 7 PRECONDITION_FAILED 1 false true" {
		t.Error(got)
	}
}

func TestAMessageCostsNoAllocation(t *testing.T) {
	w, body := Writer{Buf: make([]byte, 0, 512)}, make([]byte, 100)
	allocs := testing.AllocsPerRun(10, func() {
		w.Buf = w.Buf[:0]
		w.Begin(1, BasicPublish).Short(0).ShortString("x").ShortBytes(body).Bits(true, false).End().Content(1, nil, body, FrameMinSize)
		f, size, _ := Next(w.Buf, FrameMinSize)
		r := NewReader(f.Payload)
		_, _, _, _, _ = r.Method(), r.Short(), r.ShortString(), r.ShortString(), r.Octet()
		f, _, _ = Next(w.Buf[size:], FrameMinSize)
		if _, _, _, err := ParseContentHeader(f.Payload); err != nil || r.Err() != nil {
			t.Fatal(err, r.Err())
		}
	})
	if allocs > 0 {
		t.Errorf("%v allocations", allocs)
	}
}

// FuzzFrames reads each frame as the arguments that script names, and writes them back.
func FuzzFrames(f *testing.F) {
	f.Add([]byte(ackFrame+ackFrame), []byte{2, 3, 0})
	f.Add([]byte("\x01\x00\x00\x00\x00\x00\x09\x00\x00\x00\x03\x01kV\x01a\xce"), []byte{6, 4})
	f.Fuzz(func(t *testing.T, data, script []byte) {
		for {
			frame, size, err := Next(data, FrameMinSize)
			if err != nil || size == 0 {
				return
			}
			_, _, _, _ = ParseContentHeader(frame.Payload)
			r := NewReader(frame.Payload)
			var w Writer
			w.open(frame.Type, frame.Channel)
			steps := []func(){
				func() { w.Octet(r.Octet()) },
				func() { w.Short(r.Short()) },
				func() { w.Long(r.Long()) },
				func() { w.LongLong(r.LongLong()) },
				func() { w.ShortBytes(r.ShortString()) },
				func() { w.LongString(string(r.LongString())) },
				func() { w.Table(r.Table()) },
			}
			for _, step := range script {
				steps[int(step)%len(steps)]()
			}
			if w.raw(r.rest).End(); r.Err() == nil && !bytes.Equal(w.Buf, data[:size]) {
				t.Fatalf("%q came back as %q", data[:size], w.Buf)
			}
			data = data[size:]
		}
	})
}
