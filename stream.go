package sluice

import (
	"context"
	"fmt"
	"time"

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

// Partition narrows publishing, reading and consuming to one partition, counted from 0.
func (s *Stream) Partition(index int) *Stream { return &Stream{s.broker, s.key.Partition(index)} }

// Group names a group of this stream, which need not exist yet.
func (s *Stream) Group(name string) *Group { return &Group{s, name} }

// Configure changes the given options and keeps the others. After an error nothing has changed.
func (s *Stream) Configure(ctx context.Context, options ...StreamOption) error {
	settings := make([]engine.Setting, len(options))
	for i, option := range options {
		settings[i] = option.setting
	}
	return s.commit(ctx, func(tx *engine.Tx) error { return tx.Configure(s.key, settings) })
}

// Delete removes the stream with its messages and groups.
func (s *Stream) Delete(ctx context.Context) error {
	return s.commit(ctx, func(tx *engine.Tx) error { return tx.Delete(s.key) })
}

// StreamInfo is a stream's options and counters. A limit of 0 is none.
type StreamInfo struct {
	Durability DurabilityMode
	Retain     RetainMode
	MaxAge     time.Duration
	MaxBytes   int64
	MaxLen     int64
	Partitions int

	// Length and Bytes measure the messages that the stream has.
	Length, Bytes int64
	// Backlog is how many the slowest group has not acknowledged, or Length with no group.
	Backlog int64
	Groups  int
	// Added counts all messages ever, and Removed those that have gone, by reason.
	Added   int64
	Removed map[string]int64
}

// Info describes the whole stream.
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
		Length: i.Length, Bytes: i.Bytes, Backlog: i.Backlog, Groups: i.Groups, Added: i.Added, Removed: map[string]int64{},
	}
	for reason, n := range i.Removed {
		info.Removed[engine.Removal(reason).String()] = n
	}
	return info, nil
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
