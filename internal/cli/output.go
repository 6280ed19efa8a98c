package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode/utf16"

	"github.com/sluice/sluice/internal/web/api"
)

// format is the flag of every command that has a result.
type format struct {
	JSON bool `name:"json" short:"j" help:"Write JSON, for scripts."`
}

// show writes a result as JSON, or else as what forPeople puts on a page.
func show[T any](t *terminal, f format, result T, forPeople func(*page)) error {
	if f.JSON {
		return writeJSON(t.out, result)
	}
	p := new(page)
	forPeople(p)
	_, err := io.WriteString(t.out, p.String())
	return err
}

// writeJSON writes one line, which is as safe for a terminal as visible text is.
func writeJSON[T any](w io.Writer, value T) error {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	text := line.Bytes()
	if bytes.ContainsFunc(text[:len(text)-1], hidden) {
		text = nil
		for _, r := range line.String() {
			if r == '\n' || !hidden(r) {
				text = append(text, string(r)...)
				continue
			}
			for _, unit := range utf16.AppendRune(nil, r) {
				text = fmt.Appendf(text, `\u%04x`, unit)
			}
		}
	}
	_, err := w.Write(text)
	return err
}

// page is lines and tables for people. All that goes on it is made visible.
type page struct{ text strings.Builder }

// linef adds a line, which also ends a table.
func (p *page) linef(format string, args ...any) {
	p.text.WriteString(visible(fmt.Sprintf(format, args...)) + "\n")
}

// row adds cells, which line up with those of the rows next to it.
func (p *page) row(cells ...string) {
	for i, cell := range cells {
		if i > 0 {
			p.text.WriteByte('\t')
		}
		p.text.WriteString(visible(cell))
	}
	p.text.WriteByte('\n')
}

func (p *page) String() string {
	var aligned, trimmed strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	_, _ = io.WriteString(w, p.text.String()) // a Builder cannot fail
	_ = w.Flush()
	for line := range strings.Lines(aligned.String()) {
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return trimmed.String()
}

// showChange reports how many things a command has changed.
func showChange(t *terminal, f format, count int64, text string, args ...any) error {
	return show(t, f, api.Count{Count: count}, func(p *page) { p.linef(text, args...) })
}
