package differential

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/interop/wire"
)

// A comparison holds a subject to what a reference does.
type comparison struct {
	reference, subject *server
	protocol           int
	// observe, if set, sees each step that got a reply, and the reference's reply.
	observe func(step, wire.Value)
}

// A divergence is the subject's first wrong reply, or its failure to give one.
type divergence struct {
	// script ends with the step, or the pipeline, that went wrong.
	script script
	detail string
}

// run plays a script on empty servers. An error means that the test itself, or
// the reference, has failed.
func (c comparison) run(ctx context.Context, s script) (*divergence, error) {
	for _, server := range []*server{c.reference, c.subject} {
		if err := server.reset(ctx, c.protocol); err != nil {
			return nil, err
		}
	}
	for start := 0; start < len(s); {
		end := pipelineEnd(s, start)
		steps := s[start:end]
		want, err := c.reference.perform(ctx, steps)
		if err != nil {
			return nil, fmt.Errorf("the reference failed at step %d:\n%s%w\n%s", start, steps, err, c.reference.process.Log())
		}
		got, err := c.subject.perform(ctx, steps)
		for i := range got {
			if c.observe != nil {
				c.observe(steps[i], want[i])
			}
			if d := difference(want[i], got[i]); d != "" {
				detail := fmt.Sprintf("%s\nreply%s\n\nwant %.1500s\ngot  %.1500s", steps[i], d, want[i], got[i])
				return &divergence{s[:end], detail}, nil
			}
		}
		if err != nil {
			detail := fmt.Sprintf("%s\n%v\n%s", steps[min(len(got), len(steps)-1)], err, c.subject.process.Log())
			return &divergence{s[:end], detail}, nil
		}
		start = end
	}
	return nil, nil
}

func pipelineEnd(s script, start int) int {
	end := start + 1
	for end < len(s) && s[end-1].action == pipe && s[end].client == s[start].client {
		end++
	}
	return end
}

// shrink removes and simplifies steps for as long as the servers still diverge
// and the budget lasts.
func (c comparison) shrink(ctx context.Context, d *divergence, budget time.Duration) *divergence {
	deadline := time.Now().Add(budget)
	try := func(candidate script) bool {
		if time.Now().After(deadline) {
			return false
		}
		smaller, _ := c.run(ctx, candidate) // a script that cannot run is no use
		if smaller != nil {
			d = smaller
		}
		return smaller != nil
	}

	try(rewrite(d.script, withoutPipelining))
	try(rewrite(d.script, withoutBlobs))
	try(slices.DeleteFunc(slices.Clone(d.script), func(s step) bool { return s.action == restart || s.action == crash }))
	for size := len(d.script) / 2; size > 0; {
		removed := false
		// Later steps go first, since they depend on earlier ones. The last stays.
		for end := len(d.script) - 1; end > 0; end = min(end-size, len(d.script)-1) {
			removed = try(slices.Concat(d.script[:max(0, end-size)], d.script[end:])) || removed
		}
		if size > 1 || !removed {
			size /= 2
		}
	}
	return d
}

func rewrite(s script, change func(step) step) script {
	changed := make(script, len(s))
	for i, step := range s {
		changed[i] = change(step)
	}
	return changed
}

func withoutPipelining(s step) step {
	if s.action == pipe {
		s.action = call
	}
	return s
}

func withoutBlobs(s step) step {
	s.args = slices.Clone(s.args)
	for i, arg := range s.args {
		s.args[i] = blobWord.ReplaceAllString(arg, "v$1")
	}
	return s
}
