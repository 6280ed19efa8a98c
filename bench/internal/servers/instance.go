package servers

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/sluice/sluice/bench/internal/meter"
	"github.com/sluice/sluice/interop/peers"
)

// Instance is a server during one run.
type Instance struct {
	Server
	Addr string
	// Process changes with a restart.
	Process meter.Process

	child *peers.Process
	dir   string
}

// Use calls run with a fresh instance, whose data is in a new directory under
// parent, and then removes both. A server that was already running is left as it is.
func (s Server) Use(ctx context.Context, parent string, run func(*Instance) error) (err error) {
	if s.start == nil {
		return run(&Instance{Server: s, Addr: s.addr})
	}
	dir, err := os.MkdirTemp(parent, s.Name+"-")
	if err != nil {
		return err
	}
	// The sync keeps this run's writes and deletions out of the next one's time.
	defer func() { err = errors.Join(err, os.RemoveAll(dir), syncFileSystem(parent)) }()

	child, err := s.start(ctx, dir, s.args...)
	if err != nil {
		return err
	}
	defer child.Kill()
	err = run(&Instance{Server: s, Addr: child.Addr(), Process: meter.Process(child.Pid()), child: child, dir: dir})
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w\nthe server printed:\n%s", err, child.Log())
	}
	return err
}

// Owned reports that the benchmark started the server. Only then can it be
// killed or restarted.
func (i *Instance) Owned() bool { return i.child != nil }

// Kill sends SIGKILL and waits.
func (i *Instance) Kill() { i.child.Kill() }

// Restart stops the server, unless it was killed, and starts it on the same data.
func (i *Instance) Restart(ctx context.Context) error {
	err := i.child.Restart(ctx)
	i.Process = meter.Process(i.child.Pid())
	return err
}

// RestartCold restarts the server and then drops its files from the page cache.
// It returns a sentence that says whether they left it.
func (i *Instance) RestartCold(ctx context.Context) (string, error) {
	if err := i.Restart(ctx); err != nil {
		return "", err
	}
	cached, err := evict(i.dir)
	if err != nil {
		return "", fmt.Errorf("dropping the page cache: %w", err)
	}
	if cached >= 0.01 {
		return fmt.Sprintf("restarted; the page cache was NOT fully dropped and still held %.0f%% of its files", 100*cached), nil
	}
	return "restarted, and its files dropped from the page cache", nil
}
