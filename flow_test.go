package sluice_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice"
)

func streamInfo(t testing.TB, s *sluice.Stream) sluice.StreamInfo {
	t.Helper()
	info, err := s.Info(context.Background())
	must(t, err)
	return info
}

// handleFor runs a pool for a while of simulated time.
func handleFor(t *testing.T, g *sluice.Group, d time.Duration, handler sluice.Handler, options ...sluice.HandleOption) {
	ctx, stop := context.WithTimeout(t.Context(), d)
	defer stop()
	if err := g.Handle(ctx, handler, options...); err != nil {
		t.Error(err)
	}
}

func TestBlockedPublishEndsWithItsContextAndHasNoEffect(t *testing.T) {
	inMemory(t, func(t *testing.T, _ *sluice.Broker, s *sluice.Stream) {
		must(t, s.Configure(t.Context(), sluice.Capacity(2)))
		publish(t, s, "a")
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		wantEqual(t, errorOf(s.PublishBatch(ctx, make([]sluice.Message, 2), sluice.Dedup("x"))), context.DeadlineExceeded)
		wantError(t, errorOf(s.PublishBatch(t.Context(), make([]sluice.Message, 3))), sluice.ErrFull)
		receipt, err := s.Publish(t.Context(), sluice.Message{}, sluice.Dedup("x"))
		must(t, err)
		wantEqual(t, receipt.Offset, 1)
		wantEqual(t, streamInfo(t, s).Waited, time.Hour)
	})
}

func TestCapacityHoldsUnderConcurrency(t *testing.T) {
	inMemory(t, func(t *testing.T, _ *sluice.Broker, s *sluice.Stream) {
		const capacity, producers, each = 7, 8, 60
		must(t, s.Configure(t.Context(), sluice.Capacity(capacity), sluice.Partitions(3)))
		must(t, s.Group("g").Configure(t.Context()))
		var all sync.WaitGroup
		for i := range producers {
			all.Go(func() {
				for range each / (1 + i%3) {
					if _, err := s.PublishBatch(t.Context(), make([]sluice.Message, 1+i%3)); err != nil {
						t.Error(err)
					}
				}
			})
		}
		var handled atomic.Int64
		handleFor(t, s.Group("g"), time.Second, func(ctx context.Context, _ *sluice.Delivery) error {
			if info, err := s.Info(ctx); err != nil || info.Backlog > capacity {
				t.Errorf("the backlog is %d: %v", info.Backlog, err)
			}
			handled.Add(1)
			return nil
		}, sluice.Workers(4))
		all.Wait()
		wantEqual(t, handled.Load(), producers*each)
	})
}

func TestReceiptsSayWhatHappened(t *testing.T) {
	inMemory(t, func(t *testing.T, _ *sluice.Broker, s *sluice.Stream) {
		must(t, s.Configure(t.Context(), sluice.Capacity(2), sluice.Overflow(sluice.DropNew)))
		send := func(options ...sluice.PublishOption) sluice.Receipt {
			receipt, err := s.Publish(t.Context(), sluice.Message{Body: []byte("x")}, options...)
			must(t, err)
			return receipt
		}
		first := send(sluice.Dedup("a"))
		wantEqual(t, send(sluice.Delay(time.Minute)), sluice.Receipt{Delayed: true})
		wantEqual(t, send(), sluice.Receipt{Dropped: true})
		wantEqual(t, send(sluice.Dedup("a")), sluice.Receipt{ID: first.ID, Duplicate: true})
		time.Sleep(61 * time.Second)
		wantEqual(t, bodies(t, s.Read(t.Context(), sluice.Oldest())), "x x")
	})
}

func TestFailingMessageHoldsUpNoOther(t *testing.T) {
	inMemory(t, func(t *testing.T, _ *sluice.Broker, s *sluice.Stream) {
		publish(t, s, "bad "+strings.Repeat("good ", 100))
		var pauses []time.Duration
		last := time.Now()
		handleFor(t, s.Group("g"), time.Second, func(_ context.Context, d *sluice.Delivery) error {
			if string(d.Body) == "good" {
				return nil
			}
			pauses, last = append(pauses, time.Since(last)), time.Now()
			return errors.New("bad")
		})
		wantEqual(t, fmt.Sprint(pauses), "[0s 100ms 200ms 400ms]")
		wantCounts(t, s.Group("g"), 0, 1)
	})
}

func TestPoolExtendsItsLeases(t *testing.T) {
	inMemory(t, func(t *testing.T, _ *sluice.Broker, s *sluice.Stream) {
		must(t, s.Group("g").Configure(t.Context(), sluice.AckWait(time.Second)))
		publish(t, s, "long")
		var attempts atomic.Int32
		handleFor(t, s.Group("g"), time.Minute, func(context.Context, *sluice.Delivery) error {
			attempts.Add(1)
			time.Sleep(30 * time.Second)
			return nil
		}, sluice.Workers(2))
		wantEqual(t, attempts.Load(), 1)
	})
}

func TestBusyPoolGivesBackWhatItFetchedAhead(t *testing.T) {
	inMemory(t, func(t *testing.T, _ *sluice.Broker, s *sluice.Stream) {
		publish(t, s, strings.Repeat("quick ", 20)+"slow "+strings.Repeat("quick ", 20))
		handleFor(t, s.Group("g"), time.Second, func(ctx context.Context, d *sluice.Delivery) error {
			if string(d.Body) == "slow" {
				time.Sleep(500 * time.Millisecond)
				if info, err := s.Group("g").Info(ctx); err != nil || info.InFlight != 1 {
					t.Errorf("%d are in flight: %v", info.InFlight, err)
				}
			} else if d.Attempt != 1 {
				t.Errorf("offset %d came as attempt %d", d.Offset, d.Attempt)
			}
			return nil
		})
		wantCounts(t, s.Group("g"), 0, 0)
	})
}

