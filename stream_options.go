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
	// Latest compacts: a message goes, in time, once a later one in its partition has the same key.
	Latest RetainMode = "latest"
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

// Capacity bounds the backlog exactly: the messages that the slowest group has not
// acknowledged, whether they are waiting, delayed or in a consumer's hands. With no
// group it bounds the length. 0 is no limit.
func Capacity(messages int64) StreamOption { return StreamOption{limit("capacity", messages)} }

// CapacityBytes is [Capacity] for the backlog's size as stored.
func CapacityBytes(bytes int64) StreamOption { return StreamOption{limit("capacity-bytes", bytes)} }

// OverflowPolicy says what happens to a message that finds its stream at capacity.
type OverflowPolicy string

// The values of [Overflow].
const (
	// Block, the default, makes the producer wait its turn until its context ends.
	Block OverflowPolicy = "block"
	// Reject fails with [ErrFull].
	Reject OverflowPolicy = "reject"
	// DropNew discards the new message, and says so in its [Receipt].
	DropNew OverflowPolicy = "drop-new"
	// DropOldest makes the groups that are over capacity skip their oldest waiting
	// message. With no group, it removes the oldest.
	DropOldest OverflowPolicy = "drop-oldest"
)

// Overflow says what happens to a message that finds its stream at capacity.
func Overflow(policy OverflowPolicy) StreamOption { return StreamOption{word("overflow", policy)} }

// BlockTimeout is how long Redis clients wait for room. The default is 2 seconds, and 0 is for good.
func BlockTimeout(d time.Duration) StreamOption {
	return StreamOption{word("block-timeout", wholeMillis(d).String())}
}

// DedupWindow is how long the stream remembers a [Dedup] ID. The default is 2 minutes.
func DedupWindow(d time.Duration) StreamOption {
	return StreamOption{word("dedup-window", wholeMillis(d).String())}
}

func settings[O ~struct{ setting engine.Setting }](options []O) []engine.Setting {
	all := make([]engine.Setting, len(options))
	for i, option := range options {
		all[i] = struct{ setting engine.Setting }(option).setting
	}
	return all
}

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
