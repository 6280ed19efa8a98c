package sluice

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/internal/engine"
)

// Group is the name of a consumer group. Each group gets every message of its
// stream, and gives each to one of its consumers until that acknowledges it.
// Consuming creates a missing group at the oldest message.
type Group struct {
	stream *Stream
	name   string
}

// Name is the group's name.
func (g *Group) Name() string { return g.name }

// Create makes the group, and the stream if need be, or returns [ErrGroupExists].
func (g *Group) Create(ctx context.Context, from Start) error {
	return g.commit(ctx, func(tx *engine.Tx) error { return tx.CreateGroup(g.stream.key, g.name, from.position(), true) })
}

// Seek makes the group go on from another place. Its pending deliveries stay.
func (g *Group) Seek(ctx context.Context, to Start) error {
	return g.commit(ctx, func(tx *engine.Tx) error { return tx.MoveGroup(g.stream.key, g.name, to.position()) })
}

func (s Start) position() engine.GroupPosition {
	return engine.GroupPosition{Start: &s.at, Read: engine.UnknownCount}
}

// Delete removes the group with its pending deliveries.
func (g *Group) Delete(ctx context.Context) error {
	return g.commit(ctx, func(tx *engine.Tx) error { return tx.DestroyGroup(g.stream.key, g.name) })
}

// GroupInfo is a group's counters.
type GroupInfo struct {
	// Waiting counts the messages that have not been delivered, and Pending those
	// that have been but are not acknowledged.
	Waiting, Pending int64
}

// Info describes the group.
func (g *Group) Info(ctx context.Context) (info GroupInfo, err error) {
	err = g.commit(ctx, func(tx *engine.Tx) error {
		totals, err := tx.GroupTotals(g.stream.key, g.name)
		info = GroupInfo{Waiting: totals.Waiting, Pending: totals.Pending}
		return err
	})
	return info, err
}

func (g *Group) commit(ctx context.Context, decide func(*engine.Tx) error) error {
	return g.named(g.stream.broker.commit(ctx, decide))
}

// named says which group an error is about.
func (g *Group) named(err error) error {
	if named := g.stream.named(err); named != err {
		return fmt.Errorf("group %.128q of %w", g.name, named)
	}
	return err
}
