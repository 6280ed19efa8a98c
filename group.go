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
// It cannot start at a time or an offset that is still to come.
func (g *Group) Create(ctx context.Context, from Start) error {
	return g.commit(ctx, func(tx *engine.Tx) error { return tx.CreateGroup(g.stream.key, g.name, from.position(), true) })
}

// Configure changes the given options and keeps the others. It creates a missing
// group at the oldest message. After an error nothing has changed.
func (g *Group) Configure(ctx context.Context, options ...GroupOption) error {
	return g.commit(ctx, func(tx *engine.Tx) error { return tx.ConfigureGroup(g.stream.key, g.name, settings(options)) })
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
