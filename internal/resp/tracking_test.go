package resp

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
)

func startTracker(s *testServer, options string) *client {
	c := s.connect()
	c.send("HELLO 3", "CLIENT TRACKING ON "+options)
	c.expect("[...]", "OK")
	return c
}

func TestInvalidationKeepsItsPlaceInAPipeline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startTracker(setup{}.start(t), "")
		c.send("XLEN log", "XADD log 1 n 1", "XLEN log", "PING")
		c.expect("0", "1-0", "[invalidate [log]]", "1", "PONG")
	})
}

func TestInvalidationFollowsTheReplyOfABlockedRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := setup{}.start(t)
		c := startTracker(s, "BCAST")
		c.send("XREAD BLOCK 0 STREAMS log $")
		synctest.Wait()
		s.connect().do("XADD log 1 n 1", "1-0")
		c.expect("[log [[1-0 [n 1]]]]", "[invalidate [log]]")
	})
}

func TestTrackingTableIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := setup{}.start(t)
		c, suffix := startTracker(s, ""), text(maxTrackedBytes/100)
		for i := range 99 {
			c.do(fmt.Sprint("XLEN ", i, suffix), "0")
		}
		c.do("XLEN last"+suffix, "0")
		c.expect("[invalidate [..." + suffix + "]]")
		c.do("INFO stats", "...tracking_total_keys:99\r\n...")
		must(t, c.Close())
		synctest.Wait()
		s.connect().do("INFO", "...tracking_clients:0\r\n...tracking_total_keys:0\r\n...")
	})
}

func TestTooManyInvalidationsBecomeOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := setup{}.start(t)
		c, writer := startTracker(s, "BCAST"), s.connect()
		requests := []string{"MULTI"}
		for i := range maxInvalidationBytes / 10_000 {
			requests = append(requests, fmt.Sprint("XADD ", i, strings.Repeat("k", 10_000), " 1 n 1"))
		}
		writer.send(append(requests, "EXEC")...)
		c.expect("[invalidate nil]")
		must(t, writer.Close())
	})
}
