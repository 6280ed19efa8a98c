package sluice_test

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice"
)

func TestDirectoryOutlivesBroker(t *testing.T) {
	dir := t.TempDir()
	b, err := sluice.Open(dir)
	must(t, err)
	wantError(t, errorOf(sluice.Open(dir)), sluice.ErrLocked)
	publish(t, b.Stream("s"), "done held")
	next, _ := puller(t, b.Stream("s").Group("g").Messages(t.Context()))
	must(t, next().Ack(t.Context()))
	held := next()
	must(t, b.Close())
	wantError(t, held.Ack(t.Context()), sluice.ErrClosed)

	b, err = sluice.Open(dir)
	must(t, err)
	defer func() { must(t, b.Close()) }()
	next, _ = puller(t, b.Stream("s").Group("g").Messages(t.Context()))
	again := next()
	wantEqual(t, fmt.Sprintf("%s %d", again.Body, again.Attempt), "held 2")
}

func TestMessagesComeBackAsCopies(t *testing.T) {
	inMemory(t, func(t *testing.T, _ *sluice.Broker, s *sluice.Stream) {
		message := func() sluice.Message {
			return sluice.Message{Key: []byte{}, Body: []byte("body"), Headers: []sluice.Header{{Name: "h", Value: []byte("1")}, {Name: "h", Value: []byte("2")}}}
		}
		sent := message()
		must(t, errorOf(s.Publish(t.Context(), sent)))
		clear(sent.Body)
		for range 2 {
			next, _ := puller(t, s.Read(t.Context(), sluice.Oldest()))
			got := next()
			if !reflect.DeepEqual(got.Message, message()) || string(got.Header("h")) != "1" || !got.Time.Equal(time.Now()) {
				t.Fatalf("got %+v", got)
			}
			clear(got.Body)
		}
	})
}

func TestReadStarts(t *testing.T) {
	inMemory(t, func(t *testing.T, b *sluice.Broker, s *sluice.Stream) {
		publish(t, s, "a b")
		time.Sleep(time.Second)
		later, receipts := time.Now(), publish(t, s, "c d")
		id, err := sluice.ParseID(receipts[1].ID.String())
		must(t, err)
		for start, want := range map[sluice.Start]string{
			sluice.Oldest(): "a b c d", sluice.New(): "", sluice.Last(3): "b c d", sluice.Last(9): "a b c d",
			sluice.FromOffset(1): "b c d", sluice.FromOffset(9): "", sluice.FromID(id): "d", sluice.FromTime(later): "c d",
		} {
			wantEqual(t, bodies(t, s.Read(t.Context(), start)), want)
		}
		wantError(t, lastError(b.Stream("typo").Read(t.Context(), sluice.Oldest())), sluice.ErrNoStream)
	})
}

func TestReadEndsWhereTheStreamDidAtFirst(t *testing.T) {
	inMemory(t, func(t *testing.T, _ *sluice.Broker, s *sluice.Stream) {
		publish(t, s, strings.Repeat("x ", 1000))
		count := 0
		for _, err := range s.Read(t.Context(), sluice.Oldest()) {
			must(t, err)
			publish(t, s, "more")
			count++
		}
		wantEqual(t, count, 1000)
	})
}

func TestFollowWaitsForStreamAndNoticesItsDeletion(t *testing.T) {
	inMemory(t, func(t *testing.T, _ *sluice.Broker, s *sluice.Stream) {
		seen := make(chan string)
		go func() {
			for r, err := range s.Follow(t.Context(), sluice.New()) {
				if err != nil {
					seen <- err.Error()
				} else {
					seen <- string(r.Body)
				}
			}
		}()
		synctest.Wait()
		publish(t, s, "a")
		wantEqual(t, <-seen, "a")
		must(t, s.Configure(t.Context(), sluice.Partitions(2)))
		publish(t, s.Partition(1), "b")
		synctest.Wait()
		must(t, s.Delete(t.Context()))
		publish(t, s, "of another stream")
		wantEqual(t, <-seen+", "+<-seen, `b, stream "s": no such stream`)
	})
}

func TestWaitsEnd(t *testing.T) {
	inMemory(t, func(t *testing.T, b *sluice.Broker, s *sluice.Stream) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		wantEqual(t, lastError(s.Follow(ctx, sluice.New())), context.DeadlineExceeded)
		wantError(t, errorOf(s.Publish(ctx, sluice.Message{})), context.DeadlineExceeded)
		time.AfterFunc(time.Second, func() { _ = b.Close() })
		wantError(t, lastError(s.Group("g").Messages(t.Context())), sluice.ErrClosed)
	})
}

func TestKeyKeepsItsPartition(t *testing.T) {
	inMemory(t, func(t *testing.T, b *sluice.Broker, s *sluice.Stream) {
		must(t, s.Configure(t.Context(), sluice.Partitions(8)))
		key := []byte("customer")
		receipts, err := s.PublishBatch(t.Context(), []sluice.Message{{Key: key, Body: []byte("1")}, {Key: key, Body: []byte("2")}})
		must(t, err)
		wantEqual(t, bodies(t, s.Partition(receipts[0].Partition).Read(t.Context(), sluice.Oldest())), "1 2")
		wantEqual(t, bodies(t, b.Stream(fmt.Sprint("s/", receipts[0].Partition)).Read(t.Context(), sluice.Oldest())), "1 2")
		for _, missing := range []int{-1, 8} {
			wantError(t, errorOf(s.Partition(missing).Publish(t.Context(), sluice.Message{})), sluice.ErrPartition)
		}
	})
}

func TestConfigureAndInfo(t *testing.T) {
	inMemory(t, func(t *testing.T, b *sluice.Broker, s *sluice.Stream) {
		must(t, s.Configure(t.Context(), sluice.MaxLen(2), sluice.MaxAge(time.Hour), sluice.MaxBytes(1<<20), sluice.Durability(sluice.Async)))
		must(t, s.Configure(t.Context(), sluice.MaxBytes(0)))
		wantError(t, s.Configure(t.Context(), sluice.MaxLen(9), sluice.MaxAge(-time.Second)), sluice.ErrOption)
		publish(t, s, "a b c")
		info, err := s.Info(t.Context())
		must(t, err)
		wantEqual(t, fmt.Sprint(info.Durability, info.MaxAge, info.MaxBytes, info.MaxLen, info.Length, info.Removed["over-limit"]), "async1h0m0s 0 2 2 1")
		names, err := b.Streams(t.Context())
		must(t, err)
		wantEqual(t, fmt.Sprint(names), "[s]")
	})
}

func TestOversizedBatchChangesNothing(t *testing.T) {
	b, err := sluice.OpenMemory(sluice.MaxMessageSize(10))
	must(t, err)
	defer func() { must(t, b.Close()) }()
	s := b.Stream("s")
	publish(t, s, "exactly-10")
	wantError(t, errorOf(s.PublishBatch(t.Context(), []sluice.Message{{}, {Body: make([]byte, 11)}})), sluice.ErrTooLarge)
	wantEqual(t, bodies(t, s.Read(t.Context(), sluice.Oldest())), "exactly-10")
}
