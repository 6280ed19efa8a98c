package cli

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/pause"
	"github.com/sluice/sluice/internal/web/client"
)

type top struct {
	Once     bool          `help:"Show one frame, as it does when the output is not a terminal."`
	Interval time.Duration `default:"2s" help:"The time between frames."`
	format
	remote
}

func (*top) Help() string {
	return examples("It covers every namespace. Ctrl-C leaves the last frame on the screen, so that its commands can be copied.",
		"sluice top", "sluice top --server https://broker.example:8686 --user ops", "sluice top --json | jq '.attention[].name'")
}

func (c *top) Run(ctx context.Context, t *terminal) error {
	const shortest = 100 * time.Millisecond
	if c.Interval < shortest {
		return usagef("--interval is at least %v", shortest)
	}
	broker, err := c.connect(ctx, t)
	if err != nil {
		return err
	}
	f, err := c.look(ctx, broker, nil)
	if err != nil {
		return err
	}
	if !c.Once && !c.JSON && isTerminal(t.out) {
		if f, err = c.watch(ctx, t, broker, f); err != nil {
			return err
		}
	}
	return show(t, c.format, f.overview, func(p *page) { f.draw(p, len(f.overview.Attention)) })
}

// watch outlasts a broker's restart, and returns the last frame when ctx ends.
func (c *top) watch(ctx context.Context, t *terminal, broker *client.Client, f *frame) (*frame, error) {
	const enter, leave, home, clearRest, clearBelow = "\x1b[?1049h\x1b[?25l", "\x1b[?25h\x1b[?1049l", "\x1b[H", "\x1b[K", "\x1b[J"
	_, _ = io.WriteString(t.out, enter) // the first frame reports a failure
	defer func() { _, _ = io.WriteString(t.out, leave) }()
	for trouble := error(nil); ; {
		columns, rows := screenSize(t.out)
		p := new(page)
		if trouble != nil {
			p.linef("STALE since %s: %v", f.overview.Now.Local().Format(time.TimeOnly), trouble)
		}
		f.draw(p, max(3, rows/4))
		if _, err := io.WriteString(t.out, home+strings.ReplaceAll(fitScreen(p.String(), columns, rows-1), "\n", clearRest+"\n")+clearBelow); err != nil {
			return nil, err
		}
		if !pause.For(ctx, c.Interval) {
			return f, nil
		}
		next, err := c.look(ctx, broker, f)
		if trouble = err; err == nil {
			f = next
		} else if status, _ := explain(err); status == exitRefused {
			return nil, err
		}
	}
}

// fitScreen lets lines wrap, since a command that was cut would be another command.
func fitScreen(text string, columns, rows int) string {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		if rows -= 1 + max(0, utf8.RuneCountInString(line)-2)/columns; rows < 0 {
			break
		}
		kept.WriteString(line)
	}
	return kept.String()
}

// look gives up on a broker that hangs, so that old figures do not pass for new ones.
func (c *top) look(ctx context.Context, broker *client.Client, before *frame) (*frame, error) {
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	f, err := newFrame(ctx, &c.remote, broker, before)
	if errors.Is(err, context.DeadlineExceeded) {
		err = failf(exitUnreachable, "the broker at %s has not answered in %v", broker.Base, patience)
	}
	return f, err
}
