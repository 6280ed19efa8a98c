package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync/atomic"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bench/internal/load"
	"github.com/sluice/sluice/bench/internal/meter"
	"github.com/sluice/sluice/bench/internal/suite"
)

// The producer may be embeddedAhead messages ahead, in the broker as in the channel.
const embeddedBatch, embeddedAhead = 256, 4096

func embeddedMemoryCase(r rig) suite.Case {
	return suite.Case{
		Name:  "go-memory",
		Title: "Go API in memory: one goroutine publishes and one receives and acknowledges, in batches of 256",
		Goals: []suite.Goal{suite.Of("channel").Rate(1)},
		Entrants: []suite.Entrant{
			r.embedded(suite.Subject, false, consumeBatches),
			r.embedded("sluice-messages", false, consumeMessages),
			r.embedded("sluice-handle", false, consumeInPool),
			{Name: "channel", Run: r.channel},
		},
	}
}

func embeddedDiskCase(r rig) suite.Case {
	return suite.Case{
		Name:  "go-disk",
		Title: "the same on disk",
		Entrants: []suite.Entrant{
			r.embedded(suite.Subject, true, consumeBatches),
			r.embedded("sluice-messages", true, consumeMessages),
			r.embedded("sluice-handle", true, consumeInPool),
		},
	}
}

func (r rig) channel(ctx context.Context) (meter.Sample, error) {
	messages, body := make(chan []byte, embeddedAhead), make([]byte, load.BodySize)
	return r.inProcess(ctx, func(t *meter.Tally) error {
		defer close(messages)
		for !t.Stopped() {
			for range embeddedBatch {
				messages <- body
			}
		}
		return nil
	}, func(t *meter.Tally) error {
		for range messages {
			t.Count(1)
		}
		return nil
	})
}

func (r rig) inProcess(ctx context.Context, workers ...meter.Worker) (meter.Sample, error) {
	runtime.GC()
	sample, err := meter.Run(ctx, r.window, meter.Self(), workers...)
	sample.PeakRSS = 0 // it is the whole benchmark's
	return sample, err
}

// A consumeFunc acknowledges messages until ctx ends, and reports each lot to done.
type consumeFunc func(ctx context.Context, g *sluice.Group, done func(n int)) error

func consumeBatches(ctx context.Context, g *sluice.Group, done func(int)) error {
	for batch, err := range g.Batches(ctx, embeddedBatch) {
		if err = errors.Join(err, batch.Ack(ctx)); err != nil {
			return err
		}
		done(len(batch))
	}
	return nil
}

func consumeMessages(ctx context.Context, g *sluice.Group, done func(int)) error {
	for d, err := range g.Messages(ctx) {
		if err == nil {
			err = d.Ack(ctx)
		}
		if err != nil {
			return err
		}
		done(1)
	}
	return nil
}

func consumeInPool(ctx context.Context, g *sluice.Group, done func(int)) error {
	return g.Handle(ctx, func(context.Context, *sluice.Delivery) error {
		done(1)
		return nil
	}, sluice.Workers(8))
}

func (r rig) embedded(name string, onDisk bool, consume consumeFunc) suite.Entrant {
	return suite.Entrant{Name: name, Run: func(ctx context.Context) (sample meter.Sample, err error) {
		open := sluice.OpenMemory
		if onDisk {
			dir, err := os.MkdirTemp(r.dir, "embedded")
			if err != nil {
				return sample, err
			}
			defer func() { _ = os.RemoveAll(dir) }()
			open = func(options ...sluice.Option) (*sluice.Broker, error) { return sluice.Open(dir, options...) }
		}
		broker, err := open()
		if err != nil {
			return sample, err
		}
		sample, err = r.throughStream(ctx, broker.Stream("bench"), consume)
		return sample, errors.Join(err, broker.Close())
	}}
}

func (r rig) throughStream(ctx context.Context, s *sluice.Stream, consume consumeFunc) (meter.Sample, error) {
	if err := s.Configure(ctx, sluice.Retain(sluice.Unacked)); err != nil {
		return meter.Sample{}, err
	}
	batch := make([]sluice.Message, embeddedBatch)
	for i := range batch {
		batch[i].Body = make([]byte, load.BodySize)
	}
	consuming, stop := context.WithCancel(ctx)
	defer stop()
	var published int64
	var consumed atomic.Int64
	ahead := make(chan struct{}, embeddedAhead/embeddedBatch)
	sample, err := r.inProcess(ctx, func(t *meter.Tally) error {
		defer stop()
		for counted := int64(0); !t.Stopped(); published += embeddedBatch {
			select {
			case ahead <- struct{}{}:
			case <-consuming.Done():
				return nil
			}
			if _, err := s.PublishBatch(ctx, batch); err != nil {
				return err
			}
			total := consumed.Load()
			t.Count(int(total - counted))
			counted = total
		}
		return nil
	}, func(*meter.Tally) error {
		defer stop()
		err := consume(consuming, s.Group("g"), func(n int) {
			total := consumed.Add(int64(n))
			for range total/embeddedBatch - (total-int64(n))/embeddedBatch {
				<-ahead
			}
		})
		if errors.Is(err, context.Canceled) {
			return nil
		}
		return err
	})
	if err != nil {
		return sample, err
	}
	info, err := s.Info(ctx)
	if acked := info.Removed["acknowledged"]; err == nil && (info.Added != published || acked < consumed.Load()) {
		err = fmt.Errorf("%d published and %d consumed, but the broker counts %d and %d", published, consumed.Load(), info.Added, acked)
	}
	return sample, err
}
