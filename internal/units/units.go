// Package units reads and writes durations and sizes as users spell them
// everywhere: 250ms, 30s, 7d; 64KiB, 1GB. It imports nothing from this module.
package units

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
)

type unit struct {
	name  string
	scale int64
}

// Each table falls in scale, so the first unit that fits is the shortest.
var (
	durationUnits = []unit{
		{"d", int64(24 * time.Hour)}, {"h", int64(time.Hour)}, {"m", int64(time.Minute)},
		{"s", int64(time.Second)}, {"ms", int64(time.Millisecond)},
	}
	sizeUnits = []unit{
		{"TiB", 1 << 40}, {"TB", 1e12}, {"GiB", 1 << 30}, {"GB", 1e9},
		{"MiB", 1 << 20}, {"MB", 1e6}, {"KiB", 1 << 10}, {"KB", 1e3}, {"B", 1}, {"", 1},
	}
)

// ParseDuration reads "0", a number of days such as "7d", or what
// time.ParseDuration takes. The result is a whole number of milliseconds.
func ParseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if days, ok := parse(text, durationUnits[:1]); ok {
		d, err = time.Duration(days), nil
	}
	if err != nil || d < 0 || d%time.Millisecond != 0 {
		return 0, fmt.Errorf("%.40q is not a duration in whole milliseconds, such as 250ms, 30s or 7d", text)
	}
	return d, nil
}

// FormatDuration is the reverse of ParseDuration.
func FormatDuration(d time.Duration) string {
	if d%time.Millisecond != 0 {
		return d.String()
	}
	return format(int64(d), durationUnits)
}

// Size is a number of bytes.
type Size int64

// ParseSize reads a number with an optional unit.
func ParseSize(text string) (Size, error) {
	n, ok := parse(text, sizeUnits)
	if !ok {
		return 0, fmt.Errorf("%.40q is not a size such as 512, 64KiB or 1GB", text)
	}
	return Size(n), nil
}

func (s Size) String() string { return format(int64(s), sizeUnits) }

// UnmarshalText lets flags and configuration files hold a Size.
func (s *Size) UnmarshalText(text []byte) (err error) {
	*s, err = ParseSize(string(text))
	return err
}

func parse(text string, table []unit) (int64, bool) {
	suffix := strings.TrimLeft(text, "0123456789.")
	digits := text[:len(text)-len(suffix)]
	if len(digits) > len(strconv.FormatInt(math.MaxInt64, 10)) {
		return 0, false
	}
	number, ok := new(big.Rat).SetString(digits)
	for _, u := range table {
		if ok && strings.EqualFold(suffix, u.name) {
			number.Mul(number, big.NewRat(u.scale, 1))
			return number.Num().Int64(), number.IsInt() && number.Num().IsInt64()
		}
	}
	return 0, false
}

func format(n int64, table []unit) string {
	for _, u := range table {
		if n != 0 && n%u.scale == 0 {
			return strconv.FormatInt(n/u.scale, 10) + u.name
		}
	}
	return "0"
}
