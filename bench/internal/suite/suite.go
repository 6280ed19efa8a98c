// Package suite runs cases in interleaved rounds and reports them against their
// targets. It knows nothing of servers: an entrant is any function that returns
// a sample, whether it loads another process or runs in this one.
package suite

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"

	"github.com/sluice/sluice/bench/internal/meter"
)

// Subject names the entrant that a case's targets apply to, unless it names another.
const Subject = "sluice"

// Case is one workload, with those who run it and what Sluice should reach.
type Case struct {
	Name     string // for the command line
	Title    string
	Subject  string // if not the usual one
	Entrants []Entrant
	Goals    []Goal
	Limits   []Limit
	// OnRequest keeps a long case out of a run that does not name it.
	OnRequest bool
}

// Entrant makes one run of a case, from a fresh start.
type Entrant struct {
	Name string
	Run  func(context.Context) (meter.Sample, error)
}

// Result is a case with an outcome for each entrant.
type Result struct {
	Case
	outcomes []outcome
}

type outcome struct {
	Name    string
	Samples []meter.Sample
	Failure string `json:",omitempty"`
}

func (o outcome) failed() bool { return o.Failure != "" }

// Run runs every entrant once a round, each round starting with the next one.
// An entrant that fails is not run again, and none of its samples count.
func Run(ctx context.Context, c Case, rounds int, progress *log.Logger) Result {
	outcomes := make([]outcome, len(c.Entrants))
	for round := range rounds {
		for turn := range c.Entrants {
			i := (turn + round) % len(c.Entrants)
			entrant, o := c.Entrants[i], &outcomes[i]
			o.Name = entrant.Name
			if ctx.Err() != nil {
				o.Failure = ctx.Err().Error()
			}
			if o.failed() {
				continue
			}
			sample, err := entrant.Run(ctx)
			summary := headline(sample)
			if o.Samples = append(o.Samples, sample); err != nil {
				o.Failure, summary = err.Error(), "FAILED"
			}
			progress.Printf("%s, round %d of %d, %s: %s", c.Name, round+1, rounds, entrant.Name, summary)
		}
	}
	return Result{Case: c, outcomes: outcomes}
}

func headline(s meter.Sample) string {
	if s.Rate > 0 {
		return rate().format(s.Rate) + " messages/s"
	}
	if s.Failover > 0 {
		return Failover().format(float64(s.Failover))
	}
	if s.P99 > 0 {
		return "p99 " + P99().format(float64(s.P99))
	}
	return PeakRSS().format(float64(s.PeakRSS))
}

// Err joins the failures of the case's entrants. A missed target is not one.
func (r Result) Err() error {
	var errs []error
	for _, o := range r.outcomes {
		if o.failed() {
			errs = append(errs, fmt.Errorf("%s on %s: %s", r.Name, o.Name, o.Failure))
		}
	}
	return errors.Join(errs...)
}

func (r Result) outcome(name string) (o outcome, ran bool) {
	i := slices.IndexFunc(r.outcomes, func(o outcome) bool { return o.Name == name })
	if i < 0 {
		return outcome{}, false
	}
	return r.outcomes[i], true
}

// values are sorted. A failed entrant has none.
func (o outcome) values(m Metric) []float64 {
	if o.failed() {
		return nil
	}
	values := make([]float64, len(o.Samples))
	for i, s := range o.Samples {
		values[i] = m.of(s)
	}
	slices.Sort(values)
	return values
}

// median is zero if the metric was not measured.
func (o outcome) median(m Metric) float64 {
	values := o.values(m)
	if len(values) == 0 {
		return 0
	}
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
