package units

import (
	"math"
	"testing"
	"time"
)

var sizes = []struct {
	text      string
	size      Size
	canonical string
}{
	{"0", 0, "0"}, {"0GB", 0, "0"}, {"512", 512, "512B"}, {"010", 10, "10B"},
	{"64KiB", 65536, "64KiB"}, {"64kb", 64000, "64KB"}, {"1.5KiB", 1536, "1536B"},
	{"1024KiB", 1 << 20, "1MiB"}, {".5GB", 5e8, "500MB"}, {"1GB", 1e9, "1GB"},
	{"3GiB", 3 << 30, "3GiB"}, {"2TB", 2e12, "2TB"}, {"2TiB", 2 << 40, "2TiB"},
	{"9223372036854775807", math.MaxInt64, "9223372036854775807B"},
}

var durations = []struct {
	text      string
	duration  time.Duration
	canonical string
}{
	{"0", 0, "0"}, {"250ms", 250 * time.Millisecond, "250ms"}, {"30s", 30 * time.Second, "30s"},
	{"1h30m", 90 * time.Minute, "90m"}, {"2000us", 2 * time.Millisecond, "2ms"},
	{"7d", 168 * time.Hour, "7d"}, {"1.5d", 36 * time.Hour, "36h"}, {"48h", 48 * time.Hour, "2d"},
}

func TestSizes(t *testing.T) {
	for _, c := range sizes {
		var got Size
		if err := got.UnmarshalText([]byte(c.text)); err != nil || got != c.size || got.String() != c.canonical {
			t.Errorf("%q: got %d (%v), %v; want %d (%s)", c.text, got, got, err, c.size, c.canonical)
		}
	}
	for _, text := range []string{
		"", ".", "KB", "-1", "1 KB", "1K", "0.5", "1.2.3", "1e3", "0x10", "1/2KB", "9223372036854775808", "8388608TiB",
	} {
		if got, err := ParseSize(text); err == nil {
			t.Errorf("%q was read as %d", text, got)
		}
	}
}

func TestDurations(t *testing.T) {
	for _, c := range durations {
		if got, err := ParseDuration(c.text); err != nil || got != c.duration || FormatDuration(got) != c.canonical {
			t.Errorf("%q: got %s, %v; want %s", c.text, FormatDuration(got), err, c.canonical)
		}
	}
	for _, text := range []string{"", "5", "d", "-1s", "-1d", "1us", "1.5ms", "0.000000001d", "106752d"} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

func FuzzParseSize(f *testing.F) {
	for _, c := range sizes {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		size, err := ParseSize(text)
		if err != nil {
			return
		}
		if again, err := ParseSize(size.String()); size < 0 || err != nil || again != size {
			t.Errorf("%q is %d, which comes back as %d, %v", text, size, again, err)
		}
	})
}

func FuzzParseDuration(f *testing.F) {
	for _, c := range durations {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := ParseDuration(text)
		if err != nil {
			return
		}
		if again, err := ParseDuration(FormatDuration(d)); d < 0 || d%time.Millisecond != 0 || err != nil || again != d {
			t.Errorf("%q is %v, which comes back as %v, %v", text, d, again, err)
		}
	})
}
