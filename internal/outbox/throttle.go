package outbox

import (
	"errors"
	"os"
	"time"

	"github.com/sluice/sluice/internal/journal"
)

const (
	// SoftLimit is the backlog at which the owner waits for a client that is reading.
	SoftLimit = 256 << 10
	// HardLimit is the backlog at which it waits for one that is not. Such a client
	// may be writing a long pipeline, and will read only when all of it is taken.
	HardLimit = 64 << 20

	// patience is how long a socket may take nothing before it counts as not reading.
	patience = 50 * time.Millisecond
	// stallTimeout is how long the owner waits for a socket that takes nothing.
	stallTimeout = time.Minute
)

func (o *Outbox) throttle() error {
	for o.queued-o.sent > SoftLimit {
		if o.stalledAt != o.sent {
			if !o.awaitProgress(patience) {
				o.stalledAt = o.sent
			}
		} else if o.queued-o.sent < HardLimit && o.charge() {
			break
		} else if !o.awaitProgress(stallTimeout) {
			o.fail(ErrStalled)
		}
	}
	return o.err
}

// Drain waits until everything queued has been sent.
func (o *Outbox) Drain() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.sent < o.queued {
		if !o.awaitProgress(stallTimeout) {
			o.fail(ErrStalled)
		}
	}
	return o.err
}

// Pass is Send for a reply that is too large to be worth copying. It returns once all has been sent.
func (o *Outbox) Pass(data []byte, position journal.Position) error {
	// The first byte does the waiting, for the journal and for earlier replies.
	if err := errors.Join(o.Send(data[:1], position), o.Drain()); err != nil {
		return err
	}
	defer func() { _ = o.conn.SetWriteDeadline(time.Time{}) }()
	for data = data[1:]; len(data) > 0; {
		_ = o.conn.SetWriteDeadline(time.Now().Add(stallTimeout)) // the write reports a closed connection
		n, err := o.conn.Write(data)
		if data = data[n:]; errors.Is(err, os.ErrDeadlineExceeded) {
			if n > 0 {
				continue
			}
			err = ErrStalled
		}
		if err != nil {
			o.mu.Lock()
			defer o.mu.Unlock()
			o.fail(err)
			return o.err
		}
	}
	return nil
}

// awaitProgress reports false if the socket took none of the bytes that were
// ready for a whole period. Waiting for the journal is not the client's fault.
func (o *Outbox) awaitProgress(period time.Duration) bool {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for before, offered := o.sent, o.sendable(); o.sent == before && o.err == nil; {
		o.mu.Unlock()
		select {
		case <-o.changed:
			o.mu.Lock()
		case <-ticker.C:
			o.mu.Lock()
			if offered && o.sent == before {
				return false
			}
			offered = o.sendable()
		}
	}
	return true
}

func (o *Outbox) excess() int64 { return max(0, o.queued-o.sent-SoftLimit) }

func (o *Outbox) charge() bool {
	if !o.budget.TryCharge(o.excess() - o.charged) {
		return false
	}
	o.charged = o.excess()
	return true
}

func (o *Outbox) refund() {
	if excess := o.excess(); o.charged > excess {
		o.budget.Release(o.charged - excess)
		o.charged = excess
	}
}
