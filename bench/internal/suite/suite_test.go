package suite

import (
	"context"
	"encoding/xml"
	"errors"
	"io"
	"log"
	"path/filepath"
	"strings"
	"testing"
	"time"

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
		Goals:    []Goal{Of("a", "b").Rate(2), Of("a", "b").Rate(3)},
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
	requireText(t, Summary([]Result{r}), "| b | 2,999 | 1,000 | 2.99× | 2× | met |", "| 2.99× | 3× | **MISSED** |", "30 MiB | **MISSED**", "40 MiB | met")
}

func TestAFailureMeetsNoTarget(t *testing.T) {
	var runs []string
	r := runCase(t, scripted(Subject, &runs, 9000, 9000, 9000), scripted("a", &runs, 1, 1, 1), scripted("b", &runs, 1, 0))
	requireText(t, r.Err().Error(), "c on b: broken")
	requireText(t, r.Markdown(), "| b **FAILED** | – | – |")
	requireText(t, Summary([]Result{r}), "| – | 2× | **FAILED** |")

	r = runCase(t, scripted(Subject, &runs, 9000, 0), scripted("a", &runs, 1, 1, 1))
	requireText(t, Summary([]Result{r}), "2× | **FAILED**", "30 MiB | **FAILED**")

	r = runCase(t, scripted(Subject, &runs, 1, 1, 1))
	requireText(t, Summary([]Result{r}), "2× | not measured")
}

func TestLessLatencyIsBetter(t *testing.T) {
	ran := func(name string, p99, p999 time.Duration) outcome {
		return outcome{Name: name, Samples: []meter.Sample{{P99: p99, P999: p999}}}
	}
	results := []Result{{
		Case{Name: "<c>", Goals: Baseline{Entrants: []string{"a"}, Outsiders: []string{"b"}}.Tail()},
		[]outcome{ran(Subject, 10, 80), ran("a", 30, 40), ran("b", 20, 160)},
	}}
	requireText(t, Summary(results), "| p99 | b | 10 ns | 20 ns | 2.00× | 1× | met |", "| p99.9 | a | 80 ns | 40 ns | 0.50× | 1× | **MISSED** |")
	svg, err := Chart(results)
	var drawn struct {
		Text []string `xml:"text"`
	}
	if err := errors.Join(err, xml.Unmarshal([]byte(svg), &drawn)); err != nil {
		t.Fatal(err)
	}
	requireText(t, strings.Join(drawn.Text, " "), "<c>, p99 b 2.00× <c>, p99.9 a 0.50×")
}

func TestALaterResultReplacesAnEarlierOne(t *testing.T) {
	var runs []string
	path := filepath.Join(t.TempDir(), "results.jsonl")
	first := runCase(t, scripted(Subject, &runs, 1, 1, 1), scripted("a", &runs, 1, 1, 1))
	second := runCase(t, scripted(Subject, &runs, 5, 5, 5), scripted("a", &runs, 2, 2, 2))
	if err := errors.Join(first.AppendTo(path), second.AppendTo(path)); err != nil {
		t.Fatal(err)
	}
	loaded, err := Load(path, []Case{{Name: "not run"}, first.Case})
	if got, want := Summary(loaded), Summary([]Result{second}); err != nil || got != want {
		t.Fatalf("got %v and\n%s\nwant\n%s", err, got, want)
	}
	if _, err := Load(path, nil); err == nil {
		t.Fatal("the result of an unknown case was dropped")
	}
}
