package servers

import (
	"context"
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
