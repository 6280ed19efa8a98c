package cluster

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/engine"
)

const generationPrefix = "copy-"

// generation numbers a node's copies of the cluster's data. The files of the first have
// the names that they had in a single broker, and those of the others a prefix.
type generation uint64

// generationOf reports false for a file that belongs to none.
func generationOf(name string) (generation, bool) {
	rest, prefixed := strings.CutPrefix(name, generationPrefix)
	if !prefixed {
		return 0, engine.IsDataFile(name)
	}
	number, _, _ := strings.Cut(rest, ".")
	n, err := strconv.ParseUint(number, 10, 63)
	return generation(n), err == nil
}

func (g generation) in(dir disk.Dir) disk.Dir {
	if g > 0 {
		return disk.Part(dir, fmt.Sprintf("%s%d.", generationPrefix, g), func(string) bool { return false })
	}
	return disk.Part(dir, "", func(name string) bool { return strings.HasPrefix(name, generationPrefix) })
}

// nextGeneration is one that has no files, and comes after the current one.
func nextGeneration(dir disk.Dir, current generation) (generation, error) {
	names, err := dir.List()
	for _, name := range names {
		if g, ok := generationOf(name); ok {
			current = max(current, g)
		}
	}
	return current + 1, err
}

func removeGenerations(dir disk.Dir, unwanted func(generation) bool) error {
	names, err := dir.List()
	for _, name := range names {
		if g, ok := generationOf(name); ok && unwanted(g) {
			err = errors.Join(err, dir.Remove(name))
		}
	}
	return err
}
