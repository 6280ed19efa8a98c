package sluice

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/sluice/sluice/internal/engine"
)

// Stream is the name of a stream, or of one of its partitions. Publishing to it,
// configuring it or consuming it in a group creates it.
type Stream struct {
	broker *Broker
	key    engine.Key
}

// Name is the stream's name.
func (s *Stream) Name() string { return s.key.Name }

// Partition narrows publishing, reading and consuming to one partition, counted
// from 0. What concerns the whole stream fails on it with [ErrPartition].
func (s *Stream) Partition(index int) *Stream { return &Stream{s.broker, s.key.Partition(index)} }

// Group names a group of this stream, which need not exist yet.
func (s *Stream) Group(name string) *Group { return &Group{s, name} }

// Configure changes the given options and keeps the others. After an error nothing has changed.
func (s *Stream) Configure(ctx context.Context, options ...StreamOption) error {
	return s.commit(ctx, func(tx *engine.Tx) error { return tx.Configure(s.key, settings(options)) })
}

// Delete removes the stream with its messages and groups.
func (s *Stream) Delete(ctx context.Context) error {
	return s.commit(ctx, func(tx *engine.Tx) error { return tx.Delete(s.key) })
}

// Redrive sends up to limit of this stream's dead letters back, oldest first, and
// counts them. Each goes to the end of the stream that it came from, for only the
// group that gave up on it. A limit of 0 is all.
func (s *Stream) Redrive(ctx context.Context, limit int) (int, error) {
	progress := engine.Redrive{Limit: cmp.Or(int64(limit), math.MaxInt64)}
	err := s.commit(ctx, func(tx *engine.Tx) error { return tx.Redrive(s.key, &progress) })
	return int(progress.Moved), err
}

func (s *Stream) commit(ctx context.Context, decide func(*engine.Tx) error) error {
	return s.named(s.broker.commit(ctx, decide))
}

// named says which stream an error is about.
func (s *Stream) named(err error) error {
	if err == nil || err == context.Canceled || err == context.DeadlineExceeded { // as callers compare them
		return err
	}
	return fmt.Errorf("stream %.128q: %w", s.key.Name, err)
}
