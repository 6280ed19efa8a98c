package sluice_test

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice"
)

func within(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

func TestTransactionThatCouldNeverFitFailsAtOnce(t *testing.T) {
	inMemory(t, func(t *testing.T, b *sluice.Broker, s *sluice.Stream) {
		must(t, s.Configure(t.Context(), sluice.Capacity(3)))
		publish(t, s, "a")
		next, stop := puller(t, s.Group("g").Messages(t.Context()))
		defer stop()
		tx := b.Begin()
		tx.Ack(next())
		for range 4 {
			tx.Publish(s, sluice.Message{})
		}
		done := make(chan error, 1)
		go func() { done <- errorOf(tx.Commit(within(t, time.Hour))) }()
		synctest.Wait()
		if _, err := s.Publish(within(t, time.Minute), sluice.Message{}); err != nil {
			t.Errorf("publish with backlog 1 of 3: %v", err)
		}
		if err := <-done; !errors.Is(err, sluice.ErrFull) {
			t.Errorf("commit: %v", err)
		}
	})
}

func TestStepThatFreesRoomPassesAWaitingBatch(t *testing.T) {
	inMemory(t, func(t *testing.T, b *sluice.Broker, s *sluice.Stream) {
		must(t, s.Configure(t.Context(), sluice.Capacity(3)))
		publish(t, s, "a b c")
		next, stop := puller(t, s.Group("g").Batches(t.Context(), 3))
		defer stop()
		held := next()
		var all sync.WaitGroup
		all.Go(func() { _, _ = s.PublishBatch(within(t, 2*time.Hour), make([]sluice.Message, 3)) })
		synctest.Wait()
		all.Go(func() {
			tx := b.Begin()
			tx.Ack(&held[0])
			tx.Publish(s, sluice.Message{})
			tx.Publish(s, sluice.Message{})
			if _, err := tx.Commit(within(t, time.Hour)); err != nil {
				t.Errorf("commit: %v, backlog %d", err, streamInfo(t, s).Backlog)
			}
		})
		synctest.Wait()
		must(t, held[1:].Ack(t.Context()))
		all.Wait()
	})
}

func TestFanOutGetsItsTurnInBusyStreams(t *testing.T) {
	inMemory(t, func(t *testing.T, b *sluice.Broker, s *sluice.Stream) {
		ctx, cancel := context.WithCancel(t.Context())
		var all sync.WaitGroup
		streams := []*sluice.Stream{s, b.Stream("other")}
		for i, s := range streams {
			must(t, s.Configure(ctx, sluice.Capacity(5)))
			must(t, s.Group("g").Configure(ctx))
			all.Go(func() {
				for ctx.Err() == nil {
					_, _ = s.Publish(ctx, sluice.Message{})
				}
			})
			all.Go(func() {
				time.Sleep(time.Duration(i) * 3 * time.Millisecond)
				_ = s.Group("g").Handle(ctx, func(context.Context, *sluice.Delivery) error { time.Sleep(10 * time.Millisecond); return nil })
			})
		}
		time.Sleep(time.Second)
		tx := b.Begin()
		tx.Publish(streams[0], sluice.Message{})
		tx.Publish(streams[1], sluice.Message{})
		if _, err := tx.Commit(within(t, time.Minute)); err != nil {
			t.Errorf("commit: %v, while %d others got in", err, streamInfo(t, s).Added)
		}
		cancel()
		all.Wait()
	})
}

func TestNothingFetchedAheadDiesUnseen(t *testing.T) {
	inMemory(t, func(t *testing.T, b *sluice.Broker, s *sluice.Stream) {
		g := s.Group("g")
		must(t, g.Configure(t.Context(), sluice.AckWait(time.Second), sluice.MaxDeliveries(1)))
		must(t, errorOf(s.PublishBatch(t.Context(), make([]sluice.Message, 1000))))
		seen := 0
		for d, err := range g.Messages(within(t, time.Minute)) {
			if err != nil {
				break
			}
			if seen++; seen == 300 {
				for range 4 {
					time.Sleep(500 * time.Millisecond)
					must(t, d.Extend(t.Context()))
				}
			}
			must(t, d.Ack(t.Context()))
		}
		if seen != 1000 {
			t.Errorf("saw %d; %d dead letters", seen, streamInfo(t, b.Stream(s.Name()+".dead")).Length)
		}
	})
}

func TestRepeatedAckFailsTheWholeTransaction(t *testing.T) {
	inMemory(t, func(t *testing.T, b *sluice.Broker, s *sluice.Stream) {
		other, out := b.Stream("other"), b.Stream("out")
		publish(t, s, "a")
		publish(t, other, "b")
		next, stop := puller(t, s.Group("g").Messages(t.Context()))
		defer stop()
		next2, stop2 := puller(t, other.Group("g").Messages(t.Context()))
		defer stop2()
		d, tx := next(), b.Begin()
		tx.Ack(d)
		tx.Ack(next2())
		tx.Ack(d)
		tx.Publish(out, sluice.Message{})
		wantError(t, errorOf(tx.Commit(t.Context())), sluice.ErrNotOwner)
		wantError(t, errorOf(out.Info(t.Context())), sluice.ErrNoStream)
	})
}

func TestTransactionsGoRoundThePartitions(t *testing.T) {
	inMemory(t, func(t *testing.T, b *sluice.Broker, s *sluice.Stream) {
		must(t, s.Configure(t.Context(), sluice.Partitions(2)))
		var counts [2]int
		for range 10 {
			tx := b.Begin()
			tx.Publish(s, sluice.Message{})
			r, err := tx.Commit(t.Context())
			must(t, err)
			counts[r[0].Partition]++
		}
		wantEqual(t, counts, [2]int{5, 5})
	})
}

func TestHandleReportsLostAcknowledgements(t *testing.T) {
	inMemory(t, func(t *testing.T, b *sluice.Broker, s *sluice.Stream) {
		publish(t, s, "a")
		ctx, cancel := context.WithCancel(t.Context())
		err := s.Group("g").Handle(ctx, func(context.Context, *sluice.Delivery) error {
			cancel()
			synctest.Wait()
			return b.Close()
		})
		if err == nil {
			t.Error("nil, though the acknowledgement was never recorded")
		}
	})
}

func TestHandlerMaySettleForItself(t *testing.T) {
	inMemory(t, func(t *testing.T, _ *sluice.Broker, s *sluice.Stream) {
		publish(t, s, "x")
		var first *sluice.Delivery
		handleFor(t, s.Group("g"), 150*time.Millisecond, func(ctx context.Context, d *sluice.Delivery) error {
			if first == nil {
				first = d
			} else if err := first.Reject(ctx, nil); !errors.Is(err, sluice.ErrNotOwner) {
				t.Errorf("a late Reject gave %v", err)
			}
			return d.Nack(ctx)
		})
		wantCounts(t, s.Group("g"), 0, 1)
	})
}

func TestOutageLeavesMemoryForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, err := sluice.OpenMemory(sluice.MemoryBudget(16<<20), sluice.Logger(slog.New(slog.DiscardHandler)))
		must(t, err)
		defer func() { must(t, b.Close()) }()
		s, g := b.Stream("s"), b.Stream("s").Group("g")
		must(t, g.Configure(t.Context(), sluice.Backoff(time.Hour)))
		must(t, errorOf(s.PublishBatch(t.Context(), make([]sluice.Message, 30_000))))
		handleFor(t, g, time.Second, func(context.Context, *sluice.Delivery) error { return errors.New("down") })
		if info, err := g.Info(t.Context()); err != nil || info.Pending > 17_000 {
			t.Fatalf("%d wait for a retry: %v", info.Pending, err)
		}
		handleFor(t, g, time.Hour+time.Second, func(context.Context, *sluice.Delivery) error { return nil })
		wantCounts(t, g, 0, 0)
	})
}

func TestRateIsSharedAmongPartitions(t *testing.T) {
	inMemory(t, func(t *testing.T, _ *sluice.Broker, s *sluice.Stream) {
		must(t, errors.Join(s.Configure(t.Context(), sluice.Partitions(4)), s.Group("g").Configure(t.Context(), sluice.Rate(10))))
		must(t, errorOf(s.PublishBatch(t.Context(), make([]sluice.Message, 400))))
		var counts [4]int
		handleFor(t, s.Group("g"), 3950*time.Millisecond, func(_ context.Context, d *sluice.Delivery) error {
			counts[d.Partition]++
			return nil
		})
		wantEqual(t, counts, [4]int{10, 10, 10, 10})
	})
}
