package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/auth"
	"github.com/sluice/sluice/internal/engine"
)

// survey sums up the streams on which the user has a right.
func (c *call) survey() ([]engine.Summary, error) {
	var survey engine.Survey
	err := c.commit(func(tx *engine.Tx) error { return tx.Survey(&survey) })
	for i := range survey.Streams {
		if s := &survey.Streams[i]; !c.user.May(auth.Read, s.Key.Namespace, s.Key.Name) {
			s.Slowest = ""
		}
	}
	return slices.DeleteFunc(survey.Streams, func(s engine.Summary) bool { return !c.user.May(auth.Any, s.Key.Namespace, s.Key.Name) }), err
}

// toWorkOff is the backlog of a stream that someone is meant to drain. A log's length is none.
func toWorkOff(s *engine.Summary) int64 {
	if s.Groups == 0 && s.Capacity == 0 && s.CapacityBytes == 0 && s.Type != engine.TypeList {
		return 0
	}
	return s.Backlog
}

func fullness(s *engine.Summary) (share float64) {
	if s.Capacity > 0 {
		share = float64(s.Backlog) / float64(s.Capacity)
	}
	if s.CapacityBytes > 0 {
		share = max(share, float64(s.BacklogBytes)/float64(s.CapacityBytes))
	}
	return min(share, 1)
}

// worst is the count most backed-up streams, in order. It spares a sort of them all at each poll.
func worst(streams []engine.Summary, count int) (kept []engine.Summary) {
	for _, s := range streams {
		if len(kept) < count || mostBackedUp(s, kept[count-1]) < 0 {
			at, _ := slices.BinarySearchFunc(kept, s, mostBackedUp)
			kept = slices.Insert(kept, at, s)[:min(len(kept)+1, count)]
		}
	}
	return kept
}

// mostBackedUp has first those that hold producers up, or are about to.
func mostBackedUp(a, b engine.Summary) int {
	const nearlyFull = 0.9
	urgency := func(s *engine.Summary) int {
		if fullness(s) >= nearlyFull {
			return 1 + min(s.Blocked, 1)
		}
		return 2 * min(s.Blocked, 1)
	}
	return cmp.Or(cmp.Compare(urgency(&b), urgency(&a)), cmp.Compare(toWorkOff(&b), toWorkOff(&a)), cmp.Compare(b.Length, a.Length), byName(a, b))
}

func byName(a, b engine.Summary) int { return strings.Compare(a.Key.Name, b.Key.Name) }

// totals are the same in the overview and in the metrics.
type totals struct {
	messages, backlog, deadLetters int64
	blocked                        int
}

func totalsOf(streams []engine.Summary) (t totals) {
	for i := range streams {
		s := &streams[i]
		t.messages += s.Length
		t.backlog += toWorkOff(s)
		t.blocked += s.Blocked
		if s.DeadLetters {
			t.deadLetters += s.Length
		}
	}
	return t
}
