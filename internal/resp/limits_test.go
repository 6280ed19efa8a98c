package resp

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/engine/pubsub"
	"github.com/sluice/sluice/internal/outbox"
)

func text(size int) string { return strings.Repeat("x", size) }

func smallBudget() setup { return setup{engine: engine.Options{MemoryBudget: engine.MinMemoryBudget}} }

func TestMalformedRequestsEndOnlyTheirConnection(t *testing.T) {
	for request, want := range map[string]string{
		"*1\r\n$16777217\r\n":    "invalid bulk length: 16777217 is over the limit of 16777216 bytes (see --max-message-size)",
		"*1048577\r\n":           "invalid multibulk length: 1048577 is over the limit of 1048576 arguments",
		"*1\r\n\r\n":             "expected '$', got ' '",
		text(maxInline) + "\r\n": "too big inline request",
	} {
		synctest.Test(t, func(t *testing.T) {
			s := setup{}.start(t)
			c := s.connect()
			c.write([]byte("XADD log 1 n 1\r\n" + request + "XADD log 2 n 2\r\n"))
			c.expect("1-0", "error ERR Protocol error: "+want, "closed")
			s.connect().do("XLEN log", "1")
		})
	}
}

func TestSenderOfAnOversizedRequestHearsWhy(t *testing.T) {
	c := setup{tcp: true, engine: engine.Options{MaxMessageSize: 1 << 20}}.start(t).connect()
	_, _ = c.Write(encode("XADD log * body " + text(8<<20))) // only the reply matters
	c.expect("error ERR Protocol error: invalid bulk length: ...")
}

func TestWebRequestRunsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := setup{}.start(t)
		c, start := s.connect(), time.Now()
		c.write([]byte("GET / HTTP/1.1\r\nXADD log 1 n 1\r\nHost: localhost\r\n\r\nXADD log 2 n 2\r\n"))
		c.expect("closed")
		if time.Since(start) > lingerQuiet {
			t.Error("closed only after", time.Since(start))
		}
		s.connect().do("XLEN log", "0")
	})
}

func TestClientLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := setup{server: Options{MaxClients: 1}}.start(t)
		first := s.connect()
		first.do("PING", "PONG")
		s.connect().expect("error ERR max number of clients reached", "closed")
		must(t, first.Close())
		synctest.Wait()
		s.connect().do("INFO stats", "...rejected_connections:1...")
	})
}

func TestBuffersAreChargedAndGivenBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := smallBudget().start(t)
		memory, c := s.engine.Memory(), s.connect()
		c.do("MULTI", "OK")
		c.do("ECHO "+text(1<<20), "QUEUED")
		if memory.Used() < 2<<20-2*allowance {
			t.Error("the input and the queue cost only", memory.Used())
		}
		c.do("DISCARD", "OK")
		time.Sleep(3 * shrinkEvery)
		if memory.Used() != 0 {
			t.Error("an idle connection still costs", memory.Used())
		}

		for memory.TryCharge(1 << 10) {
		}
		c.do("MULTI", "OK")
		c.do("ECHO "+text(allowance/2), "QUEUED")
		c.do("ECHO "+text(allowance*3/4), "error OOM the memory budget has no room for the queued commands")
		c.do("EXEC", "error EXECABORT")
		c.do("ECHO "+text(1<<20), "error OOM the server has no memory to spare for a request this large")
		c.expect("closed")
	})
}

func TestTransactionLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := setup{}.start(t)
		c, echo := s.connect(), encode("ECHO "+text(1<<20))
		c.do("MULTI", "OK")
		for range maxQueuedBytes>>20 - 1 {
			c.write(echo)
			c.expect("QUEUED")
		}
		c.write(echo)
		c.expect("error ERR the queued commands would take more than the limit of 67108864 bytes")
		c.do("EXEC", "error EXECABORT")

		watch := []string{"WATCH"}
		for i := range maxWatchBytes / interestCost("") {
			watch = append(watch, fmt.Sprint(i))
		}
		c.do(strings.Join(watch, " "), "error ERR the watched keys would take more than ...")
		c.send("MULTI", "EXEC")
		c.expect("OK", "nil")
		must(t, c.Close())
		synctest.Wait()
		if used := s.engine.Memory().Used(); used != 0 {
			t.Error("still charged:", used)
		}
	})
}

func TestPipelineWrittenBeforeAnythingIsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const n = 5000
		c, value := setup{}.start(t).connect(), text(1000)
		c.write(bytes.Repeat(encode("ECHO "+value), n))
		c.expect(slices.Repeat([]string{value}, n)...)
	})
}

func TestClientThatStopsReading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		o := smallBudget()
		o.server.Logger = slog.New(slog.NewTextHandler(&log, nil))
		s := o.start(t)
		other, stuck := s.connect(), s.connect()
		other.do("XADD log 1 body "+text(500_000), "1-0")
		time.Sleep(3 * shrinkEvery)
		before := s.engine.Memory().Used()
		stuck.write(bytes.Repeat(encode("XRANGE log - +"), 50))
		time.Sleep(time.Second)
		if backlog := s.client(2).out.Backlog(); backlog <= outbox.SoftLimit || backlog > engine.MinMemoryBudget {
			t.Error("backlog:", backlog)
		}
		other.do("XLEN log", "1")
		time.Sleep(2 * time.Minute)
		other.do("INFO clients", "...connected_clients:1\r\n...")
		if used := s.engine.Memory().Used(); used != before {
			t.Errorf("charged %d, and %d before", used, before)
		}
		s.close()
		if !strings.Contains(log.String(), outbox.ErrStalled.Error()) {
			t.Error("log:", log.String())
		}
	})
}

