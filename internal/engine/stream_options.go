package engine

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/units"
)

// MaxPartitions bounds the partitions of one stream.
const MaxPartitions = 10_000

// Durability says whether replies wait for the disk.
type Durability uint8

// The values of the durability option.
const (
	DurabilitySync Durability = iota
	DurabilityAsync
)

func (Durability) words() []string  { return []string{"sync", "async"} }
func (d Durability) String() string { return d.words()[d] }

// Retain says which messages a stream keeps.
type Retain uint8

// The values of the retain option.
const (
	RetainAll Retain = iota
	RetainUnacked
	RetainLatest
)

func (Retain) words() []string  { return []string{"all", "unacked", "latest"} }
func (r Retain) String() string { return r.words()[r] }

// Type is what a key holds.
type Type uint8

// The types. The type option takes the first two.
const (
	TypeStream Type = iota
	TypeList
	TypeString
)

func (Type) words() []string  { return []string{"stream", "list"} }
func (t Type) String() string { return append(t.words(), "string")[t] }

// Overflow says what happens to a message that finds its stream at capacity.
type Overflow uint8

// The values of the overflow option.
const (
	Block Overflow = iota
	Reject
	DropNew
	DropOldest
)

func (Overflow) words() []string  { return []string{"block", "reject", "drop-new", "drop-oldest"} }
func (o Overflow) String() string { return o.words()[o] }

// StreamOptions are a stream's settings. A limit of 0 is none. The Max limits
// apply to each partition.
type StreamOptions struct {
	Type          Type
	Durability    Durability
	Retain        Retain
	MaxAge        time.Duration
	MaxBytes      units.Size
	MaxLen        int64
	Partitions    int
	Capacity      int64
	CapacityBytes units.Size
	Overflow      Overflow
	// BlockTimeout is 0 for no limit.
	BlockTimeout time.Duration
	DedupWindow  time.Duration
}

func defaultOptions(kind Type) StreamOptions {
	return StreamOptions{Type: kind, Partitions: 1, BlockTimeout: 2 * time.Second, DedupWindow: 2 * time.Minute}
}

// listOptions are those that a list has too.
var listOptions = []string{"type", "durability", "capacity", "capacity-bytes", "overflow", "block-timeout"}

var streamOptionTable = optionTable[StreamOptions]{"stream", func() StreamOptions { return defaultOptions(TypeStream) }, []option[StreamOptions]{
	choiceOption("type", func(o *StreamOptions) *Type { return &o.Type }),
	choiceOption("durability", func(o *StreamOptions) *Durability { return &o.Durability }),
	choiceOption("retain", func(o *StreamOptions) *Retain { return &o.Retain }),
	durationOption("max-age", func(o *StreamOptions) *time.Duration { return &o.MaxAge }),
	sizeOption("max-bytes", func(o *StreamOptions) *units.Size { return &o.MaxBytes }),
	countOption("max-len", func(o *StreamOptions) *int64 { return &o.MaxLen }),
	{
		name: "partitions",
		get:  func(o *StreamOptions) string { return strconv.Itoa(o.Partitions) },
		set: func(o *StreamOptions, text string) (err error) {
			if o.Partitions, err = strconv.Atoi(text); err != nil || o.Partitions < 1 || o.Partitions > MaxPartitions {
				return fmt.Errorf("%.40q is not a number from 1 to %d", text, MaxPartitions)
			}
			return nil
		},
	},
	countOption("capacity", func(o *StreamOptions) *int64 { return &o.Capacity }),
	sizeOption("capacity-bytes", func(o *StreamOptions) *units.Size { return &o.CapacityBytes }),
	choiceOption("overflow", func(o *StreamOptions) *Overflow { return &o.Overflow }),
	periodOption("block-timeout", func(o *StreamOptions) *time.Duration { return &o.BlockTimeout }, 0),
	periodOption("dedup-window", func(o *StreamOptions) *time.Duration { return &o.DedupWindow }, time.Millisecond),
}}

// Settings lists every option that applies to its type, with its value.
func (o StreamOptions) Settings() []Setting {
	return slices.DeleteFunc(streamOptionTable.settings(&o), func(s Setting) bool { return !o.Type.has(s.Name) })
}

func (t Type) has(option string) bool {
	return t == TypeStream || slices.Contains(listOptions, strings.ToLower(option))
}

// With returns the options as settings would change them, without checking them against a stream.
func (o StreamOptions) With(settings []Setting) (StreamOptions, error) {
	return streamOptionTable.with(o, settings)
}

// DefaultStreamOptions are those of a new stream.
func DefaultStreamOptions() StreamOptions { return defaultOptions(TypeStream) }

// Configure changes the options of a stream or a list, creating it if it is
// missing. On an error nothing has changed.
func (tx *Tx) Configure(key Key, settings []Setting) error {
	s, err := tx.openStream(key)
	if err != nil && !errors.Is(err, ErrNoStream) {
		return err
	}
	old := defaultOptions(TypeStream)
	if s != nil {
		old = s.options
	}
	options, err := streamOptionTable.with(old, settings)
	if err != nil {
		return err
	}
	if s != nil && options.Type != old.Type {
		return fmt.Errorf("%w: type: %.128q is a %v, and that cannot change", ErrOption, key.Name, old.Type)
	}
	if i := slices.IndexFunc(settings, func(s Setting) bool { return !options.Type.has(s.Name) }); i >= 0 {
		return fmt.Errorf("%w: %s is not a list option; there are %s", ErrOption, settings[i].Name, strings.Join(listOptions, ", "))
	}
	if err := tx.checkGrowth(key, s, old.Partitions, options.Partitions); err != nil {
		return err
	}
	if s == nil {
		if s, err = tx.create(key, options.Type, shareGrowth); err != nil {
			return err
		}
	}
	if s.list != nil {
		defer tx.deleteIfEmpty(s)
	}
	if options == s.options {
		return nil
	}
	for _, p := range s.partitions {
		if _, err := tx.limitCut(p, &options, amount{}); err != nil {
			return err
		}
	}
	tx.emitSynced(s, &streamConfigured{s, options})
	if options.Partitions != old.Partitions {
		tx.namesChanged(s)
	}
	for _, p := range s.partitions {
		if options.Durability == DurabilitySync {
			tx.releaseReservation(p)
		}
		tx.removeSettled(p)
		err = errors.Join(err, tx.enforceLimits(p))
	}
	if tx.noteDirty(s); options.MaxAge > 0 || s.dedup.records.Len() > 0 {
		tx.scheduleUpkeep(s, tx.now)
	}
	return err
}

func (tx *Tx) checkGrowth(key Key, s *stream, from, to int) error {
	if to < from {
		return fmt.Errorf("%w: partitions: the stream has %d, and their number cannot fall", ErrOption, from)
	}
	if to == from {
		return nil
	}
	each := int64(partitionCost + len(key.Name))
	if s != nil {
		each += int64(len(s.groups)) * laneCost
	}
	if err := tx.needMemory(shareGrowth, streamCost+int64(to)*each); err != nil {
		return err
	}
	return tx.checkPartitionNames(key, to)
}
