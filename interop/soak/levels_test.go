//go:build linux

package main

import (
	"testing"
	"time"
)

func TestLevels(t *testing.T) {
	for name, c := range map[string]struct {
		life   time.Duration
		change func(s *sample, age time.Duration)
		passes bool
	}{
		"flat":                      {20 * time.Minute, func(*sample, time.Duration) {}, true},
		"a leak that kills undo":    {20 * time.Minute, func(s *sample, age time.Duration) { s.values[goroutines] = 5 * age.Minutes() }, false},
		"files that outlive a kill": {5 * time.Minute, func(s *sample, _ time.Duration) { s.values[diskUse] = s.at.Minutes() }, false},
		"no long life":              {time.Minute, func(*sample, time.Duration) {}, false},
		"full at the end": {20 * time.Minute, func(s *sample, _ time.Duration) {
			if s.at > 50*time.Minute {
				s.phase, s.values[diskUse] = fillingDisk, 250
			}
		}, true},
	} {
		var samples []sample
		for at := time.Duration(0); at < time.Hour; at += time.Second {
			s := sample{at: at, life: int(at / c.life)}
			c.change(&s, at%c.life)
			samples = append(samples, s)
		}
		if err := judgeLevels(samples, time.Hour); (err == nil) != c.passes {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestWhatIsLeftAtTheEnd(t *testing.T) {
	for what, slack := range idleSlack {
		var start, end sample
		if end.values[what] = slack; nearStart(start, end) != nil {
			t.Errorf("%v failed within the slack", what)
		}
		if end.values[what]++; nearStart(start, end) == nil {
			t.Errorf("%v passed over the slack", what)
		}
	}
}

func TestAGentleRunFails(t *testing.T) {
	for name, omit := range map[string]func(*run){
		"":          func(*run) {},
		"kills":     func(r *run) { r.broker.kills = 0 },
		"fills":     func(r *run) { r.diskFills.Store(0) },
		"vanishing": func(r *run) { r.network.counts[halfOpen].Store(0) },
	} {
		r := &run{broker: &broker{kills: 1}}
		r.diskFills.Store(1)
		r.memoryFills.Store(1)
		for m := range mishaps {
			r.network.counts[m].Store(1)
		}
		if omit(r); (r.exercised() == nil) != (name == "") {
			t.Errorf("without %q: got %v", name, r.exercised())
		}
	}
}
