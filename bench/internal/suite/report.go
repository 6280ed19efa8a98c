package suite

import (
	"fmt"
	"slices"
	"strings"
)

const blank = "–"

// Markdown is a table of the case's medians, with a row for each entrant.
func (r Result) Markdown() string {
	columns := slices.DeleteFunc(metrics(), func(m Metric) bool {
		return !slices.ContainsFunc(r.outcomes, func(o outcome) bool { return o.median(m) > 0 })
	})
	header := []string{"Server"}
	for _, m := range columns {
		header = append(header, m.label)
	}
	var rows [][]string
	var notes string
	for _, o := range r.outcomes {
		row := []string{o.Name}
		if o.failed() {
			row[0] += " **FAILED**"
		}
		for _, m := range columns {
			row = append(row, o.cell(m))
		}
		rows = append(rows, row)
		for _, note := range o.notes() {
			notes += "- " + o.Name + ": " + note + "\n"
		}
	}
	text := fmt.Sprintf("## %s: %s\n\n%s\n", r.Name, r.Title, table(1, header, rows))
	if notes != "" {
		text += notes + "\n"
	}
	return text
}

// figure gives the median.
func (o outcome) figure(m Metric) string {
	if median := o.median(m); median > 0 {
		return m.format(median)
	}
	return blank
}

// cell adds to a rate how far the rounds lie from it.
func (o outcome) cell(m Metric) string {
	median, values := o.median(m), o.values(m)
	if !m.moreIsBetter || median == 0 || len(values) < 2 {
		return o.figure(m)
	}
	farthest := max(median-values[0], values[len(values)-1]-median)
	return fmt.Sprintf("%s ±%.0f%%", o.figure(m), 100*farthest/median)
}

func (o outcome) notes() (notes []string) {
	for _, s := range o.Samples {
		if !o.failed() && s.Note != "" && !slices.Contains(notes, s.Note) {
			notes = append(notes, s.Note)
		}
	}
	return notes
}

// table pads its cells so that it also reads well in a terminal. The first
// labels columns are aligned left and the rest right.
func table(labels int, header []string, rows [][]string) string {
	lines := make([]string, len(rows)+2)
	for column, title := range header {
		width := max(len([]rune(title)), 3)
		for _, row := range rows {
			width = max(width, len([]rune(row[column])))
		}
		rule := strings.Repeat("-", width-1) + ":"
		if column < labels {
			rule, width = strings.Repeat("-", width), -width
		}
		lines[0] += fmt.Sprintf("| %*s ", width, title)
		lines[1] += "| " + rule + " "
		for i, row := range rows {
			lines[i+2] += fmt.Sprintf("| %*s ", width, row[column])
		}
	}
	return strings.Join(lines, "|\n") + "|\n"
}
