// Package outbox holds a connection's replies until the journal has committed
// what they show, and then sends them in order. It imports only package journal.
//
// The journal's committer does the sending, which saves waking a goroutine for
// each reply. It never waits for a client: what the socket does not take at
// once is left to a goroutine that lives only while there is such a backlog.
package outbox

import (
	"errors"
	"net"
	"sync"

	"github.com/sluice/sluice/internal/journal"
)

// Journal is the part of journal.Journal that says when replies may leave.
type Journal interface {
	Committed() journal.Position
	Notify(at journal.Position, w journal.Waiter)
}

// Budget is the memory that large backlogs are charged to.
type Budget interface {
	TryCharge(bytes int64) bool
	Release(bytes int64)
}

// ErrStalled means that the client stopped reading its replies.
var ErrStalled = errors.New("the client has read none of its replies for a minute")

// hold keeps the bytes before end, counted from the first ever queued, back
// until position is committed.
type hold struct {
	position journal.Position
	end      int64
}

// Outbox is the output side of one connection. Abort and Backlog may be called
// from anywhere; the other methods belong to one goroutine.
type Outbox struct {
	conn    net.Conn
	direct  *directWriter // nil if the connection has no non-blocking write
	journal Journal
	budget  Budget
	// changed tells a waiting owner to look again.
	changed chan struct{}
	helpers sync.WaitGroup

	// mu is never held during a write or a call to Notify.
	mu    sync.Mutex
	bytes queue
	holds []hold
	// sent <= ready <= queued. Bytes up to ready are committed.
	sent, ready, queued int64
	// stalledAt is what sent was when the client was last found not to be reading.
	stalledAt int64
	charged   int64
	// writing is set while some goroutine has taken on sending all that is ready.
	writing bool
	// notified is set while the journal owes a call to Committed.
	notified bool
	err      error
}

// New returns an outbox that writes to conn, and closes it if it fails.
func New(conn net.Conn, j Journal, budget Budget) *Outbox {
	return &Outbox{
		conn: conn, direct: newDirectWriter(conn), journal: j, budget: budget,
		changed: make(chan struct{}, 1), stalledAt: -1,
	}
}

// Send queues a copy of data, to leave once position is committed. It waits if
// the client is too far behind. After an error nothing more is sent.
func (o *Outbox) Send(data []byte, position journal.Position) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.err != nil {
		return o.err
	}
	o.bytes.push(data)
	o.queued += int64(len(data))
	if n := len(o.holds); n > 0 && o.holds[n-1].position >= position {
		o.holds[n-1].end = o.queued
	} else {
		o.holds = append(o.holds, hold{position, o.queued})
	}
	o.advance(len(data)/blockSize + 2)
	return o.throttle()
}

// Committed implements journal.Waiter.
func (o *Outbox) Committed(err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.notified = false
	if err != nil {
		o.fail(err)
		return
	}
	o.advance(1)
}

// advance sends what has been committed, in a limited number of writes that
// cannot block, and asks to hear about the rest.
func (o *Outbox) advance(writes int) {
	committed, released := o.journal.Committed(), 0
	for ; released < len(o.holds) && o.holds[released].position <= committed; released++ {
		o.ready = o.holds[released].end
	}
	o.holds = o.holds[:copy(o.holds, o.holds[released:])]
	if !o.writing && o.sendable() {
		o.writeWithoutBlocking(writes)
	}
	if len(o.holds) > 0 && !o.notified && o.err == nil {
		o.notified = true
		position := o.holds[0].position
		o.mu.Unlock()
		o.journal.Notify(position, o)
		o.mu.Lock()
	}
}

func (o *Outbox) sendable() bool { return o.sent < o.ready && o.err == nil }

func (o *Outbox) writeWithoutBlocking(writes int) {
	o.writing = true
	for ; o.direct != nil && writes > 0 && o.sendable(); writes-- {
		if !o.write(o.direct.write) {
			break
		}
	}
	if o.writing = o.sendable(); o.writing {
		o.helpers.Go(o.drain)
	}
}

func (o *Outbox) drain() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.sendable() {
		o.write(o.conn.Write)
	}
	o.writing = false
}

// write sends from the first block, and reports whether the socket took it all.
func (o *Outbox) write(to func([]byte) (int, error)) bool {
	data := o.bytes.front(o.ready - o.sent)
	o.mu.Unlock()
	n, err := to(data)
	o.mu.Lock()
	if err != nil {
		o.fail(err)
	}
	if o.err != nil {
		return false
	}
	o.bytes.pop(n)
	o.sent += int64(n)
	o.refund()
	o.signal()
	return n == len(data)
}

func (o *Outbox) signal() {
	select {
	case o.changed <- struct{}{}:
	default:
	}
}

// Abort drops what is unsent and closes the connection, without waiting.
func (o *Outbox) Abort() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.fail(net.ErrClosed)
}

func (o *Outbox) fail(err error) {
	if o.err != nil {
		return
	}
	o.err = err
	o.bytes, o.holds, o.queued, o.ready = queue{}, nil, o.sent, o.sent
	o.refund()
	o.signal()
	// Closing ends the owner's read. It can wait, for TLS, so the committer must not do it.
	o.helpers.Go(func() { _ = o.conn.Close() })
}

// Close is Abort, and waits until the outbox has no goroutine left.
func (o *Outbox) Close() {
	o.Abort()
	o.helpers.Wait()
}

// Backlog is the number of bytes that have not been sent.
func (o *Outbox) Backlog() int64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.queued - o.sent
}

// Shrink gives back the buffers of an empty outbox, and reports whether it was empty.
func (o *Outbox) Shrink() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.sent == o.queued {
		o.bytes, o.holds = queue{}, nil
	}
	return o.sent == o.queued
}
