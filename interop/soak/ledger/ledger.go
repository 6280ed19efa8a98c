// Package ledger accounts for every message of a stream that is emptied as it
// is written. Unlike history's ledger it needs no final copy of the stream, and
// it takes 20 bytes for a message of any size.
//
// It does no I/O and reads no clock: every time is an argument.
package ledger

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"sync"
	"time"

	"github.com/sluice/sluice/interop/cluster/history"
)

// The anomalies that history does not name.
const (
	Missing    history.Anomaly = "acknowledged, but neither delivered nor removed by a limit"
	Corrupt    history.Anomaly = "changed, or never published"
	Early      history.Anomaly = "delivered before its delay had passed"
	Torn       history.Anomaly = "in only one of the streams that it was written to at once"
	Miscounted history.Anomaly = "at odds with the broker's counters"
)

// keptCases bounds the memory of a run in which everything goes wrong.
const keptCases = 1000

// Ledger has one producer and one group of consumers. It is safe for concurrent use.
type Ledger struct {
	rules Rules

	mu      sync.Mutex
	entries []entry
	// next holds, for each key, the serial that follows the highest one delivered.
	next   []Serial
	totals Totals
	found  history.Findings
}

type entry struct {
	made, confirmed millis
	padding, place  uint32
	outcome         history.Outcome
	delivered       bool
	// late and gone are judged at the audit, since a delivery can overtake the reply to its publish.
	late, gone bool
}

// millis is a history.Time, rounded down. It lasts for 49 days.
type millis uint32

func toMillis(t history.Time) millis { return millis(t.Milliseconds()) }
func (m millis) time() history.Time  { return history.Time(m) * time.Millisecond }

// Totals counts what has happened so far.
type Totals struct {
	Published              history.Counts
	Delivered, Redelivered int
}

// Delivery is a message as a consumer got it.
type Delivery struct {
	Message
	// Place is its ID or offset, if the protocol shows one. A message that has two was stored twice.
	Place string
	// Asked is the earliest time at which the broker can have chosen it, and At is when it came.
	Asked, At history.Time
	// Resubscribed marks the first message of a subscription.
	Resubscribed bool
}

// New returns an empty ledger.
func New(rules Rules) *Ledger {
	l := &Ledger{rules: rules, found: history.Findings{}}
	for key := range Serial(rules.Keys) {
		l.next = append(l.next, key)
	}
	return l
}

// Make returns a new message, whose outcome is unknown until it is settled.
// Messages must be sent in the order in which they were made.
func (l *Ledger) Make(padding int, now history.Time) Message {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = append(l.entries, entry{made: toMillis(now), padding: uint32(padding)})
	l.totals.Published[history.Unknown]++
	return l.rules.message(Serial(len(l.entries)-1), padding)
}

// Settle records how the publishing of a message from Make ended.
func (l *Ledger) Settle(m Message, outcome history.Outcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s, _ := m.serial()
	l.totals.Published[l.entries[s].outcome]--
	l.totals.Published[outcome]++
	l.entries[s].outcome = outcome
}

// Deliver records a delivery, and must come before its acknowledgement is sent.
func (l *Ledger) Deliver(d Delivery) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s, intact := l.find(d.Message)
	if !intact {
		l.note(Corrupt, fmt.Sprintf("%d bytes with the key %.20q that begin %.40q", len(d.Body), d.Key, d.Body))
		return
	}
	e, place := &l.entries[s], crc32.ChecksumIEEE([]byte(d.Place))
	if e.confirmed != 0 && e.confirmed.time() < d.Asked {
		l.note(history.Redelivered, fmt.Sprintf("%s, confirmed at %v and asked for at %v", l.describe(s), e.confirmed.time(), d.Asked))
	}
	if d.At-e.made.time() < l.rules.Delay {
		l.note(Early, fmt.Sprintf("%s came at %v", l.describe(s), d.At))
	}
	if e.delivered {
		if l.totals.Redelivered++; e.place != place {
			l.note(history.Duplicated, l.describe(s)+" came again from "+d.Place)
		}
		return
	}
	l.totals.Delivered++
	e.delivered, e.place = true, place
	if l.rules.Ordered {
		l.advance(s, d)
	}
}

// advance moves the key of s past it, and asks the limits about what that passes over.
func (l *Ledger) advance(s Serial, d Delivery) {
	keys := Serial(l.rules.Keys)
	next := &l.next[s%keys]
	l.entries[s].late = s < *next
	for ; *next <= s; *next += keys {
		l.entries[*next].gone = *next < s && l.mayBeGone(*next, d)
	}
}

// Confirm records that the broker confirmed the acknowledgement of a delivery.
// It can do so only once for a message.
func (l *Ledger) Confirm(m Message, now history.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s, ok := m.serial()
	if !ok || int(s) >= len(l.entries) {
		return // Deliver has reported it
	}
	if earlier := l.entries[s].confirmed; earlier != 0 {
		l.note(history.Redelivered, fmt.Sprintf("%s, confirmed at %v and again at %v", l.describe(s), earlier.time(), now))
		return
	}
	// Rounded up, so that a request from just before does not seem to follow it.
	l.entries[s].confirmed = toMillis(now) + 1
}

// Totals returns the counts so far.
func (l *Ledger) Totals() Totals {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.totals
}

// Err reports the anomalies found so far. Some show only in an audit.
func (l *Ledger) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.found) == 0 {
		return nil
	}
	return fmt.Errorf("%v", l.found)
}

func (l *Ledger) find(m Message) (s Serial, intact bool) {
	s, ok := m.serial()
	if !ok || int(s) >= len(l.entries) {
		return s, false
	}
	made := l.rules.message(s, int(l.entries[s].padding))
	return s, m.Key == made.Key && bytes.Equal(m.Body, made.Body)
}

func (l *Ledger) describe(s Serial) string {
	return fmt.Sprintf("message %d (made at %v)", s, l.entries[s].made.time())
}

func (l *Ledger) note(a history.Anomaly, what string) {
	if len(l.found[a]) < keptCases {
		l.found[a] = append(l.found[a], what)
	}
}
