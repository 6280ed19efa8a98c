//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/redis/go-redis/v9"

	"github.com/sluice/sluice/interop/cluster/history"
	"github.com/sluice/sluice/interop/drive"
)

// family is Redis strings that are all written in one way.
type family struct {
	name  string
	write history.Verb
	cells *history.Cells
}

func (l *load) families() []family {
	return []family{{"registers", history.Set, &l.registers}, {"counters", history.Increment, &l.counters}}
}

func (l *load) useCells(ctx context.Context, n *node, id int, shareOfWrites float64) {
	client, families := dialRedis(n), l.families()
	defer func() { _ = client.Close() }()
	drive.Repeat(ctx, clientPause/2, func() {
		f, op := families[rand.IntN(len(families))], history.Operation{Client: id, Verb: history.Get}
		if rand.Float64() < shareOfWrites {
			op.Verb = f.write
		}
		_ = l.operate(context.WithoutCancel(ctx), client, f, f.cells.Current(), op) // it is in the history
	})
}

func (l *load) operate(ctx context.Context, client *redis.Client, f family, cell history.Cell, op history.Operation) (err error) {
	key := fmt.Sprint(f.name, ":", cell)
	op.Began = l.now()
	switch op.Verb {
	case history.Set:
		op.Value = op.Began.Microseconds() // as good as unique, and says when it was written
		err = client.Set(ctx, key, op.Value, 0).Err()
	case history.Increment:
		op.Value, err = client.Incr(ctx, key).Result()
	case history.Get:
		if op.Value, err = client.Get(ctx, key).Int64(); errors.Is(err, redis.Nil) {
			err = nil
		}
	}
	op.Ended, op.Outcome = l.now(), l.redisOutcome(err)
	f.cells.Record(cell, op)
	return err
}

// readAllCells shows a write that was lost after its cell had been retired.
func (l *load) readAllCells(ctx context.Context, client *redis.Client) error {
	for _, f := range l.families() {
		for cell := range f.cells.Current() + 1 {
			if err := l.operate(ctx, client, f, cell, history.Operation{Verb: history.Get}); err != nil {
				return err
			}
		}
	}
	return nil
}
