package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/journal"
	"github.com/sluice/sluice/internal/segment"
)

// unfinishedName marks a directory that is being filled. It is durable before
// any other file is made, and goes only when all of them are.
const unfinishedName = "UNFINISHED"

var (
	// ErrNotEmpty refuses to restore or salvage over other files.
	ErrNotEmpty = errors.New("the directory is not empty")
	// ErrUnfinished refuses to use what a failed restore or salvage has left.
	ErrUnfinished = errors.New("a restore or salvage into this directory did not finish")
)

// populate makes a data directory of an empty one. fill writes and syncs a
// checkpoint and its segments.
func populate(dir disk.Dir, fill func() (checkpoint, error)) error {
	if err := markUnfinished(dir); err != nil {
		return err
	}
	cp, err := fill()
	if err == nil {
		err = journal.Start(dir, cp.position)
	}
	if err == nil {
		err = dir.Sync()
	}
	if err != nil {
		_ = clearUnfinished(dir) // only for the space: the mark stays, and the next attempt clears up too
		return err
	}
	if err = dir.Remove(unfinishedName); err == nil {
		err = dir.Sync()
	}
	return err
}

func markUnfinished(dir disk.Dir) error {
	names, err := dir.List()
	if err != nil {
		return err
	}
	marked := slices.Contains(names, unfinishedName)
	for _, name := range names {
		if !marked || name != unfinishedName && !IsDataFile(name) {
			return fmt.Errorf("%w: %s exists; choose a new directory", ErrNotEmpty, dir.Path(name))
		}
	}
	if !marked {
		file, err := dir.Create(unfinishedName)
		if err != nil {
			return err
		}
		if err := file.Close(); err != nil {
			return err
		}
	}
	if err := dir.Sync(); err != nil {
		return err
	}
	return clearUnfinished(dir)
}

// IsDataFile reports whether an engine, or a restore, may have made a file.
func IsDataFile(name string) bool {
	_, isSegment := segment.ParseName(name)
	return isSegment || journal.Owns(name) || strings.TrimSuffix(name, ".draft") == checkpointName ||
		name == reserveName || strings.HasSuffix(name, spoolSuffix)
}

func clearUnfinished(dir disk.Dir) error {
	names, err := dir.List()
	for _, name := range names {
		if IsDataFile(name) {
			err = errors.Join(err, dir.Remove(name))
		}
	}
	return err
}

func refuseUnfinished(dir disk.Dir) error {
	return refuseWith(dir, unfinishedName, fmt.Errorf("%w; run it again, or delete the directory", ErrUnfinished))
}

// refuseWith fails for a reason if the directory has a file of that name.
func refuseWith(dir disk.Dir, name string, reason error) error {
	file, err := dir.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	_ = file.Close() // only opened
	return fmt.Errorf("%s: %w", dir.Path(""), reason)
}
