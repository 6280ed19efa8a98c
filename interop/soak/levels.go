//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/interop/soak/level"
)

// shortestJudged is the least time over which growth can be told from warming up.
const shortestJudged = 4 * time.Minute

// judgeLevels looks at each long life, for what a process leaks, and at the whole
// run, for what outlives a kill. Only steady samples are like each other.
func judgeLevels(samples []sample, duration time.Duration) (err error) {
	calm := slices.DeleteFunc(slices.Clone(samples), func(s sample) bool { return s.phase != steady })
	judged := 0
	judge := func(name string, span []sample, of ...resource) {
		if len(span) < level.Fewest || span[len(span)-1].at-span[0].at < shortestJudged {
			return
		}
		judged++
		fmt.Printf("Levels in %s, %v to %v:", name, span[0].at.Round(time.Second), span[len(span)-1].at.Round(time.Second))
		for _, what := range of {
			earlier, later, grew := rules[what].Judge(series(span, what))
			fmt.Printf("  %v %.0f → %.0f", what, earlier, later)
			if grew != nil {
				err = errors.Join(err, fmt.Errorf("in %s, %v %w", name, what, grew))
			}
		}
		fmt.Println()
	}
	for rest := calm; len(rest) > 0; {
		end := slices.IndexFunc(rest, func(s sample) bool { return s.life != rest[0].life })
		if end < 0 {
			end = len(rest)
		}
		judge(fmt.Sprint("life ", rest[0].life+1), rest[:end], resident, heap, budgetUse, descriptors, goroutines, diskUse)
		rest = rest[end:]
	}
	if judged == 0 {
		fmt.Printf("No life was steady over %v, so none was judged on its levels.\n", shortestJudged)
		if duration >= 4*shortestJudged {
			err = errors.New("a run of this length must have a life that can be judged")
		}
	}
	// The rest depend on the age of the process, which differs between the quarters.
	judge("the whole run", calm, budgetUse, diskUse)
	return err
}

// idleSlack allows for what is started on first use.
var idleSlack = map[resource]float64{descriptors: 4, goroutines: 4, budgetUse: 2}

// awaitIdle waits until a broker with no clients is back near its start.
// It takes a keep-alive probe to find a half-open connection.
func (r *run) awaitIdle(ctx context.Context) error {
	var end sample
	err := r.await(ctx, "the broker to be as it began", func() (err error) {
		if end, err = r.measure(); err != nil {
			return err
		}
		return errors.Join(nearStart(r.start, end), r.diskIsBack())
	})
	fmt.Print("With no clients, at the start and the end:")
	for what := range resources {
		fmt.Printf("  %v %.0f → %.0f", what, r.start.values[what], end.values[what])
	}
	fmt.Println()
	return err
}

func nearStart(start, end sample) (err error) {
	for what, slack := range idleSlack {
		if what == descriptors {
			slack += float64(end.segments)
		}
		if end.values[what] > start.values[what]+slack {
			err = errors.Join(err, fmt.Errorf("%v went from %.0f to %.0f", what, start.values[what], end.values[what]))
		}
	}
	return err
}