func TestCloseEndsBusyPool(t *testing.T) {
	inMemory(t, func(t *testing.T, b *sluice.Broker, s *sluice.Stream) {
		publish(t, s, "x")
		time.AfterFunc(time.Second, func() { _ = b.Close() })
		wantError(t, s.Group("g").Handle(t.Context(), func(ctx context.Context, _ *sluice.Delivery) error {
			<-ctx.Done()
			return nil
		}), sluice.ErrClosed)
	})
}

func TestPermanentErrorMakesADeadLetterThatCanBeRedriven(t *testing.T) {
	inMemory(t, func(t *testing.T, b *sluice.Broker, s *sluice.Stream) {
		must(t, s.Configure(t.Context(), sluice.Retain(sluice.Unacked)))
		must(t, errorOf(s.Publish(t.Context(), sluice.Message{Key: []byte("k"), Body: []byte("x"), Headers: []sluice.Header{{Name: "h"}}})))
		handleFor(t, s.Group("g"), time.Second, func(context.Context, *sluice.Delivery) error {
			return fmt.Errorf("parse: %w", sluice.Permanent(errors.New("not JSON")))
		})
		next, _ := puller(t, b.Stream("s.dead").Read(t.Context(), sluice.Oldest()))
		letter := next()
		wantEqual(t, fmt.Sprintf("%s, %s, %s", letter.Body, letter.Header("dead-reason"), letter.Header("dead-error")), "x, rejected, parse: not JSON")
		moved, err := b.Stream("s.dead").Redrive(t.Context(), 0)
		must(t, err)
		next, _ = puller(t, s.Read(t.Context(), sluice.Oldest()))
		wantEqual(t, fmt.Sprintf("%d %s", moved, next().Message), "1 {k x [{h }]}")
	})
}

func TestTransactionFailsWholeForALateConsumer(t *testing.T) {
	inMemory(t, func(t *testing.T, b *sluice.Broker, s *sluice.Stream) {
		g, out := s.Group("g"), b.Stream("out")
		must(t, g.Configure(t.Context(), sluice.AckWait(time.Second)))
		publish(t, s, "x")
		first, _ := puller(t, g.Messages(t.Context()))
		second, _ := puller(t, g.Messages(t.Context()))
		late, prompt := first(), second()
		finish := func(d *sluice.Delivery, result string) error {
			tx := b.Begin()
			tx.Publish(out, sluice.Message{Body: []byte(result)})
			tx.Ack(d)
			return errorOf(tx.Commit(t.Context()))
		}
		wantError(t, late.Extend(t.Context()), sluice.ErrNotOwner)
		wantError(t, finish(late, "late"), sluice.ErrNotOwner)
		must(t, finish(prompt, "prompt"))
		wantError(t, finish(prompt, "again"), sluice.ErrNotOwner)
		wantEqual(t, bodies(t, out.Read(t.Context(), sluice.Oldest())), "prompt")
	})
}

func TestFanOutWaitsForRoomInEveryStream(t *testing.T) {
	inMemory(t, func(t *testing.T, b *sluice.Broker, s *sluice.Stream) {
		other := b.Stream("other")
		must(t, errors.Join(s.Configure(t.Context(), sluice.Capacity(1)), other.Configure(t.Context())))
		publish(t, s, "old")
		committed := make(chan error)
		go func() {
			tx := b.Begin()
			tx.Publish(other, sluice.Message{})
			tx.Publish(s, sluice.Message{})
			committed <- errorOf(tx.Commit(t.Context()))
		}()
		synctest.Wait()
		wantEqual(t, streamInfo(t, other).Length, 0)
		// This frees the room that it takes, so it must not queue behind the fan-out.
		next, _ := puller(t, s.Group("g").Messages(t.Context()))
		tx := b.Begin()
		tx.Ack(next())
		tx.Publish(s, sluice.Message{})
		must(t, errorOf(tx.Commit(t.Context())))
		must(t, next().Ack(t.Context()))
		must(t, <-committed)
		wantEqual(t, streamInfo(t, other).Length, 1)
	})
}

func TestRemovedMessagesLeaveNoPendingEntries(t *testing.T) {
	inMemory(t, func(t *testing.T, _ *sluice.Broker, s *sluice.Stream) {
		publish(t, s, "a b c")
		next, leave := puller(t, s.Group("g").Batches(t.Context(), 9))
		next()
		leave()
		must(t, s.Configure(t.Context(), sluice.MaxLen(1)))
		next, _ = puller(t, s.Group("g").Batches(t.Context(), 9))
		must(t, next().Ack(t.Context()))
		wantCounts(t, s.Group("g"), 0, 0)
	})
}

func TestPartitionHandleCannotChangeTheWholeStream(t *testing.T) {
	inMemory(t, func(t *testing.T, b *sluice.Broker, s *sluice.Stream) {
		must(t, s.Configure(t.Context(), sluice.Partitions(2)))
		wantError(t, s.Partition(1).Delete(t.Context()), sluice.ErrPartition)
		wantError(t, s.Partition(1).Configure(t.Context(), sluice.MaxLen(1)), sluice.ErrPartition)
		wantError(t, errorOf(b.Stream("s/1").Partition(0).Publish(t.Context(), sluice.Message{})), sluice.ErrPartition)
		wantError(t, lastError(s.Partition(2).Follow(t.Context(), sluice.New())), sluice.ErrPartition)
	})
}
