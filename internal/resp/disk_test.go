package resp

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/sluice/sluice/internal/disk/disktest"
)

// holdWrites stalls the disk until resume, whose error the writes then return.
func holdWrites(d *disktest.Disk) (resume func(error)) {
	resumed := make(chan struct{})
	var outcome error
	d.SetFault(func(op disktest.Op, _ string) error {
		if op != disktest.OpWrite && op != disktest.OpSync {
			return nil
		}
		<-resumed
		return outcome
	})
	return func(err error) {
		outcome = err
		close(resumed)
	}
}

func TestNothingShowsBeforeItsCommit(t *testing.T) {
	for _, failure := range []error{nil, errors.New("the disk broke")} {
		synctest.Test(t, func(t *testing.T) {
			d := disktest.New(1)
			s := onDisk(d).start(t)
			producer, reader, blocked, tracking, watching := s.connect(), s.connect(), s.connect(), s.connect(), s.connect()
			producer.do("XADD log 1 n 1", "1-0")
			blocked.send("XREAD BLOCK 0 STREAMS log $")
			tracking.send("HELLO 3", "CLIENT TRACKING ON", "XLEN log")
			tracking.expect("[...]", "OK", "1")
			watching.send("WATCH log", "MULTI")
			watching.expect("OK", "OK")
			synctest.Wait()

			resume := holdWrites(d)
			producer.send("XADD log 2 n 2")
			synctest.Wait()
			reader.send("XLEN log")
			watching.send("EXEC")
			expected := map[*client]string{
				producer: "2-0", reader: "2", blocked: "[[log [[2-0 [n 2]]]]]", tracking: "[invalidate [log]]", watching: "nil",
			}
			for c, want := range expected {
				if c.hasInput() {
					t.Errorf("got %s before the commit of %s", c.next(), want)
				}
			}
			resume(failure)
			for c, want := range expected {
				if failure != nil {
					want = "closed"
				}
				c.expect(want)
			}
		})
	}
}

// coldDisk has streams a and b, each with a group and n messages that only segments hold.
func coldDisk(t *testing.T, n, size int) *disktest.Disk {
	d := disktest.New(1)
	s := onDisk(d).start(t)
	c := s.connect()
	for _, name := range []string{"a", "b"} {
		c.do("XGROUP CREATE "+name+" g 0 MKSTREAM", "OK")
		for i := 1; i <= n; i++ {
			c.do(fmt.Sprintf("XADD %s %d body %s", name, i, text(size)), "...-0")
		}
	}
	s.close()
	return d.AfterPowerCut()
}

func TestColdReadsRunEachCommandOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := onDisk(coldDisk(t, 100, 20)).start(t).connect()
		entry := func(id int) string { return fmt.Sprintf("[%d-0 [body %s]]", id, text(20)) }
		both := func(id int) string { return "[[a [" + entry(id) + "]] [b [" + entry(id) + "]]]" }
		c.send("XADD new 1 n 1", "XREADGROUP GROUP g c COUNT 1 STREAMS a b > >", "XREAD COUNT 1 STREAMS a b 50 50", "XDEL a 70",
			"MULTI", "XADD new 2 n 2", "XREADGROUP GROUP g c COUNT 1 STREAMS a b > >", "XREAD STREAMS new $", "XDEL b 30", "EXEC",
			"XPENDING a g", "XLEN new")
		c.expect("1-0", both(1), both(51), "1",
			"OK", "QUEUED", "QUEUED", "QUEUED", "QUEUED", "[2-0 "+both(2)+" nil 1]",
			"[2 1-0 2-0 [[c 2]]]", "2")
	})
}

func TestUnreadableMessageIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := coldDisk(t, 100, 2000)
		c := onDisk(d).start(t).connect()
		failAfter := func(reads int) {
			d.SetFault(func(op disktest.Op, _ string) error {
				if op == disktest.OpRead {
					if reads--; reads < 0 {
						return errors.New("bad sector")
					}
				}
				return nil
			})
		}
		failAfter(10)
		c.send("PING", "XRANGE a - +", "PING")
		c.expect("PONG", "error ERR ...bad sector...", "PONG")

		// Too much has been sent to take back, so the reply breaks off after the error.
		failAfter(80)
		c.send("XRANGE a - +")
		var all strings.Builder
		_, err := c.r.WriteTo(&all)
		if must(t, err); !matches("*100\r\n...\r\n-ERR ...bad sector...\r\n", all.String()) {
			t.Errorf("the reply ends %q", all.String()[max(0, all.Len()-100):])
		}
		d.SetFault(nil)
	})
}
