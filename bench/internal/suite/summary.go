package suite

import (
	"cmp"
	"fmt"
)

// Summary is one table with a row for each goal and limit. Cases that Sluice did not enter are left out.
func Summary(results []Result) string {
	var rows [][]string
	for _, r := range results {
		for _, c := range r.comparisons() {
			rows = append(rows, c.row())
		}
		if sluice, entered := r.outcome(r.subject()); entered {
			for _, l := range r.Limits {
				rows = append(rows, l.row(r.Name, sluice))
			}
		}
	}
	if len(rows) == 0 {
		return ""
	}
	header := []string{"Case", "Measure", "Peer", "Sluice", "Peer's", "Ratio", "Target", "Result", "CPU/msg, Sluice", "CPU/msg, peer"}
	return "## Summary\n\nA ratio says how many times better Sluice is: more messages, or less time.\n\n" + table(3, header, rows) + "\n"
}

func (c comparison) row() []string {
	ratio, target, result := blank, blank, blank
	if c.ratio > 0 {
		ratio = formatRatio(c.ratio)
	}
	if c.floor != NoTarget {
		target, result = fmt.Sprintf("%g×", c.floor), verdict(c.ratio > 0, c.met(), c.sluice.failed() || c.peer.failed())
	}
	return []string{
		"`" + c.caseName + "`", c.metric.label, cmp.Or(c.peer.Name, blank), c.sluice.figure(c.metric), c.peer.figure(c.metric),
		ratio, target, result, c.sluice.figure(serverCPU()), c.peer.figure(serverCPU()),
	}
}

func (l Limit) row(caseName string, sluice outcome) []string {
	value := sluice.median(l.Metric)
	return []string{
		"`" + caseName + "`", l.Metric.label, blank, sluice.figure(l.Metric), blank,
		blank, "≤ " + l.Metric.format(l.Max), verdict(value > 0, value <= l.Max, sluice.failed()), sluice.figure(serverCPU()), blank,
	}
}

func verdict(measured, met, failed bool) string {
	switch {
	case failed:
		return "**FAILED**"
	case !measured:
		return "not measured"
	case met:
		return "met"
	}
	return "**MISSED**"
}
