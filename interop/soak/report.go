//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"syscall"
	"time"

	"github.com/sluice/sluice/interop/cluster/history"
	"github.com/sluice/sluice/interop/drive"
	"github.com/sluice/sluice/interop/soak/ledger"
)

func acknowledged(t ledger.Totals) int { return t.Published[history.Acknowledged] }

func printHeading() {
	fmt.Printf("%8s %5s %5s %9s", "time", "kills", "fills", "messages")
	for what := range resources {
		fmt.Printf(" %11v", what)
	}
	fmt.Println()
}

// printRow shows the lowest and the highest of each resource in the samples.
func (r *run) printRow(samples []sample) {
	last, messages := samples[len(samples)-1], 0
	for _, f := range r.flows {
		messages += acknowledged(f.ledger.Totals())
	}
	fmt.Printf("%8v %5d %5d %9d", last.at.Round(time.Second), last.life, r.diskFills.Load(), messages)
	for what := range resources {
		values := series(samples, what)
		fmt.Printf(" %11s", fmt.Sprintf("%.0f-%.0f", slices.Min(values), slices.Max(values)))
	}
	fmt.Println()
}

func (r *run) printSummary(logFile string) {
	const row = "%-16v %12v %8v %8v %10v %8v %12v %8v\n"
	fmt.Printf("\n"+row, "flow", "acknowledged", "refused", "unknown", "delivered", "again", "over a limit", "missing")
	for _, f := range r.flows {
		t := f.ledger.Totals()
		missing, gone := f.ledger.Undelivered()
		fmt.Printf(row, f, acknowledged(t), t.Published[history.Refused], t.Published[history.Unknown], t.Delivered, t.Redelivered, gone, missing)
	}
	fmt.Printf("\nKills: %d, of which %d when full. Filled and drained: the disk %d times, the memory budget %d.\nClients:",
		r.broker.kills, r.killsWhileFull, r.diskFills.Load(), r.memoryFills.Load())
	for m := range mishaps {
		fmt.Printf("  %d %v", r.network.counts[m].Load(), m)
	}
	fmt.Printf("\nPeak RSS: the broker %.0f MiB", r.broker.peakMiB)
	var own syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &own) == nil {
		fmt.Printf(", the clients %d MiB", own.Maxrss>>10)
	}
	fmt.Printf(".\nThe broker's warnings and errors:\n%v", complaints(logFile))
	if r.verbose {
		fmt.Printf("The clients' errors:\n%v", &r.errors)
	}
}

var complaint = regexp.MustCompile(`level=(WARN|ERROR) msg=("[^"]*"|\S+)|(panic|fatal error): .*`)

func complaints(logFile string) *drive.Errors {
	var tally drive.Errors
	const source protocol = "log"
	text, err := os.ReadFile(logFile)
	tally.Failed(source, err)
	for _, line := range complaint.FindAll(text, -1) {
		tally.Failed(source, errors.New(string(line)))
	}
	return &tally
}
