package ledger

import (
	"time"

	"github.com/sluice/sluice/interop/cluster/history"
)

// Rules say what was asked of a stream. With no limit, every message must be delivered.
type Rules struct {
	// Origin is written into each body. Ledgers that are fed by the same publishes share it.
	Origin string
	// Keys is the number of keys, which messages take in turn.
	Keys int
	// Ordered requires a key's messages to be first delivered in the order in which they were made.
	Ordered bool
	// Delay is the least time from making a message to its delivery.
	Delay time.Duration

	// These limits let an ordered reader miss a message.
	MaxLen    int
	MaxAge    time.Duration
	Compacted bool
	// Unstored messages reach only those who are subscribed at the time.
	Unstored bool
}

// Limited reports whether a message may go before it is read.
func (r Rules) Limited() bool { return r.MaxLen > 0 || r.MaxAge > 0 || r.Compacted || r.Unstored }

// mayBeGone reports whether a limit explains why d came while s, an earlier message of its key, had not.
func (l *Ledger) mayBeGone(s Serial, d Delivery) bool {
	switch r := l.rules; {
	case r.MaxLen > 0:
		later := 0
		for _, e := range l.entries[s+1:] {
			if e.outcome != history.Refused {
				if later++; later == r.MaxLen {
					return true
				}
			}
		}
		return false
	case r.MaxAge > 0:
		return d.At-l.entries[s].made.time() >= r.MaxAge
	case r.Unstored:
		return d.Resubscribed
	default:
		return r.Compacted
	}
}
