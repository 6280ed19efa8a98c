package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/engine"
)

type checkCommand struct {
	Dir     string `arg:"" help:"The data directory of a stopped broker."`
	Salvage string `placeholder:"NEWDIR" help:"Also copy what is intact into this new or empty directory."`
	format
}

func (*checkCommand) Help() string {
	return examples("It verifies every checksum and changes nothing. The exit status is 1 if there is damage, even after a salvage.",
		"sluice check /var/lib/sluice",
		"sluice check /var/lib/sluice --salvage /srv/salvaged --json > lost.json")
}

type checkResult struct {
	*engine.CheckReport
	SalvagedTo string `json:"salvaged_to,omitempty"`
}

func (c *checkCommand) Run(ctx context.Context, t *terminal) error {
	if err := c.checkPaths(); err != nil {
		return err
	}
	bar, result := t.progress("Checking", 0, showBytes), checkResult{SalvagedTo: c.Salvage}
	err := withDirectory(c.Dir, func(from disk.Dir) (err error) {
		if c.Salvage == "" {
			result.CheckReport, err = engine.Check(ctx, from, bar.set)
			return err
		}
		return withDirectory(c.Salvage, func(to disk.Dir) error {
			result.CheckReport, err = engine.Salvage(ctx, from, to, bar.set)
			return err
		})
	})
	if bar.finish(); errors.Is(err, disk.ErrLocked) {
		return fmt.Errorf("%w; stop it first", err)
	} else if errors.Is(err, engine.ErrClustered) {
		return usagef("%s belongs to a node of a cluster, which checks itself while it runs; to check a copy, make one with sluice cluster recover --to", c.Dir)
	} else if err != nil {
		return err
	}
	if err := show(t, c.format, result, result.describe); err != nil || len(result.Damage) == 0 {
		return err
	}
	return fmt.Errorf("%s is damaged in %s", c.Dir, counted(len(result.Damage), "place"))
}

// checkPaths comes first because opening a directory would make it, and its lock.
func (c *checkCommand) checkPaths() error {
	entries, err := os.ReadDir(c.Dir)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return entry.Name() == "LOCK" || engine.IsDataFile(entry.Name())
	}) {
		return fmt.Errorf("%s: %w", c.Dir, engine.ErrNoData)
	}
	from, err := os.Stat(c.Dir)
	if to, missing := os.Stat(c.Salvage); err == nil && missing == nil && os.SameFile(from, to) {
		return usagef("--salvage takes another directory; the damaged one is never changed")
	}
	return err
}
