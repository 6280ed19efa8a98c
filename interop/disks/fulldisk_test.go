//go:build linux && root

package disks

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sluice/sluice/interop/peers"
	"github.com/sluice/sluice/interop/wire"
)

const (
	smallDisk     = 256 * mib
	messageSize   = 32 << 10
	resumeTimeout = 30 * time.Second
)

func TestDiskFilledByTheBroker(t *testing.T) {
	q := newQueue(t)
	// The second round shows that the space, and the reserve, came back.
	for range 2 {
		q.addUntilRefused()
		if taken := len(q.waiting) * messageSize; taken < smallDisk/8 {
			t.Fatalf("refused with only %d MiB waiting on a disk of %d", taken/mib, smallDisk/mib)
		}
		q.drain()
		q.resume()
	}
	q.cutPower()
	q.drain()
}

func TestDiskFilledByAnotherFile(t *testing.T) {
	q := newQueue(t)
	q.addSome()
	filler := filepath.Join(q.disk.mount, "filler")
	fill(t, filler)
	q.addUntilRefused()
	q.drain()
	check(t, os.Remove(filler))
	q.resume()
	q.cutPower()
	q.drain()
}

func TestPowerCutWhileTheDiskIsFull(t *testing.T) {
	q := newQueue(t)
	q.addUntilRefused()
	q.cutPower()
	q.drain()
	q.resume()
	q.drain()
}

// A queue is a stream on a small disk, and the messages that it must hold.
type queue struct {
	t       *testing.T
	disk    *image
	server  *peers.Process
	conn    *wire.Conn
	serial  int
	waiting []int
}

func newQueue(t *testing.T) *queue {
	q := &queue{t: t, disk: newImage(t, smallDisk)}
	q.server = q.disk.start(peers.StartSluice)
	q.conn = connect(t, q.server)
	do(t, q.conn, "SLUICE.STREAM", "SET", "s", "retain", "unacked")
	do(t, q.conn, "XGROUP", "CREATE", "s", "g", "0")
	return q
}

func (q *queue) cutPower() {
	q.disk.cutPower(q.server)
	q.conn = connect(q.t, q.server)
}

// add offers a batch and reports whether all of it was taken. The only
// refusal allowed is one for lack of space.
func (q *queue) add() bool {
	var adds []wire.Command
	first := q.serial + 1
	for range 16 {
		q.serial++
		adds = append(adds, wire.Command{"XADD", "s", "*", "serial", strconv.Itoa(q.serial), "body", body(q.serial, messageSize)})
	}
	replies, err := q.conn.Pipeline(adds...)
	check(q.t, err)
	all := true
	for i, reply := range replies {
		switch {
		case reply.Kind == wire.Bulk:
			q.waiting = append(q.waiting, first+i)
		case reply.Kind == wire.Error && strings.Contains(strings.ToLower(reply.Text), "disk"):
			all = false
		default:
			q.t.Fatalf("XADD got %s, want an ID or an error that names the disk", reply)
		}
	}
	return all
}

func (q *queue) addSome() {
	for len(q.waiting)*messageSize < 8*mib {
		if !q.add() {
			q.t.Fatal("refused on a nearly empty disk")
		}
	}
}

func (q *queue) addUntilRefused() {
	for q.add() {
		if len(q.waiting)*messageSize > smallDisk {
			q.t.Fatal("the broker has taken more than the disk can hold")
		}
	}
	q.t.Logf("refused with %d MiB waiting", len(q.waiting)*messageSize/mib)
}

// resume keeps offering messages until a good many in a row are taken.
func (q *queue) resume() {
	deadline := time.Now().Add(resumeTimeout)
	for inARow := 0; inARow < 16; {
		if q.add() {
			inARow++
			continue
		}
		if time.Now().After(deadline) {
			q.t.Fatalf("still refused %v after space was freed", resumeTimeout)
		}
		inARow = 0
		<-time.After(10 * time.Millisecond)
	}
}

// drain takes and acknowledges exactly the messages that were accepted, in order.
func (q *queue) drain() {
	for {
		entries := delivered(do(q.t, q.conn, "XREADGROUP", "GROUP", "g", "c", "COUNT", "32", "STREAMS", "s", ">"))
		if len(entries) == 0 {
			break
		}
		ack := wire.Command{"XACK", "s", "g"}
		for _, entry := range entries {
			if len(q.waiting) == 0 || entry.Items[1].Field("body").Text != body(q.waiting[0], messageSize) {
				q.t.Fatalf("got %s, want serial %v", entry, q.waiting[:min(1, len(q.waiting))])
			}
			q.waiting = q.waiting[1:]
			ack = append(ack, entry.Items[0].Text)
		}
		if acked := do(q.t, q.conn, ack...).Int(); acked != int64(len(entries)) {
			q.t.Fatalf("acknowledged %d of %d", acked, len(entries))
		}
	}
	if length := do(q.t, q.conn, "XLEN", "s").Int(); len(q.waiting) > 0 || length > 0 {
		q.t.Fatalf("%d accepted messages never came, and the queue holds %d", len(q.waiting), length)
	}
}

// fill grows a file until the disk has no block left.
func fill(t *testing.T, path string) {
	file, err := os.Create(path)
	check(t, err)
	defer func() { check(t, file.Close()) }()
	var size int64
	for chunk := int64(16 * mib); chunk >= 4096; {
		switch err := syscall.Fallocate(int(file.Fd()), 0, size, chunk); {
		case err == nil:
			size += chunk
		case errors.Is(err, syscall.ENOSPC):
			chunk /= 2
		case !errors.Is(err, syscall.EINTR):
			t.Fatal(err)
		}
	}
}
