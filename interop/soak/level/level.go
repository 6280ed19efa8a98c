// Package level decides whether a series of measurements has stopped growing. It does no I/O.
package level

import (
	"errors"
	"fmt"
	"slices"
)

// Fewest is the shortest series that can be judged.
const Fewest = 40

// ErrTooFew is returned for a series that is shorter.
var ErrTooFew = errors.New("too few samples")

// Rule says how much growth is noise: a share of the earlier level, plus a fixed amount.
type Rule struct {
	Share, Slack float64
}

// Judge compares the floor of the last quarter of a series with that of the second.
// The first is left for caches to fill. A leak raises the floor, and a burst does not.
func (r Rule) Judge(series []float64) (earlier, later float64, err error) {
	if len(series) < Fewest {
		return 0, 0, ErrTooFew
	}
	quarter := len(series) / 4
	earlier, later = floor(series[quarter:2*quarter]), floor(series[len(series)-quarter:])
	if allowed := earlier*(1+r.Share) + r.Slack; later > allowed {
		err = fmt.Errorf("grew from %.0f to %.0f, where %.0f is allowed", earlier, later, allowed)
	}
	return earlier, later, err
}

// floor is the tenth percentile, since the very lowest values come just after a start.
func floor(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/10] }
