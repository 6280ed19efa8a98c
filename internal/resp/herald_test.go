package resp

import (
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/sluice/sluice/internal/disk/disktest"
)

func TestSubscribersGetEveryMessageInOrderBetweenTheirOwnReplies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := onDisk(disktest.New(1)).start(t)
		publisher, subscribers := s.connect(), make([]*client, 70)
		for i := range subscribers {
			subscribers[i] = s.connect()
			subscribers[i].do("SUBSCRIBE news", "[subscribe news 1]")
		}
		const messages = 50
		for n := range messages {
			subscribers[n].send("PING")
			publisher.do(fmt.Sprint("PUBLISH news ", n), fmt.Sprint(len(subscribers)))
		}
		for i, c := range subscribers {
			for n, pinged := 0, i < messages; n < messages || pinged; {
				if got := c.next(); got == "[pong ]" && pinged {
					pinged = false
				} else if n++; got != fmt.Sprintf("[message news %d]", n-1) {
					t.Fatalf("subscriber %d got %s in place of message %d", i, got, n-1)
				}
			}
		}
	})
}