func TestIdleConnectionsAreCheap(t *testing.T) {
	inUse := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	synctest.Test(t, func(t *testing.T) {
		const n, limit = 100, 16 << 10
		s, request := setup{}.start(t), bytes.Repeat(encode("XADD log MAXLEN 1 * body "+text(100)), 500)
		before := inUse()
		for range n {
			nc := s.dial()
			go func() { _, _ = io.Copy(io.Discard, nc) }()
			_, err := nc.Write(request)
			must(t, err)
			time.Sleep(time.Millisecond)
		}
		s.connect().do("DEL log", "1")
		time.Sleep(3 * shrinkEvery)
		if each := (inUse() - before) / n; each > limit+8<<10 { // io.Copy has a buffer too
			t.Error("bytes for each connection:", each)
		}
	})
}

func TestPipelineSharesOneBlockTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := setup{}.start(t).connect()
		c.do("SLUICE.STREAM SET q capacity 1", "OK")
		start := time.Now()
		c.send("XADD q 1 n 1", "XADD q 2 n 2", "XADD q 3 n 3", "XADD q 4 n 4")
		c.expect("1-0", "error FULL ...", "error FULL ...", "error FULL ...")
		if waited := time.Since(start); waited != 2*time.Second {
			t.Error("the pipeline took", waited)
		}
	})
}

func TestBlockedProducerIsNotReadWithoutEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := smallBudget().start(t)
		producer, admin := s.connect(), s.connect()
		admin.do("SLUICE.STREAM SET q capacity 1 block-timeout 0 max-len 2", "OK")
		const count = 400 // which is more than the budget
		go func() { _, _ = producer.Write(bytes.Repeat(encode("XADD q * n "+text(50_000)), count)) }()
		producer.expect("...-0")
		time.Sleep(time.Hour)
		admin.do("SLUICE.STREAM SET q capacity none", "OK")
		producer.expect(slices.Repeat([]string{"946...-..."}, count-1)...)
	})
}

func TestHalfSentRequestGivesItsMemoryBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := setup{}.start(t)
		large, small, before := s.connect(), s.connect(), s.engine.Memory().Used()
		request := encode("SET k " + text(1<<20))
		large.write(request[:len(request)/2])
		small.write([]byte("*1\r\n$4\r\nPI"))
		time.Sleep(inputPatience - shrinkEvery)
		large.write(request[len(request)/2:][:1])
		time.Sleep(inputPatience - shrinkEvery)
		if large.hasInput() || s.engine.Memory().Used() == before {
			t.Fatal("a request that is still arriving was dropped")
		}
		time.Sleep(inputPatience)
		large.expect("error ERR Protocol error: a large request stopped ...", "closed")
		synctest.Wait()
		if used := s.engine.Memory().Used(); used != before {
			t.Errorf("%d bytes stay charged", used-before)
		}
		small.write([]byte("NG\r\n"))
		small.expect("PONG")
	})
}

func TestSubscriberThatFallsBehindIsClosedAndCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := setup{}.start(t)
		stuck, reading, publisher := s.connect(), s.connect(), s.connect()
		stuck.do("SUBSCRIBE news", "[subscribe news 1]")
		reading.do("SUBSCRIBE news", "[subscribe news 1]")
		for range 40 {
			publisher.do("PUBLISH news "+text(1<<20), "...")
			reading.expect("[message news x...]")
			synctest.Wait()
		}
		publisher.do("PUBSUB NUMSUB news", "[news 1]")
		publisher.do("INFO stats", "...client_output_buffer_limit_disconnections:1...")
	})
}

func TestUnreadRepliesLeaveRoomForProducers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := smallBudget().start(t)
		producer := s.connect()
		producer.do("XADD log 1 n "+text(1<<20), "1-0")
		for range 4 {
			s.connect().send(slices.Repeat([]string{"XRANGE log - +"}, 20)...)
		}
		time.Sleep(10 * time.Second)
		producer.do("XADD log 2 n "+text(2<<20), "2-0")
	})
}

func TestFullBrokerStillMoves(t *testing.T) {
	c := smallBudget().start(t).connect()
	for _, size := range []int{30000, 100} {
		for got := ""; !strings.HasPrefix(got, "error"); got = c.next() {
			c.send("RPUSH jobs " + strings.Repeat("x", size))
		}
	}
	c.do("LMOVE jobs processing LEFT RIGHT", "xxx...")
}

func TestPatternMatchingIsBounded(t *testing.T) {
	s := setup{}.start(t)
	c, other := s.connect(), s.connect()
	c.do("PUBLISH "+text(pubsub.MaxChannel)+" m", "0")
	c.do("PUBLISH "+text(pubsub.MaxChannel+1)+" m", "error ERR a channel name ...")
	const each = 512
	for i := range pubsub.MaxAfterStar / each {
		c.succeed("PSUBSCRIBE " + strconv.Itoa(i) + "*" + text(each))
	}
	other.do("PSUBSCRIBE *x", "error ERR the subscribed patterns ...")
	other.succeed("PSUBSCRIBE prefix*")
	other.succeed("PSUBSCRIBE 0*" + text(each))
	c.succeed("PUNSUBSCRIBE 1*" + text(each))
	other.succeed("PSUBSCRIBE *x")
}
