//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/interop/drive"
	"github.com/sluice/sluice/interop/soak/ledger"
)

type phase int32

const (
	steady phase = iota
	fillingDisk
	fillingMemory
	draining
)

func (p phase) String() string {
	return [...]string{"steady", "filling the disk", "filling the memory budget", "draining"}[p]
}

const (
	// heldFull is how long clients meet a full broker.
	heldFull = 3 * time.Second
	// A flow with no more than this many seconds of messages behind it has caught up.
	caughtUpSeconds = 10
)

func (r *run) phase() phase  { return phase(r.currentPhase.Load()) }
func (r *run) enter(p phase) { r.currentPhase.Store(int32(p)) }

// cycles fills and drains the broker in turns, and finishes the turn that it has begun.
// Turns are alike, so that one part of a run can be compared with another.
func (r *run) cycles(ctx context.Context) error {
	for turn := 0; ; turn++ {
		// There is always a rest, so that there are steady samples however long a turn takes.
		begin := max(time.Duration(turn)*r.cycle, r.now()+r.cycle/8)
		if turn > 0 && begin >= r.duration {
			return drive.Sleep(ctx, r.duration-r.now())
		}
		if err := drive.Sleep(ctx, begin-r.now()); err != nil {
			return err
		}
		if err := r.fillAndDrain(ctx, fillingMemory, false); err != nil {
			return err
		}
		if err := r.fillAndDrain(ctx, fillingDisk, turn%2 == 0); err != nil {
			return err
		}
	}
}

func (r *run) fillAndDrain(ctx context.Context, filling phase, toTheLastBlock bool) error {
	refusals, fills := &r.refusedForDisk, &r.diskFills
	if filling == fillingMemory {
		refusals, fills = &r.refusedForMemory, &r.memoryFills
	}
	r.enter(filling)
	if err := r.awaitRefusal(ctx, refusals); err != nil {
		return fmt.Errorf("%v: %w", filling, err)
	}
	if toTheLastBlock {
		if err := r.disk.takeTheRest(); err != nil {
			return err
		}
	}
	// Random kills would seldom fall in so short a time.
	if r.stormy(r.now()) {
		if err := r.broker.crash(ctx); err != nil {
			return err
		}
		r.killsWhileFull++
	}
	if err := drive.Sleep(ctx, heldFull); err != nil {
		return err
	}
	r.enter(draining)
	if err := r.drain(ctx); err != nil {
		return fmt.Errorf("after %v: %w", filling, err)
	}
	fills.Add(1)
	r.enter(steady)
	return nil
}

// awaitRefusal allows for the time that the producers need at their rate.
func (r *run) awaitRefusal(ctx context.Context, refusals *atomic.Int64) error {
	needed := time.Duration(max(r.options.disk, r.budget)*mib/(r.rate*largeBody/2)) * time.Second
	before, deadline := refusals.Load(), r.now()+needed+drive.Patience
	for refusals.Load() == before {
		if r.now() > deadline {
			return errors.New("no producer was ever refused")
		}
		if err := drive.Sleep(ctx, clientPause); err != nil {
			return err
		}
	}
	return nil
}

// drain waits until the consumers have caught up, the space is back and every flow moves again.
func (r *run) drain(ctx context.Context) error {
	err := r.await(ctx, "the consumers", func() error { return r.backlogsWithin(caughtUpSeconds * r.rate) })
	if err = errors.Join(err, r.disk.giveBack()); err != nil {
		return err
	}
	if err := r.await(ctx, "the disk's space", r.diskIsBack); err != nil {
		return err
	}
	return r.awaitProgress(ctx)
}

func (r *run) awaitProgress(ctx context.Context) error {
	before := map[*flow]ledger.Totals{}
	for _, f := range r.flows {
		before[f] = f.ledger.Totals()
	}
	return r.await(ctx, "every flow to move", func() (err error) {
		for _, f := range r.flows {
			if now := f.ledger.Totals(); acknowledged(now) == acknowledged(before[f]) || now.Delivered == before[f].Delivered {
				err = errors.Join(err, fmt.Errorf("%v stands at %+v", f, now))
			}
		}
		return err
	})
}

// await asks seldom, so that the checks are not much of the load.
func (r *run) await(ctx context.Context, what string, check func() error) error {
	return drive.Await(ctx, what, func() error {
		err := check()
		if err != nil {
			_ = drive.Sleep(ctx, 4*clientPause) // Await reports the end of the context
		}
		return err
	})
}

// diskIsBack allows an eighth of the disk for the journal, which grows to its limit and stays, and for segments in use.
func (r *run) diskIsBack() error {
	used, err := r.disk.usedMiB()
	if allowed := r.start.values[diskUse] + float64(r.options.disk)/8; err == nil && used > allowed {
		return fmt.Errorf("%.0f MiB of the disk are in use, where %.0f are allowed", used, allowed)
	}
	return err
}
