package engine

import (
	"errors"
	"fmt"
	"strconv"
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
)

func (Retain) words() []string  { return []string{"all", "unacked"} }
func (r Retain) String() string { return r.words()[r] }

// StreamOptions are a stream's settings. A limit of 0 is none. The limits apply
// to each partition.
type StreamOptions struct {
	Durability Durability
	Retain     Retain
	MaxAge     time.Duration
	MaxBytes   units.Size
	MaxLen     int64
	Partitions int
}

func defaultStreamOptions() StreamOptions { return StreamOptions{Partitions: 1} }

var streamOptionTable = optionTable[StreamOptions]{"stream", defaultStreamOptions, []option[StreamOptions]{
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
}}

// Settings lists every option with its value.
func (o StreamOptions) Settings() []Setting { return streamOptionTable.settings(&o) }

// Configure changes a stream's options, creating it if it is missing. On an
// error nothing has changed.
func (tx *Tx) Configure(key Key, settings []Setting) error {
	s, err := tx.openStream(key)
	if err != nil && !errors.Is(err, ErrNoStream) {
		return err
	}
	old := defaultStreamOptions()
	if s != nil {
		old = s.options
	}
	options, err := streamOptionTable.with(old, settings)
	if err != nil {
		return err
	}
	if err := tx.checkGrowth(key, s, old.Partitions, options.Partitions); err != nil {
		return err
	}
	if s == nil {
		if s, err = tx.createStream(key.stream()); err != nil {
			return err
		}
	}
	if options == old {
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
	if options.MaxAge > 0 {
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
