package sluice

import (
	"strconv"
	"time"

	"github.com/sluice/sluice/internal/engine"
)

// StreamOption is an argument of [Stream.Configure].
type StreamOption struct{ setting engine.Setting }

// DurabilityMode says whether calls wait for the disk.
type DurabilityMode string

// The values of [Durability].
const (
	// Sync, the default, returns only once a change is on disk.
	Sync DurabilityMode = "sync"
	// Async returns first, so a crash can lose the latest changes. Offsets and IDs
	// are still never reused.
	Async DurabilityMode = "async"
)

// Durability says whether calls wait for the disk.
func Durability(mode DurabilityMode) StreamOption { return StreamOption{word("durability", mode)} }

// RetainMode says which messages a stream keeps.
type RetainMode string

// The values of [Retain].
const (
	// All, the default, makes a log: acknowledging removes nothing.
	All RetainMode = "all"
	// Unacked makes a queue: a message goes once there are groups and all have acknowledged it.
	Unacked RetainMode = "unacked"
)

// Retain says which messages a stream keeps.
func Retain(mode RetainMode) StreamOption { return StreamOption{word("retain", mode)} }

// MaxAge removes messages at that age, read or not. 0 is no limit.
func MaxAge(age time.Duration) StreamOption { return StreamOption{duration("max-age", age)} }

// MaxBytes removes the oldest messages of a partition over that size, read or not. 0 is no limit.
func MaxBytes(bytes int64) StreamOption { return StreamOption{limit("max-bytes", bytes)} }

// MaxLen removes the oldest messages of a partition over that length, read or not. 0 is no limit.
func MaxLen(length int64) StreamOption { return StreamOption{limit("max-len", length)} }

// Partitions sets the number of partitions, which can only grow. Growing moves
// keys to other partitions, and so breaks their order at that point.
func Partitions(n int) StreamOption { return StreamOption{word("partitions", strconv.Itoa(n))} }

func word[W ~string](name string, value W) engine.Setting {
	return engine.Setting{Name: name, Value: string(value)}
}

func limit(name string, n int64) engine.Setting {
	if n == 0 {
		return word(name, engine.None)
	}
	return word(name, strconv.FormatInt(n, 10))
}

func duration(name string, d time.Duration) engine.Setting {
	if d == 0 {
		return word(name, engine.None)
	}
	return word(name, wholeMillis(d).String())
}

// wholeMillis rounds away from zero, so that a short duration does not become none.
func wholeMillis(d time.Duration) time.Duration {
	whole := d.Truncate(time.Millisecond)
	if whole < d && whole+time.Millisecond > 0 {
		return whole + time.Millisecond
	}
	return min(whole, d)
}
