package resp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/internal/disk/disktest"
)

func TestRequestsArrivingByteByByte(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := setup{}.start(t).connect()
		for b := range slices.Chunk(append(encode("MULTI", "XADD log 1 n 1"), "\r\nXRANGE log - +\nEXEC\r\n"...), 1) {
			c.write(b)
		}
		c.expect("OK", "QUEUED", "QUEUED", "[1-0 [[1-0 [n 1]]]]")
	})
}

func TestHalfCloseAfterAPipeline(t *testing.T) {
	const n = 3 * maxBatchSteps
	o := onDisk(disktest.New(1))
	o.tcp = true
	c := o.start(t).connect()
	c.write(bytes.Repeat(encode("XADD log 1-* n 1"), n))
	c.send("XREAD BLOCK 0 STREAMS log $", "PING")
	must(t, c.Conn.(*net.TCPConn).CloseWrite())
	for i := range n {
		c.expect(fmt.Sprint("1-", i))
	}
	c.expect("closed")
}

func TestLongPipelineBehindABlockedCommand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := setup{}.start(t)
		c, value := s.connect(), text(100)
		c.send("XREAD BLOCK 0 STREAMS log $", "ECHO first")
		c.write(bytes.Repeat(encode("ECHO "+value), 2000))
		time.Sleep(3 * shrinkEvery)
		s.connect().do("XADD log 1 n 1", "1-0")
		c.expect("[[log [[1-0 [n 1]]]]]", "first")
		c.expect(slices.Repeat([]string{value}, 2000)...)
	})
}

func TestShutdownSendsWhatWasDecided(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := disktest.New(1)
		s := onDisk(d).start(t)
		idle, blocked, producer := s.connect(), s.connect(), s.connect()
		blocked.send("XREAD BLOCK 0 STREAMS other $", "XADD log 9 n 9")
		synctest.Wait()
		resume := holdWrites(d)
		producer.send("XADD log 1 n 1")
		synctest.Wait()
		time.AfterFunc(time.Second, func() { resume(nil) })
		go s.close()
		producer.expect("1-0", "closed")
		blocked.expect("nil", "closed")
		idle.expect("closed")
	})
}

func TestShutdownGivesUpOnAClientThatDoesNotRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := setup{}.start(t)
		s.connect().send("PING")
		synctest.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		if err := s.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != time.Second {
			t.Fatal(err, time.Since(start))
		}
	})
}

// TestConcurrentWork is for the race detector as much as for its count.
func TestConcurrentWork(t *testing.T) {
	const workers, batches, each = 4, 50, 10
	o := onDisk(disktest.New(1))
	o.tcp = true
	s := o.start(t)
	admin := s.connect()
	admin.do("XGROUP CREATE q g 0 MKSTREAM", "OK")
	var running sync.WaitGroup
	for i := range workers {
		producer, consumer := s.connect(), s.connect()
		running.Go(func() {
			for range batches {
				producer.send(append(slices.Repeat([]string{"XADD q * n 1"}, each), "CLIENT LIST")...)
				producer.expect(append(slices.Repeat([]string{"...-..."}, each), "id=...")...)
			}
		})
		running.Go(func() {
			for acked := 0; acked < batches*each; {
				consumer.send(fmt.Sprintf("XREADGROUP GROUP g c%d COUNT 1 BLOCK %d STREAMS q >", i, i%2))
				if got := consumer.next(); got != "nil" {
					id, _, _ := strings.Cut(strings.TrimPrefix(got, "[[q [["), " ")
					consumer.do("XACK q g "+id, "1")
					acked++
				}
			}
		})
	}
	running.Wait()
	admin.do("XINFO GROUPS q", fmt.Sprintf("[[... pending 0 ... entries-read %d lag 0]]", workers*batches*each))
}

// roundTrips returns a function that sends requests over a socket and discards the replies.
func roundTrips(t testing.TB, requests ...string) func() {
	c, request := setup{tcp: true}.start(t).connect(), encode(append(requests, "ECHO end")...)
	c.do("XGROUP CREATE q g 0 MKSTREAM", "OK")
	buf := make([]byte, 1<<20)
	return func() {
		c.write(request)
		for n := 0; !bytes.HasSuffix(buf[:n], []byte("end\r\n")); {
			more, err := io.ReadAtLeast(c, buf[n:], 1)
			must(t, err)
			n += more
		}
	}
}

func TestMessagesCostNoAllocations(t *testing.T) {
	const n = 500
	requests := slices.Repeat([]string{"XADD q MAXLEN ~ 1000 * n 1"}, n)
	requests = append(requests, "XREADGROUP GROUP g c NOACK STREAMS q >")
	requests = append(requests, slices.Repeat([]string{"XACK q g 1-1"}, n)...)
	roundTrip := roundTrips(t, requests...)
	for range 10 {
		roundTrip()
	}
	if allocations := testing.AllocsPerRun(100, roundTrip); allocations > n/10 {
		t.Errorf("%v allocations for %d messages", allocations, n)
	}
}

func BenchmarkPipelinedXADD(b *testing.B) {
	const depth = 64
	roundTrip := roundTrips(b, append(slices.Repeat([]string{"XADD q * body " + text(100)}, depth), "XTRIM q MAXLEN 0")...)
	b.ReportAllocs()
	for b.Loop() {
		roundTrip()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*depth), "ns/XADD")
}
