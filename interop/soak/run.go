//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9/logging"

	"github.com/sluice/sluice/interop/cluster/history"
	"github.com/sluice/sluice/interop/drive"
)

type protocol string

const (
	viaRedis protocol = "Redis"
	viaKafka protocol = "Kafka"
	viaAMQP  protocol = "AMQP"
)

func (p protocol) String() string { return string(p) }

// run is one soak: the broker, its clients, and all that has been seen of them.
type run struct {
	options
	began  time.Time
	disk   disk
	broker *broker
	// aborted ends the requests that a producer otherwise finishes before it stops.
	aborted context.Context

	flows   []*flow
	network network
	errors  drive.Errors

	currentPhase                     atomic.Int32
	refusedForDisk, refusedForMemory atomic.Int64
	// A fill counts once it has been drained.
	diskFills, memoryFills atomic.Int64
	killsWhileFull         int

	start   sample
	samples []sample
}

func (r *run) now() history.Time { return time.Since(r.began) }

// soak keeps its directory only after a failure.
func soak(ctx context.Context, o options) (err error) {
	logging.Disable()
	dir, err := os.MkdirTemp("", "sluice-soak-")
	if err != nil {
		return err
	}
	r := &run{options: o, flows: newFlows()}
	defer func() {
		if err == nil || ctx.Err() != nil {
			err = errors.Join(err, os.RemoveAll(dir))
		} else {
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, "errors.txt"), []byte(r.errors.String()), 0o600))
			err = fmt.Errorf("%w\nThe broker's log, its disk and the clients' errors are in %s", err, dir)
		}
	}()
	if r.disk, err = mountDisk(ctx, dir, o.disk); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.disk.unmount()) }()
	if r.broker, err = startBroker(ctx, dir, r.disk, o); err != nil {
		return err
	}
	defer r.broker.Kill()

	fmt.Printf("Soaking for %v with seed %d: a disk of %d MiB, a budget of %d MiB and a cap of %d MiB, in %s\n", o.duration, o.seed, o.disk, o.budget, o.memoryCap, dir)
	if err = r.soak(ctx); err == nil {
		err = r.broker.Stop()
	}
	r.printSummary(filepath.Join(dir, "sluice.log"))
	if err == nil {
		fmt.Println("PASS")
	} else {
		r.broker.dump()
	}
	return err
}

func (r *run) soak(ctx context.Context) (err error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	r.aborted, r.began = ctx, time.Now()
	if err := r.setUp(ctx); err != nil {
		return err
	}
	producers, consumers, hogs := drive.NewCrew(ctx), drive.NewCrew(ctx), drive.NewCrew(ctx)
	if err := r.startClients(producers, consumers, hogs); err != nil {
		return err
	}
	calmDown := func(ctx context.Context) error {
		err := drive.Sleep(ctx, r.duration-r.now())
		r.network.calm.Store(true)
		return errors.Join(err, hogs.Stop(), drive.Sleep(ctx, slowSpell))
	}
	var tasks sync.WaitGroup
	for _, task := range []func(context.Context) error{r.kill, r.cycles, r.watch, calmDown} {
		tasks.Go(func() {
			if err := task(ctx); err != nil {
				abort(fmt.Errorf("at %v: %w", r.now().Round(time.Millisecond), err))
			}
		})
	}
	if tasks.Wait(); ctx.Err() != nil {
		return context.Cause(ctx)
	}

	// A reader learns what it missed from the next message, so each must get some once nothing more goes wrong.
	err = errors.Join(r.awaitProgress(ctx), producers.Stop())
	err = errors.Join(err, r.await(ctx, "the last messages", r.allConsumed), consumers.Stop())
	return errors.Join(err, r.audit(ctx), r.exercised(), judgeLevels(r.samples, r.duration), r.awaitIdle(ctx))
}

func (r *run) setUp(ctx context.Context) (err error) {
	if r.start, err = r.measure(); err != nil {
		return err
	}
	r.network.calm.Store(true)
	defer r.network.calm.Store(false)
	for _, f := range r.flows {
		if f.setUp == nil {
			continue
		}
		if err := f.setUp(r, ctx, f); err != nil {
			return fmt.Errorf("setting up %v: %w", f, err)
		}
	}
	return nil
}

func (r *run) startClients(producers, consumers, hogs *drive.Crew) error {
	kinds, err := r.hogs()
	if err != nil {
		return err
	}
	for range hogsAtOnce {
		hogs.Add(func(ctx context.Context) {
			drive.Repeat(ctx, clientPause, func() { r.linger(ctx, kinds[rand.IntN(len(kinds))]) })
		})
	}
	for _, f := range r.flows {
		if f.produce != nil {
			producers.Add(func(ctx context.Context) { f.produce(r, ctx, f) })
		}
		for _, consume := range f.consumers {
			consumers.Add(func(ctx context.Context) { consume(r, ctx, f) })
		}
	}
	return nil
}
