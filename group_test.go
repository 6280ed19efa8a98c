package sluice_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice"
)

func TestLeavingHandsMessagesToOthers(t *testing.T) {
	inMemory(t, func(t *testing.T, _ *sluice.Broker, s *sluice.Stream) {
		publish(t, s, "a b c d e f g h")
		g := s.Group("g")
		next, leave := puller(t, g.Messages(t.Context()))
		for range 3 {
			must(t, next().Ack(t.Context()))
		}
		next()
		leave()
		next, _ = puller(t, g.Messages(t.Context()))
		attempts := map[string]int64{}
		for range 5 {
			d := next()
			attempts[string(d.Body)] = d.Attempt
		}
		wantEqual(t, fmt.Sprint(attempts), "map[d:2 e:1 f:1 g:1 h:1]")
	})
}

func TestSlowConsumerKeepsNothingFromOthers(t *testing.T) {
	inMemory(t, func(t *testing.T, _ *sluice.Broker, s *sluice.Stream) {
		publish(t, s, strings.Repeat("x ", 10))
		next, _ := puller(t, s.Group("g").Messages(t.Context()))
		for i := range int64(5) {
			d := next()
			wantCounts(t, s.Group("g"), 9-i, 1)
			time.Sleep(50 * time.Millisecond)
			must(t, d.Ack(t.Context()))
		}
	})
}

func TestBatchSpansPartitions(t *testing.T) {
	inMemory(t, func(t *testing.T, _ *sluice.Broker, s *sluice.Stream) {
		must(t, s.Configure(t.Context(), sluice.Partitions(3)))
		publish(t, s, "a b c d e")
		g := s.Group("g")
		next, _ := puller(t, g.Batches(t.Context(), 100))
		must(t, next().Nack(t.Context()))
		batch := next()
		wantEqual(t, fmt.Sprint(len(batch), batch[0].Attempt), "5 2")
		must(t, batch.Ack(t.Context()))
		wantCounts(t, g, 0, 0)
		wantError(t, lastError(g.Batches(t.Context(), 0)), sluice.ErrOption)
	})
}

func TestCreateSeekAndDeleteGroup(t *testing.T) {
	inMemory(t, func(t *testing.T, _ *sluice.Broker, s *sluice.Stream) {
		publish(t, s, "a b c")
		g := s.Group("g")
		must(t, g.Create(t.Context(), sluice.New()))
		wantError(t, g.Create(t.Context(), sluice.New()), sluice.ErrGroupExists)
		wantCounts(t, g, 0, 0)
		must(t, g.Seek(t.Context(), sluice.FromOffset(1)))
		wantCounts(t, g, 2, 0)
		time.AfterFunc(time.Second, func() { _ = g.Delete(t.Context()) })
		wantError(t, lastError(g.Messages(t.Context())), sluice.ErrNoGroup)
	})
}

func TestHandleRetriesHoweverAHandlerFails(t *testing.T) {
	inMemory(t, func(t *testing.T, _ *sluice.Broker, s *sluice.Stream) {
		publish(t, s, "x")
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		must(t, s.Group("g").Handle(ctx, func(_ context.Context, d *sluice.Delivery) error {
			switch d.Attempt {
			case 1:
				return errors.New("not yet")
			case 2:
				panic("not yet")
			case 3:
				runtime.Goexit()
			}
			stop()
			return nil
		}))
		wantCounts(t, s.Group("g"), 0, 0)
	})
}

func TestHandleDrains(t *testing.T) {
	inMemory(t, func(t *testing.T, _ *sluice.Broker, s *sluice.Stream) {
		publish(t, s, "quick quick stuck untouched untouched")
		ctx, stop := context.WithTimeout(t.Context(), time.Second)
		defer stop()
		began := time.Now()
		must(t, s.Group("g").Handle(ctx, func(ctx context.Context, d *sluice.Delivery) error {
			if time.Sleep(2 * time.Second); string(d.Body) == "stuck" {
				<-ctx.Done()
			}
			return ctx.Err()
		}, sluice.Workers(3), sluice.DrainTimeout(time.Minute)))
		wantEqual(t, time.Since(began).Truncate(time.Second), 61*time.Second)
		info, err := s.Group("g").Info(t.Context())
		must(t, err)
		wantEqual(t, info.Waiting+info.Pending, 3)
	})
}

func TestPoolsShareEachMessageOnce(t *testing.T) {
	inMemory(t, func(t *testing.T, _ *sluice.Broker, s *sluice.Stream) {
		const count = 2000
		ctx, stop := context.WithCancel(t.Context())
		var handled [count]atomic.Int32
		var pools sync.WaitGroup
		for range 3 {
			pools.Go(func() {
				err := s.Group("g").Handle(ctx, func(_ context.Context, d *sluice.Delivery) error {
					handled[d.Offset].Add(1)
					return nil
				}, sluice.Workers(4))
				if err != nil {
					t.Error(err)
				}
			})
		}
		for range count / 10 {
			publish(t, s, strings.Repeat("x ", 10))
		}
		synctest.Wait()
		stop()
		pools.Wait()
		for i := range handled {
			wantEqual(t, handled[i].Load(), 1)
		}
		wantCounts(t, s.Group("g"), 0, 0)
	})
}
