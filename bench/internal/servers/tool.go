package servers

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/sluice/sluice/interop/peers"
)

// tool builds a program that go.mod names as a tool, and returns its path.
func tool(ctx context.Context, name string) (string, error) {
	checkout, err := peers.Checkout()
	if err != nil {
		return "", err
	}
	// With -n, go builds the tool into its cache and prints the path.
	path, err := peers.Run(ctx, filepath.Join(checkout, "bench"), "go", "tool", "-n", name)
	return strings.TrimSpace(path), err
}

// PinSluice builds Sluice once, and has every start use a copy in dir until unpin is
// called. That saves a build for each run, and keeps edits from reaching later runs.
func PinSluice(ctx context.Context, dir string) (unpin func() error, err error) {
	built, err := peers.BuildSluice(ctx)
	if err != nil {
		return nil, err
	}
	binary, err := os.ReadFile(built)
	if err != nil {
		return nil, err
	}
	if dir, err = os.MkdirTemp(dir, "build-"); err != nil {
		return nil, err
	}
	pinned, before := filepath.Join(dir, "sluice"), os.Getenv(peers.BinaryVariable)
	unpin = func() error { return errors.Join(os.Setenv(peers.BinaryVariable, before), os.RemoveAll(dir)) }
	writeErr := os.WriteFile(pinned, binary, 0o700)
	// A file that was just written is cached in large pieces, which are mapped whole and would count as the server's memory.
	_, evictErr := evict(dir)
	if err := errors.Join(writeErr, evictErr, os.Setenv(peers.BinaryVariable, pinned)); err != nil {
		return nil, errors.Join(err, unpin())
	}
	return unpin, nil
}
