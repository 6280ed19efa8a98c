package sluice

import (
	"context"
	"time"

	"github.com/sluice/sluice/internal/engine"
)

// StreamInfo is a stream's options and counters. A limit of 0 is none.
type StreamInfo struct {
	Durability    DurabilityMode
	Retain        RetainMode
	MaxAge        time.Duration
	MaxBytes      int64
	MaxLen        int64
	Partitions    int
	Capacity      int64
	CapacityBytes int64
	Overflow      OverflowPolicy
	BlockTimeout  time.Duration
	DedupWindow   time.Duration

	// Length and Bytes measure the messages that the stream has.
	Length, Bytes int64
	// Backlog is what SlowestGroup has not acknowledged, or Length with no group.
	// Either way it includes Delayed.
	Backlog, BacklogBytes, Delayed int64
	SlowestGroup                   string
	Groups                         int
	// Added counts all messages ever, and Removed those that have gone, by reason.
	Added   int64
	Removed map[string]int64
	// Dropped counts what an overflow policy dropped, and Duplicates what [Dedup] did.
	Dropped, Duplicates int64
	// Rejected, Waits and Waited count from when the broker opened. Waits is how
	// often a producer has had to wait for room, and Waited for how long in all.
	Rejected, Waits int64
	Waited          time.Duration
	// Blocked counts the producers that wait now. BlockedProducers has the first hundred.
	Blocked          int
	BlockedProducers []BlockedProducer
}

// BlockedProducer has the Name of a client that waits for room, and how long it has Waited.
type BlockedProducer = engine.BlockedProducer

// Info describes the stream.
func (s *Stream) Info(ctx context.Context) (StreamInfo, error) {
	var i engine.StreamInfo
	err := s.commit(ctx, func(tx *engine.Tx) (err error) {
		i, err = tx.Stream(s.key)
		return err
	})
	if err != nil {
		return StreamInfo{}, err
	}
	o := &i.Options
	info := StreamInfo{
		Durability: DurabilityMode(o.Durability.String()), Retain: RetainMode(o.Retain.String()),
		MaxAge: o.MaxAge, MaxBytes: int64(o.MaxBytes), MaxLen: o.MaxLen, Partitions: o.Partitions,
		Capacity: o.Capacity, CapacityBytes: int64(o.CapacityBytes), Overflow: OverflowPolicy(o.Overflow.String()),
		BlockTimeout: o.BlockTimeout, DedupWindow: o.DedupWindow,
		Length: i.Length, Bytes: i.Bytes, Backlog: i.Backlog, BacklogBytes: i.BacklogBytes, Delayed: i.Delayed,
		SlowestGroup: i.Slowest, Groups: i.Groups, Added: i.Added, Removed: map[string]int64{},
		Dropped: i.Dropped, Duplicates: i.Duplicates, Rejected: i.Rejected, Waits: i.Waits, Waited: i.Waited,
		Blocked: i.Blocked, BlockedProducers: i.Producers,
	}
	for reason, n := range i.Removed {
		info.Removed[engine.Removal(reason).String()] = n
	}
	return info, nil
}

// GroupInfo is a group's options and counters. A zero option is none.
type GroupInfo struct {
	AckWait, Backoff, BackoffMax time.Duration
	MaxDeliveries                int64
	DeadLetter                   string
	Order                        OrderMode
	Rate                         float64
	MaxInFlight                  int64

	// Waiting has not been delivered. It includes Deferred, which waits behind its key.
	Waiting, Deferred int64
	// Pending has been delivered and not acknowledged. InFlight is the part of it in
	// consumers' hands; the rest waits for a retry, or for room among the dead letters.
	Pending, InFlight int64
	// Skipped counts what [DropOldest] made the group pass over.
	Skipped, DeadLettered int64
	// DeadLetterErr is why dead letters cannot be moved, if they cannot.
	DeadLetterErr error
}

// Info describes the group.
func (g *Group) Info(ctx context.Context) (GroupInfo, error) {
	var t engine.GroupTotals
	err := g.commit(ctx, func(tx *engine.Tx) (err error) {
		t, err = tx.GroupTotals(g.stream.key, g.name)
		return err
	})
	if err != nil {
		return GroupInfo{}, err
	}
	o := &t.Options
	return GroupInfo{
		AckWait: o.AckWait, Backoff: o.First, BackoffMax: o.Longest, MaxDeliveries: o.MaxDeliveries, DeadLetter: o.DeadLetter,
		Order: OrderMode(o.Order.String()), Rate: o.Rate, MaxInFlight: o.MaxInFlight,
		Waiting: t.Waiting, Deferred: t.Deferred, Pending: t.Pending, InFlight: t.InFlight,
		Skipped: t.Skipped, DeadLettered: t.DeadLettered, DeadLetterErr: t.DeadLetterErr,
	}, nil
}
