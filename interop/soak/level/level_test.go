package level

import (
	"errors"
	"testing"
)

func TestJudge(t *testing.T) {
	rule := Rule{Share: 0.1, Slack: 5}
	for name, c := range map[string]struct {
		at     func(i int) int
		levels bool
	}{
		"flat":                   {func(int) int { return 100 }, true},
		"warming up":             {func(i int) int { return min(i, 100) }, true},
		"a sawtooth":             {func(i int) int { return 100 + 10*(i%20) }, true},
		"a burst at the end":     {func(i int) int { return 100 + 1000*(i/380) }, true},
		"a leak":                 {func(i int) int { return 100 + i/10 }, false},
		"a leak in a sawtooth":   {func(i int) int { return 100 + 10*(i%20) + i/4 }, false},
		"a step that never ends": {func(i int) int { return 100 + 20*(i/300) }, false},
	} {
		var series []float64
		for i := range 400 {
			series = append(series, float64(c.at(i)))
		}
		if _, _, err := rule.Judge(series); (err == nil) != c.levels {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, _, err := rule.Judge(make([]float64, Fewest-1)); !errors.Is(err, ErrTooFew) {
		t.Errorf("a short series: got %v", err)
	}
}
