package ledger

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/sluice/sluice/interop/cluster/history"
)

const (
	acked   = history.Acknowledged
	refused = history.Refused
	unknown = history.Unknown
)

// script takes one second for each step.
type script struct {
	*Ledger
	made []Message
	now  history.Time
}

func (s *script) tick() history.Time { s.now += time.Second; return s.now }

func (s *script) publish(outcomes ...history.Outcome) {
	for _, outcome := range outcomes {
		m := s.Make(100, s.tick())
		s.made = append(s.made, m)
		s.Settle(m, outcome)
	}
}

func (s *script) deliver(serials ...int) {
	for _, i := range serials {
		s.Deliver(Delivery{Message: s.made[i], Asked: s.tick(), At: s.now})
	}
}

func (s *script) deliverChanged(change func(*Delivery)) {
	d := Delivery{Message: Message{s.made[0].Key, slices.Clone(s.made[0].Body)}, Asked: s.tick(), At: s.now}
	change(&d)
	s.Deliver(d)
}

func TestHistories(t *testing.T) {
	plain, twoKeys := Rules{Keys: 1, Ordered: true}, Rules{Keys: 2, Ordered: true}
	maxLen, maxAge := Rules{Keys: 1, Ordered: true, MaxLen: 2}, Rules{Keys: 1, Ordered: true, MaxAge: 5 * time.Second}
	compacted, unstored := Rules{Keys: 2, Ordered: true, Compacted: true}, Rules{Keys: 1, Ordered: true, Unstored: true}
	delayed := Rules{Keys: 1, Delay: 3 * time.Second}
	again := func(change func(*Delivery)) func(*script) {
		return func(s *script) { s.deliver(0, 1, 2); s.deliverChanged(change) }
	}
	counted := func(c Counters, serials ...int) func(*script) {
		return func(s *script) { s.deliver(serials...); s.AuditCounters(c) }
	}
	// Each history begins with three acknowledged messages.
	for name, c := range map[string]struct {
		rules Rules
		play  func(*script)
		want  history.Anomaly
	}{
		"all delivered":       {plain, func(s *script) { s.deliver(0, 1, 1, 2) }, ""},
		"lost in the middle":  {plain, func(s *script) { s.deliver(0, 2) }, Missing},
		"lost at the end":     {maxLen, func(s *script) { s.deliver(0, 1) }, Missing},
		"unknown is optional": {plain, func(s *script) { s.publish(unknown, unknown, acked); s.deliver(0, 1, 2, 5, 3) }, ""},
		"refused but there":   {plain, func(s *script) { s.publish(refused); s.deliver(0, 1, 2, 3) }, history.RefusedButPresent},
		"keys in parallel":    {twoKeys, func(s *script) { s.deliver(1, 0, 2) }, ""},
		"a key out of order":  {twoKeys, func(s *script) { s.deliver(2, 1, 0) }, history.Reordered},

		"a flipped bit": {plain, again(func(d *Delivery) { d.Body[50] ^= 1 }), Corrupt},
		"cut short":     {plain, again(func(d *Delivery) { d.Body = d.Body[:50] }), Corrupt},
		"another key":   {plain, again(func(d *Delivery) { d.Key = "k1" }), Corrupt},
		"invented":      {plain, again(func(d *Delivery) { d.Message = plain.message(3, 100) }), Corrupt},
		"misrouted":     {plain, again(func(d *Delivery) { d.Message = Rules{Origin: "other", Keys: 1}.message(0, 100) }), Corrupt},
		"stored twice":  {plain, again(func(d *Delivery) { d.Place = "7-0" }), history.Duplicated},

		"back after its ack": {plain, func(s *script) { s.deliver(0, 1, 2); s.Confirm(s.made[0], s.tick()); s.deliver(0) }, history.Redelivered},
		"confirmed twice":    {plain, func(s *script) { s.deliver(0, 1, 2); s.Confirm(s.made[0], s.tick()); s.Confirm(s.made[0], s.tick()) }, history.Redelivered},
		"on its way at the ack": {plain, func(s *script) {
			s.deliver(0, 1, 2)
			s.Confirm(s.made[0], s.tick())
			s.deliverChanged(func(d *Delivery) { d.Asked = time.Second })
		}, ""},

		"delayed":          {delayed, func(s *script) { s.deliver(0, 1, 2) }, ""},
		"early":            {delayed, func(s *script) { s.deliver(2, 1, 0) }, Early},
		"trimmed":          {maxLen, func(s *script) { s.deliver(1, 2) }, ""},
		"trimmed too far":  {maxLen, func(s *script) { s.publish(refused); s.deliver(2) }, Missing},
		"expired":          {maxAge, func(s *script) { s.now += time.Minute; s.deliver(2) }, ""},
		"expired too soon": {maxAge, func(s *script) { s.deliver(2) }, Missing},
		"compacted":        {compacted, func(s *script) { s.deliver(1, 2); s.AuditSurvivors(s.made[1:]) }, ""},
		"a key unread":     {compacted, func(s *script) { s.deliver(2) }, Missing},
		"a key gone later": {compacted, func(s *script) { s.deliver(0, 1, 2); s.AuditSurvivors(s.made[:2]) }, history.Lost},
		"between subscriptions": {unstored, func(s *script) {
			s.Deliver(Delivery{Message: s.made[2], At: s.tick(), Resubscribed: true})
		}, ""},
		"within a subscription": {unstored, func(s *script) { s.deliver(0, 2) }, Missing},

		"counted":            {plain, counted(Counters{Added: 3, Removed: 3}, 0, 1, 2), ""},
		"a hidden copy":      {plain, counted(Counters{Added: 4, Removed: 4}, 0, 1, 2), Miscounted},
		"a forgotten add":    {plain, counted(Counters{Added: 2, Removed: 2}, 0, 1, 2), Miscounted},
		"removed unasked":    {plain, counted(Counters{Added: 3, Removed: 3, RemovedOtherwise: 1}, 0, 1, 2), Miscounted},
		"a counted trim":     {maxLen, counted(Counters{Added: 3, Length: 2, Removed: 1}, 1, 2), ""},
		"an uncounted trim":  {maxLen, counted(Counters{Added: 3, Length: 2}, 1, 2), Miscounted},
		"a limit not upheld": {maxLen, counted(Counters{Added: 3, Length: 3}, 0, 1, 2), Miscounted},

		"half a transaction": {plain, func(s *script) {
			twin := &script{Ledger: New(plain)}
			twin.publish(acked, acked, acked, unknown)
			twin.deliver(0, 1, 2, 3)
			s.publish(unknown)
			s.deliver(0, 1, 2)
			s.AuditTwin(twin.Ledger)
		}, Torn},
	} {
		t.Run(name, func(t *testing.T) {
			s := &script{Ledger: New(c.rules)}
			s.publish(acked, acked, acked)
			c.play(s)
			s.Audit()
			var want []history.Anomaly
			if c.want != "" {
				want = append(want, c.want)
			}
			if got := slices.Collect(maps.Keys(s.found)); !slices.Equal(got, want) || (s.Err() == nil) != (want == nil) {
				t.Errorf("found %v, want %q", s.Err(), want)
			}
		})
	}
}
