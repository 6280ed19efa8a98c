package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/segment"
)

// ErrNoData is a directory that no broker has used.
var ErrNoData = errors.New("not a data directory")

// Progress hears how many bytes are done, out of how many.
type Progress func(done, total int64)

// Check reads all of a directory that no engine has open, and changes nothing.
// Damage is in the report; an error means that it could not look. progress may be nil.
func Check(ctx context.Context, dir disk.Dir, progress Progress) (*CheckReport, error) {
	c, err := newChecker(dir, progress)
	if err == nil {
		err = c.run(ctx, nil)
	}
	if err != nil {
		return nil, err
	}
	return c.report, nil
}

// checker rebuilds as much of the state as it can.
type checker struct {
	dir      disk.Dir
	report   *CheckReport
	progress Progress
	// segments is those that are there, whether or not the checkpoint needs them.
	segments segment.Manifest

	state *state
	// checkpoint has the position of the last record in the state.
	checkpoint checkpoint
}

func newChecker(dir disk.Dir, progress Progress) (*checker, error) {
	report := &CheckReport{Damage: []Damage{}, Affected: []AffectedMessages{}}
	c := &checker{dir: examinedDir{dir, report}, report: report, progress: progress, segments: make(segment.Manifest)}
	if progress == nil {
		c.progress = func(int64, int64) {}
	}
	// A node's journal is Raft's log, which would pass for damage, and a salvage would leave all of it out.
	if err := cmp.Or(refuseUnfinished(dir), refuseClustered(dir)); err != nil {
		return nil, err
	}
	names, err := dir.List()
	for _, name := range names {
		id, isSegment := segment.ParseName(name)
		if !isSegment && name != checkpointName && !strings.HasSuffix(name, ".journal") {
			continue
		}
		err = errors.Join(err, readFile(dir, name, func(file *io.SectionReader) error {
			if isSegment {
				c.segments[id] = file.Size()
			} else {
				report.Files, report.Bytes = report.Files+1, report.Bytes+file.Size()
			}
			return nil
		}))
	}
	if err == nil && report.Files+len(c.segments) == 0 {
		err = fmt.Errorf("%s: %w", dir.Path(""), ErrNoData)
	}
	return c, err
}

// run copies the intact messages to a directory, unless that is nil.
func (c *checker) run(ctx context.Context, to disk.Dir) error {
	if err := c.loadState(ctx); err != nil {
		return err
	}
	if err := c.auditSegments(ctx, to); err != nil {
		return err
	}
	for i, nameless := range c.report.Nameless {
		c.report.Nameless[i].Messages = c.state.named("", nameless.Stream).partitions[0].log.Live().Messages
	}
	for _, s := range c.state.streams {
		if s.list != nil {
			c.report.Lists++
			continue
		}
		c.report.Streams++
		c.report.Messages += s.delays.amount().Messages
		for _, p := range s.partitions {
			c.report.Messages += p.log.Live().Messages
		}
	}
	return nil
}
