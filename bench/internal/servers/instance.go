package servers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/sluice/sluice/bench/internal/meter"
	"github.com/sluice/sluice/interop/peers"
)

// Instance is a server during one run.
type Instance struct {
	Server
	Addr string
	// Process changes with a restart.
	Process meter.Server
	// Fresh says that the process has served no earlier run.
	Fresh bool

	host
}

// A host is a process or a cluster, with its data directory.
type host struct {
	// child is the process that clients connect to. In a cluster, it is one of the nodes.
	child   *peers.Process
	cluster cluster
	dir     string
}

func (h *host) launch(ctx context.Context, s Server, parent string) (err error) {
	if h.dir, err = os.MkdirTemp(parent, s.Name+"-"); err != nil {
		return err
	}
	if s.startCluster == nil {
		h.child, err = s.start(ctx, h.dir, s.args...)
		return err
	}
	started, err := s.startCluster(ctx, h.dir, s.args...)
	if err != nil {
		return err
	}
	h.cluster, h.child = started, started.nodes()[0]
	if s.ViaFollower {
		h.child = started.nodes()[1]
	}
	return nil
}

// AddrFor is where the server speaks a protocol.
func (h *host) AddrFor(p Protocol) string {
	switch p {
	case Kafka:
		return h.child.KafkaAddr()
	case AMQP:
		return h.child.AMQPAddr()
	}
	return h.child.Addr()
}

func (h *host) nodes() peers.Ensemble {
	if h.cluster != nil {
		return h.cluster.nodes()
	}
	return peers.Ensemble{h.child}
}

func (h *host) processes() (all meter.Processes) {
	for _, node := range h.nodes() {
		all = append(all, meter.Process(node.Pid()))
	}
	return all
}

func (h *host) remove() error {
	if h.cluster != nil {
		h.cluster.Kill()
	} else if h.child != nil {
		h.child.Kill()
	}
	err := os.RemoveAll(h.dir)
	*h = host{}
	return err
}

// Use calls run with a fresh instance, whose data is in a new directory under
// parent, and then removes both. One that is Kept stays, warm, until a run fails
// or Close is called. A server that was already running is left as it is.
func (s Server) Use(ctx context.Context, parent string, run func(*Instance) error) (err error) {
	if s.addr != "" {
		return run(&Instance{Server: s, Addr: s.addr})
	}
	h := cmp.Or(s.kept, new(host))
	defer func() {
		if s.kept == nil || err != nil {
			err = errors.Join(err, h.remove())
		}
		// The sync keeps this run's writes and deletions out of the next one's time.
		err = errors.Join(err, syncFileSystem(parent))
	}()

	fresh := h.child == nil
	if fresh {
		if err := h.launch(ctx, s, parent); err != nil {
			return err
		}
	}
	err = run(&Instance{Server: s, Addr: h.AddrFor(s.Protocol), Process: h.processes(), Fresh: fresh, host: *h})
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w\nthe server printed:\n%s", err, h.nodes().Log())
	}
	return err
}

// Kept reports that the server's process outlives a run.
func (s Server) Kept() bool { return s.kept != nil }

// Close removes the processes that were kept, with their data, but for those
// that one of the named servers needs.
func Close(servers []Server, needed ...string) (err error) {
	for _, s := range servers {
		needsIt := func(other Server) bool { return other.kept == s.kept && slices.Contains(needed, other.Name) }
		if s.Kept() && !slices.ContainsFunc(servers, needsIt) {
			err = errors.Join(err, s.kept.remove())
		}
	}
	return err
}

// Owned reports that the benchmark started the server. Only then can it be
// killed or restarted.
func (i *Instance) Owned() bool { return i.child != nil }

// HTTPAddr is where Sluice serves its API and metrics.
func (i *Instance) HTTPAddr() string { return i.child.HTTPAddr() }

// Kill sends SIGKILL to the process at Addr, and waits.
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
	source, err := i.DropPageCache()
	return "restarted; " + source, err
}

// DropPageCache drops the server's files from the page cache, and says whether they left it.
func (i *Instance) DropPageCache() (string, error) {
	cached, err := evict(i.dir)
	if err != nil {
		return "", fmt.Errorf("dropping the page cache: %w", err)
	}
	if cached >= 0.01 {
		return fmt.Sprintf("the page cache was NOT fully dropped and still held %.0f%% of its files", 100*cached), nil
	}
	return "its files were dropped from the page cache", nil
}
