package ledger

import (
	"fmt"

	"github.com/sluice/sluice/interop/cluster/history"
)

// Counters are the broker's account of a stream.
type Counters struct {
	Added, Length int
	// Removed counts the removals that were asked for, and RemovedOtherwise the rest.
	Removed, RemovedOtherwise int
}

func (e entry) owed() bool { return e.outcome == history.Acknowledged && !e.delivered }

// Undelivered counts the acknowledged messages that no consumer got: those that still have to come, and those that a limit took.
func (l *Ledger) Undelivered() (waiting, gone int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.entries {
		if e.owed() && e.gone {
			gone++
		} else if e.owed() {
			waiting++
		}
	}
	return waiting, gone
}

// Audit judges each message. Like the other audits, it is for when the producer has stopped and the consumers have caught up.
func (l *Ledger) Audit() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for s, e := range l.entries {
		switch {
		case e.owed() && !e.gone:
			l.note(Missing, l.describe(Serial(s)))
		case e.outcome == history.Refused && e.delivered:
			l.note(history.RefusedButPresent, l.describe(Serial(s)))
		// A message with an unknown outcome may come late: its client had moved on.
		case e.outcome == history.Acknowledged && e.late:
			l.note(history.Reordered, l.describe(Serial(s)))
		}
	}
}

// AuditCounters compares the broker's account with the clients'. This finds a
// second copy that looked like a redelivery, and a removal that was not counted.
func (l *Ledger) AuditCounters(c Counters) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var gone, perhaps int
	for _, e := range l.entries {
		if e.owed() {
			gone++
		} else if e.outcome == history.Unknown && !e.delivered && l.rules.Limited() {
			perhaps++
		}
	}
	least := l.totals.Delivered + gone
	if c.Added < least || c.Added > least+perhaps {
		l.note(Miscounted, fmt.Sprintf("%d were added, not %d to %d", c.Added, least, least+perhaps))
	}
	if c.Added != c.Length+c.Removed || c.RemovedOtherwise > 0 || c.Removed < gone {
		l.note(Miscounted, fmt.Sprintf("%+v, and readers missed %d", c, gone))
	}
	if l.rules.MaxLen > 0 && c.Length != min(c.Added, l.rules.MaxLen) {
		l.note(Miscounted, fmt.Sprintf("%d are left under a limit of %d", c.Length, l.rules.MaxLen))
	}
}

// AuditTwin compares two ledgers whose messages were each published to both in one atomic step.
func (l *Ledger) AuditTwin(twin *Ledger) {
	l.mu.Lock()
	defer l.mu.Unlock()
	twin.mu.Lock()
	defer twin.mu.Unlock()
	for s, e := range l.entries {
		if e.delivered != twin.entries[s].delivered {
			l.note(Torn, l.describe(Serial(s)))
		}
	}
}

// AuditSurvivors checks that all that a compacted stream holds is intact, and includes the last message of each key.
func (l *Ledger) AuditSurvivors(stored []Message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	held := map[Serial]bool{}
	for _, m := range stored {
		s, intact := l.find(m)
		if !intact {
			l.note(Corrupt, fmt.Sprintf("%.40q is stored", m.Body))
		}
		held[s] = intact
	}
	for _, next := range l.next {
		if last := next - Serial(l.rules.Keys); last >= 0 && !held[last] {
			l.note(history.Lost, l.describe(last)+", the last of its key")
		}
	}
}
