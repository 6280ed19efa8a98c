// Command bench measures Sluice beside its peers and prints the results as
// Markdown. It needs Linux. README.md describes its use and method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/sluice/sluice/bench/internal/servers"
	"github.com/sluice/sluice/bench/internal/suite"
)

// allCases lists the cases in the order they run.
func allCases(r rig) []suite.Case {
	return slices.Concat(publishCases(r), variantCases(r), workCases(r), openCases(r), []suite.Case{
		monitoredCase(r),
		listsCase(r),
		pubsubCase(r, "pubsub", 64, 2),
		pubsubCase(r, "pubsub-1", 1, suite.NoTarget),
		rangeCase(r),
		drainCase(r),
		embeddedMemoryCase(r),
		embeddedDiskCase(r),
		idleCase(r),
		connectionsCase(r),
		backlogCase(r),
		hugeBacklogCase(r),
		delayedCase(r),
		dueCase(r),
	}, crossCases(r), amqpCases(r), kafkaCases(r), clusterCases(r))
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) (err error) {
	o, err := parseOptions(args, stderr)
	if err != nil {
		return err
	}
	r := rig{options: o, servers: servers.All(), clusters: servers.Clusters()}
	if o.addr != "" {
		running, err := servers.Running(o.addr)
		if err != nil {
			return fmt.Errorf("-addr: %w", err)
		}
		r.servers, r.clusters = []servers.Server{running}, nil
	}
	all := slices.Concat(r.servers, r.clusters)
	defer func() { err = errors.Join(err, servers.Close(all)) }()
	cases, err := o.choose(allCases(r))
	if err != nil {
		return err
	}
	report, progress := log.New(stdout, "", 0), log.New(stderr, "", log.Ltime)
	if o.list {
		for _, c := range cases {
			report.Printf("%-18s %s", c.Name, c.Title)
		}
		return nil
	}
	if o.render {
		return r.summarize(nil, report)
	}
	if err := servers.PrepareDataDir(o.dir); err != nil {
		return fmt.Errorf("-dir: %w", err)
	}
	if o.addr == "" {
		var unpin func() error
		if unpin, err = servers.PinSluice(ctx, o.dir); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, unpin()) }()
	}

	report.Print(r.preamble(cases))
	var results []suite.Result
	var failures error
	for i, c := range cases {
		if err := servers.Close(all, entrantNames(cases[i:])...); err != nil {
			return errors.Join(failures, err)
		}
		started := time.Now()
		result := suite.Run(ctx, c, o.rounds, progress)
		if ctx.Err() != nil {
			return errors.Join(failures, errors.New("interrupted"))
		}
		report.Print(result.Markdown())
		results, failures = append(results, result), errors.Join(failures, result.Err())
		progress.Printf("%s took %v", c.Name, time.Since(started).Round(time.Second))
		if o.results != "" {
			if err := result.AppendTo(o.results); err != nil {
				return errors.Join(failures, fmt.Errorf("-results: %w", err))
			}
		}
	}
	return errors.Join(failures, r.summarize(results, report))
}

// summarize prints the summary and draws the chart: of the results file if there is one, or else of these results.
func (r rig) summarize(results []suite.Result, report *log.Logger) (err error) {
	if r.results == "" {
		report.Print(suite.Summary(results))
	} else if results, err = r.summarizeFile(report); err != nil {
		return fmt.Errorf("-results: %w", err)
	}
	if r.chart == "" {
		return nil
	}
	svg, err := suite.Chart(results)
	if err != nil {
		return fmt.Errorf("-chart: %w", err)
	}
	return os.WriteFile(r.chart, []byte(svg), 0o644)
}

func (r rig) summarizeFile(report *log.Logger) ([]suite.Result, error) {
	cases := allCases(r)
	results, err := suite.Load(r.results, cases)
	if err != nil {
		return nil, err
	}
	report.Print(suite.Summary(results))
	var missing []string
	for _, c := range cases {
		if c.HasTarget() && !slices.ContainsFunc(results, func(r suite.Result) bool { return r.Name == c.Name }) {
			missing = append(missing, c.Name)
		}
	}
	if len(missing) > 0 {
		report.Printf("Cases with a target and no result: %s.", strings.Join(missing, ", "))
	}
	return results, nil
}

func (r rig) preamble(cases []suite.Case) string {
	text := fmt.Sprintf("# Benchmark\n\n%d cores (%s), shared by server and load generator. Rounds: %d, of %v after a warm-up of %v.\n"+
		"Figures are medians; ± is the farthest round.\n\n",
		runtime.NumCPU(), runtime.GOARCH, r.rounds, r.window.Duration, r.window.Warmup)
	entered := entrantNames(cases)
	for _, s := range slices.Concat(r.servers, r.clusters) {
		if slices.Contains(entered, s.Name) {
			text += "- " + s.Name + ": " + s.About + "\n"
		}
	}
	return text + "\n"
}
