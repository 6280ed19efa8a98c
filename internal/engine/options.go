package engine

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/units"
)

// Setting is an option's name and value, as users write them.
type Setting struct {
	Name, Value string
}

// None is how an option with no value is written.
const None = "none"

// option reads and writes one field of T as text.
type option[T any] struct {
	name string
	get  func(*T) string
	// set returns an error that says what the option takes.
	set func(*T, string) error
}

// optionTable is the one place where the options of T have names.
type optionTable[T comparable] struct {
	of       string
	defaults func() T
	options  []option[T]
}

func (t *optionTable[T]) settings(values *T) []Setting {
	settings := make([]Setting, len(t.options))
	for i, o := range t.options {
		settings[i] = Setting{o.name, o.get(values)}
	}
	return settings
}

func (t *optionTable[T]) index(name string) int {
	return slices.IndexFunc(t.options, func(o option[T]) bool { return strings.EqualFold(o.name, name) })
}

func (t *optionTable[T]) has(name string) bool { return t.index(name) >= 0 }

// with returns values with the settings applied.
func (t *optionTable[T]) with(values T, settings []Setting) (T, error) {
	for _, s := range settings {
		i := t.index(s.Name)
		if i < 0 {
			names := make([]string, len(t.options))
			for i, o := range t.options {
				names[i] = o.name
			}
			return values, fmt.Errorf("%w: %.40q is not a %s option; there are %s", ErrOption, s.Name, t.of, strings.Join(names, ", "))
		}
		if err := t.options[i].set(&values, s.Value); err != nil {
			return values, fmt.Errorf("%w: %s: %w", ErrOption, t.options[i].name, err)
		}
	}
	return values, nil
}

// code stores, as text, the options that are not at their defaults. A new option
// therefore needs no new format, and a default must never change.
func (t *optionTable[T]) code(c *coder, values *T) {
	var changed []Setting
	if !c.Decoding() && *values != t.defaults() {
		defaults := t.defaults()
		for _, o := range t.options {
			if value := o.get(values); value != o.get(&defaults) {
				changed = append(changed, Setting{o.name, value})
			}
		}
	}
	for i := range codec.Slice(&c.Codec, &changed) {
		c.String(&changed[i].Name)
		c.String(&changed[i].Value)
	}
	if c.Decoding() {
		var err error
		if *values, err = t.with(t.defaults(), changed); err != nil {
			c.Fail(err)
		}
	}
}

// worded is one of a few words, held as its index.
type worded interface {
	~uint8
	words() []string
}

func choiceOption[T any, C worded](name string, field func(*T) *C) option[T] {
	words := C(0).words()
	return option[T]{
		name: name,
		get:  func(t *T) string { return words[*field(t)] },
		set: func(t *T, text string) error {
			i := slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, text) })
			if i < 0 {
				return fmt.Errorf("%.40q is not one of %s", text, strings.Join(words, ", "))
			}
			*field(t) = C(i)
			return nil
		},
	}
}

// limitOption is positive, or "none" for zero. A written 0 is refused, since it
// could mean either no limit or no room at all.
func limitOption[T any, N ~int64 | ~float64](name string, field func(*T) *N, parse func(string) (N, error), format func(N) string) option[T] {
	return option[T]{
		name: name,
		get: func(t *T) string {
			if *field(t) == 0 {
				return None
			}
			return format(*field(t))
		},
		set: func(t *T, text string) (err error) {
			if strings.EqualFold(text, None) {
				*field(t) = 0
			} else if *field(t), err = parse(text); err != nil {
				return fmt.Errorf("%w, or none", err)
			} else if *field(t) == 0 {
				return fmt.Errorf("%.40q is too small; write none for no limit", text)
			}
			return nil
		},
	}
}

func countOption[T any](name string, field func(*T) *int64) option[T] {
	return limitOption(name, field, parseCount, func(n int64) string { return strconv.FormatInt(n, 10) })
}

func sizeOption[T any](name string, field func(*T) *units.Size) option[T] {
	return limitOption(name, field, units.ParseSize, units.Size.String)
}

func durationOption[T any](name string, field func(*T) *time.Duration) option[T] {
	return limitOption(name, field, units.ParseDuration, units.FormatDuration)
}

// periodOption is a duration that cannot be none.
func periodOption[T any](name string, field func(*T) *time.Duration, least time.Duration) option[T] {
	return option[T]{
		name: name,
		get:  func(t *T) string { return units.FormatDuration(*field(t)) },
		set: func(t *T, text string) (err error) {
			if *field(t), err = units.ParseDuration(text); err == nil && *field(t) < least {
				return fmt.Errorf("it must be at least %v", least)
			}
			return err
		},
	}
}

func parseCount(text string) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 {
		return 0, fmt.Errorf("%.40q is not a positive whole number", text)
	}
	return n, nil
}
