package suite

import (
	"context"
	"errors"
	"io"
	"log"
	"strings"
	"testing"

	"github.com/sluice/sluice/bench/internal/meter"
)

// scripted returns these rates in turn, where 0 is a failure, and logs its runs.
func scripted(name string, runs *[]string, rates ...float64) Entrant {
	return Entrant{Name: name, Run: func(context.Context) (sample meter.Sample, err error) {
		*runs = append(*runs, name)
		sample, rates = meter.Sample{Rate: rates[0], PeakRSS: 40 * MiB}, rates[1:]
		if sample.Rate == 0 {
			err = errors.New("broken")
		}
		return sample, err
	}}
}

func runCase(t *testing.T, entrants ...Entrant) Result {
	return Run(t.Context(), Case{
		Name:     "c",
		Entrants: entrants,
		Goals:    []Goal{{Against: Baseline{"peers", []string{"a", "b"}}, Lands: 2, Tuned: 3}},
		Limits:   []Limit{{PeakRSS(), 30 * MiB}, {PeakRSS(), 40 * MiB}},
	}, 3, log.New(io.Discard, "", 0))
}

func requireText(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func TestMediansAreJudgedAgainstTheFastestPeer(t *testing.T) {
	var runs []string
	r := runCase(t, scripted(Subject, &runs, 2999, 3100, 2900), scripted("a", &runs, 500, 9000, 400), scripted("b", &runs, 1000, 1000, 1000))
	if r.Err() != nil {
		t.Fatal(r.Err())
	}
	requireText(t, strings.Join(runs, " "), "sluice a b a b sluice b sluice a")
	requireText(t, r.Markdown(), "| Server | Messages/s | Peak RSS |", "| sluice | 2,999 ±3% | 40 MiB |")
	requireText(t, Targets([]Result{r}), "| peers (b) | 2,999 ±3% | 2.99× | 2× met | 3× **MISSED** |", "30 MiB **MISSED**", "40 MiB met")
}

func TestAFailureMeetsNoTarget(t *testing.T) {
	var runs []string
	r := runCase(t, scripted(Subject, &runs, 9000, 9000, 9000), scripted("a", &runs, 1, 1, 1), scripted("b", &runs, 1, 0))
	requireText(t, r.Err().Error(), "c on b: broken")
	requireText(t, r.Markdown(), "| b **FAILED** | – | – |")
	requireText(t, Targets([]Result{r}), "| – | 2× not measured | 3× not measured |")

	r = runCase(t, scripted(Subject, &runs, 9000, 0), scripted("a", &runs, 1, 1, 1))
	requireText(t, Targets([]Result{r}), "2× not measured", "30 MiB not measured")
}
