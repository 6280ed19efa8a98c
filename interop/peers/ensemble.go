package peers

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
)

// Ensemble is the nodes of a peer's cluster.
type Ensemble []*Process

// StartEnsemble calls start for all nodes at once, since one may not be ready
// until others are. Each gets a new directory under dir. If one fails, none is
// left running.
func StartEnsemble(ctx context.Context, dir string, size int, start func(ctx context.Context, node int, dir string) (*Process, error)) (Ensemble, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	nodes := make(Ensemble, size)
	var starting sync.WaitGroup
	for i := range nodes {
		starting.Go(func() {
			own := nodeDir(dir, i)
			err := os.Mkdir(own, 0o700)
			if err == nil {
				nodes[i], err = start(ctx, i, own)
			}
			if err != nil {
				fail(fmt.Errorf("node %d: %w", i, err))
			}
		})
	}
	starting.Wait()
	if err := context.Cause(ctx); err != nil {
		nodes.Kill()
		return nil, err
	}
	return nodes, nil
}

func nodeDir(dir string, node int) string { return filepath.Join(dir, strconv.Itoa(node)) }

// Kill sends SIGKILL to every node and waits.
func (e Ensemble) Kill() {
	for _, p := range e {
		if p != nil {
			p.Kill()
		}
	}
}

// Log returns the end of what each node has printed.
func (e Ensemble) Log() string {
	var all strings.Builder
	for _, p := range e {
		fmt.Fprintf(&all, "--- node at %s\n%s", p.Addr(), p.Log())
	}
	return all.String()
}
