package suite

import (
	"cmp"
	"slices"
)

// Baseline is the best of some entrants.
type Baseline struct {
	Entrants []string
	// Outsiders count when they run, but are not expected to be the best, so no goal needs them.
	Outsiders []string
}

// Of is the best of the named entrants.
func Of(entrants ...string) Baseline { return Baseline{Entrants: entrants} }

// Goal is a floor on how many times better than a baseline Sluice is in one metric.
type Goal struct {
	against Baseline
	metric  Metric
	floor   float64
}

// NoTarget is the floor of a goal whose ratio is only reported.
const NoTarget = 0

// Rate asks for so many times the baseline's rate.
func (b Baseline) Rate(times float64) Goal { return Goal{b, rate(), times} }

// CPU asks that the baseline spend so many times Sluice's server CPU on a message.
func (b Baseline) CPU(times float64) Goal { return Goal{b, serverCPU(), times} }

// Tail asks for a p99 and a p99.9 no worse than the baseline's.
func (b Baseline) Tail() []Goal { return []Goal{{b, P99(), 1}, {b, p999(), 1}} }

// Limit is a ceiling on one of Sluice's metrics, in that metric's unit.
type Limit struct {
	Metric Metric
	Max    float64
}

// HasTarget reports that the case can miss something.
func (c Case) HasTarget() bool {
	return len(c.Limits) > 0 || slices.ContainsFunc(c.Goals, func(g Goal) bool { return g.floor != NoTarget })
}

// Needs reports that the case's targets cannot be judged without the entrant.
func (c Case) Needs(entrant string) bool {
	return entrant == c.subject() || slices.ContainsFunc(c.Goals, func(g Goal) bool {
		return g.floor != NoTarget && slices.Contains(g.against.Entrants, entrant)
	})
}

func (c Case) subject() string { return cmp.Or(c.Subject, Subject) }

// A comparison is a goal with its outcome.
type comparison struct {
	Goal
	caseName     string
	sluice, peer outcome
	ratio        float64 // 0 if it was not measured
}

func (c comparison) met() bool { return c.ratio >= c.floor }

// comparisons leaves out the goals that have neither a target nor a ratio.
func (r Result) comparisons() (all []comparison) {
	sluice, entered := r.outcome(r.subject())
	for _, g := range r.Goals {
		c := comparison{Goal: g, caseName: r.Name, sluice: sluice, peer: r.best(g)}
		c.ratio = g.metric.advantage(sluice.median(g.metric), c.peer.median(g.metric))
		if entered && (c.floor != NoTarget || c.ratio > 0) {
			all = append(all, c)
		}
	}
	return all
}

// best returns an entrant that failed, if there is one: it might have been the best.
func (r Result) best(g Goal) (best outcome) {
	for _, name := range slices.Concat(g.against.Entrants, g.against.Outsiders) {
		switch o, ran := r.outcome(name); {
		case o.failed():
			return o
		case ran && (best.Name == "" || g.metric.advantage(o.median(g.metric), best.median(g.metric)) > 1):
			best = o
		}
	}
	return best
}
