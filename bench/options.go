package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/bench/internal/meter"
	"github.com/sluice/sluice/bench/internal/suite"
)

type options struct {
	caseNames, serverNames  []string
	all, list, render       bool
	results, chart          string
	addr, dir               string
	window                  meter.Window
	jvmWarmup, openDuration time.Duration
	rounds                  int

	readBacklog, backlog, pending, connections int
}

func parseOptions(args []string, stderr io.Writer) (o options, err error) {
	// The temporary directory is often in memory; the cache directory is not.
	cache, _ := os.UserCacheDir()
	names := func(into *[]string) func(string) error {
		return func(list string) error {
			*into = append(*into, strings.Split(list, ",")...)
			return nil
		}
	}
	f := flag.NewFlagSet("bench", flag.ContinueOnError)
	f.SetOutput(stderr)
	f.Func("cases", "comma-separated `names` of cases, or patterns such as kafka-* (default those with a target)", names(&o.caseNames))
	f.Func("servers", "comma-separated `names` of servers (default those that a target needs)", names(&o.serverNames))
	f.BoolVar(&o.all, "all", false, "also run the cases and servers that no target needs")
	f.StringVar(&o.results, "results", "", "append each case's result to this `file` of JSON lines, and summarize all of it")
	f.BoolVar(&o.render, "render", false, "summarize -results and run nothing")
	f.StringVar(&o.chart, "chart", "", "draw the summary's ratios in this SVG `file`")
	f.BoolVar(&o.list, "list", false, "list the cases and exit")
	f.StringVar(&o.addr, "addr", "", "load the RESP server at this loopback `host:port`, and start none")
	f.StringVar(&o.dir, "dir", filepath.Join(cache, "sluice-bench"), "`directory` for the servers' data, on the disk to measure")
	f.DurationVar(&o.window.Duration, "duration", 2*time.Second, "measured time of a run")
	f.DurationVar(&o.openDuration, "open-duration", 5*time.Second, "least measured time of an open-loop run")
	f.DurationVar(&o.window.Warmup, "warmup", 500*time.Millisecond, "load before the measured time")
	f.DurationVar(&o.jvmWarmup, "jvm-warmup", 24*time.Second, "load on Kafka before its first run; twice that on three nodes")
	f.IntVar(&o.rounds, "rounds", 3, "runs of each case on each server")
	f.IntVar(&o.readBacklog, "read-backlog", 3_000_000, "`messages` in the cases that read a backlog")
	f.IntVar(&o.backlog, "backlog", 10_000_000, "`messages` in the backlog and delayed cases")
	f.IntVar(&o.pending, "pending", 100_000, "pending `messages` in the backlog case")
	f.IntVar(&o.connections, "connections", 10_000, "connections in the connections case")
	if err := f.Parse(args); err != nil {
		return o, err
	}
	switch {
	case f.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q; name cases with -cases", f.Arg(0))
	case min(o.window.Duration, o.openDuration) <= 0 || min(o.window.Warmup, o.jvmWarmup) < 0:
		err = errors.New("-duration and -open-duration must be positive, and -warmup and -jvm-warmup must not be negative")
	case min(o.rounds, o.backlog, o.pending, o.connections) < 1:
		err = errors.New("-rounds, -backlog, -pending and -connections must be at least 1")
	case o.readBacklog < readers:
		err = fmt.Errorf("-read-backlog must be at least %d", readers)
	case o.pending > o.backlog && wanted(o.caseNames, "backlog"):
		err = fmt.Errorf("-pending %d is more than -backlog %d", o.pending, o.backlog)
	case o.render && o.results == "":
		err = errors.New("-render needs -results")
	case o.addr != "" && len(o.serverNames) > 0:
		err = errors.New("-addr and -servers exclude each other")
	}
	return o, err
}

// choose narrows the cases and their entrants to those that were asked for.
func (o options) choose(all []suite.Case) ([]suite.Case, error) {
	var caseNames []string
	var chosen []suite.Case
	unknownServer := checkNames("server", o.serverNames, entrantNames(all))
	for _, c := range all {
		caseNames = append(caseNames, c.Name)
		named := slices.Contains(o.caseNames, c.Name)
		c.Entrants = slices.DeleteFunc(c.Entrants, func(e suite.Entrant) bool { return !o.enters(c, e.Name) })
		if len(c.Entrants) == 0 && named && unknownServer == nil {
			return nil, fmt.Errorf("the case %s runs on none of the chosen servers", c.Name)
		}
		if len(c.Entrants) > 0 && (named || wanted(o.caseNames, c.Name) && !c.OnRequest && (o.all || c.HasTarget())) {
			chosen = append(chosen, c)
		}
	}
	return chosen, errors.Join(unknownServer, checkNames("case", o.caseNames, caseNames))
}

func (o options) enters(c suite.Case, entrant string) bool {
	if o.all || o.addr != "" || len(o.serverNames) > 0 || !c.HasTarget() {
		return wanted(o.serverNames, entrant)
	}
	return c.Needs(entrant)
}

func wanted(asked []string, name string) bool {
	return len(asked) == 0 || slices.ContainsFunc(asked, func(pattern string) bool { return matches(pattern, name) })
}

// matches takes a malformed pattern for one that matches nothing, which checkNames reports.
func matches(pattern, name string) bool {
	matched, _ := path.Match(pattern, name)
	return matched
}

func checkNames(kind string, asked, known []string) error {
	for _, name := range asked {
		if !slices.ContainsFunc(known, func(k string) bool { return matches(name, k) }) {
			return fmt.Errorf("no %s is named %q; choose from %s", kind, name, strings.Join(known, ", "))
		}
	}
	return nil
}

func entrantNames(cases []suite.Case) (names []string) {
	for _, c := range cases {
		for _, e := range c.Entrants {
			if !slices.Contains(names, e.Name) {
				names = append(names, e.Name)
			}
		}
	}
	return names
}
