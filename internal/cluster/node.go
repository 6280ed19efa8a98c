package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/accept"
	"github.com/sluice/sluice/internal/auth"
	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/journal"
)

// ErrNoNode is a name that no member has.
var ErrNoNode = errors.New("no such node")

// Host is who serves clients.
type Host interface {
	// Lead starts to serve from an engine, until stop. That has to be quick: the cluster waits.
	Lead(e *engine.Engine) (stop func())
	// Admit takes a client that another node has passed on. It must not block.
	Admit(protocol string, conn net.Conn)
}

// Options configure a node.
type Options struct {
	Name string
	// Peers has the addresses of this node and of some others, by name.
	Peers map[string]string
	// Bootstrap lets the peers form a new cluster, if none of them is in one.
	Bootstrap bool
	// Kafka is where this node's clients of that protocol connect, if it has any.
	Kafka string

	// The node closes Dir and Listener.
	Dir      disk.Dir
	Listener net.Listener
	Dial     func(ctx context.Context, address string) (net.Conn, error)
	Host     Host
	Engine   engine.Options
	Logger   *slog.Logger
	Tuning   Tuning
}

// Tuning overrides sizes that the node otherwise picks for itself.
type Tuning struct {
	JournalFileSize int64
	// Retained bounds the entries that are kept for a node that is behind, and those that wait for this node's engine.
	Retained int64
}

// Node is one of a cluster.
type Node struct {
	Options
	directory *auth.Directory
	ctx       context.Context
	stop      context.CancelFunc
	running   sync.WaitGroup
	// done is closed once err is set.
	done chan struct{}
	err  error

	// replica is nil until the node is in a cluster, and unformed is what it tells others until then.
	replica  atomic.Pointer[replica]
	unformed atomic.Pointer[report]
	// calledFrom is a member of a cluster that has taken this node for the one that had its address before.
	calledFrom atomic.Pointer[string]
	// reachedAt is when it last had a way to a leader.
	reachedAt atomic.Pointer[time.Time]
	// leaving means that it is about to stop.
	leaving, noSpace atomic.Bool
	leaderChanges    atomic.Int64
	// scrubbedAt belongs to whoever scrubs, of whom there is one at a time.
	scrubbedAt time.Time
	warnedAt   sync.Map // of time.Time, by message
}

// New returns a node that has yet to Start.
func New(o Options) *Node {
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	o.Engine.Logger = o.Logger
	o.Tuning.Retained = cmp.Or(o.Tuning.Retained, cmp.Or(o.Engine.MemoryBudget, engine.DefaultMemoryBudget)/8)
	n := &Node{Options: o, directory: auth.NewDirectory(), done: make(chan struct{})}
	n.unformed.Store(&report{Name: o.Name})
	n.reachedAt.Store(new(time.Now()))
	n.ctx, n.stop = context.WithCancel(context.Background())
	return n
}

// Start takes part in the cluster, in the background.
func (n *Node) Start() {
	n.running.Go(func() {
		defer context.AfterFunc(n.ctx, func() { _ = n.Listener.Close() })()
		if err := accept.Loop(n.ctx, n.Listener, n.Logger, func(conn net.Conn) { n.running.Go(func() { n.answer(conn) }) }); err != nil {
			n.Logger.Error("other nodes can no longer connect", "error", err)
		}
	})
	go func() {
		defer close(n.done)
		if err := n.run(); !errors.Is(err, context.Canceled) {
			n.err = err
		}
		n.stop()
		n.running.Wait()
		n.err = errors.Join(n.err, n.Dir.Close())
	}()
}

// Directory is the cluster's users, as far as this node knows them.
func (n *Node) Directory() *auth.Directory { return n.directory }

// Done is closed when the node has stopped, as it does by itself after a disk failure. Close says why.
func (n *Node) Done() <-chan struct{} { return n.done }

// Resign gives up the lead for good, and waits until another node has it or ctx ends.
func (n *Node) Resign(ctx context.Context) {
	n.leaving.Store(true)
	if r := n.replica.Load(); r != nil {
		r.mu.Lock()
		led := r.leader == r.id && r.roster.voters() > 1 && r.roster.find(func(m *member) bool { return m.Voter && m.ID != r.id && r.isActive(m.ID) }) != nil
		r.announce()
		r.mu.Unlock()
		r.await(ctx, func() bool { return !led || r.leader != r.id && r.leader != 0 })
	}
}

// Close stops the node, and releases its directory.
func (n *Node) Close() error {
	n.stop()
	<-n.done
	return n.err
}

// run starts again under a new ID whenever the node's log cannot be trusted.
func (n *Node) run() error {
	m, err := n.identify()
	for err == nil {
		var r *replica
		if r, err = n.openReplica(m); err == nil {
			n.replica.Store(r)
			err = r.run()
			m = &r.manifest
		}
		if n.ctx.Err() != nil || errors.Is(err, engine.ErrFailed) || !errors.Is(err, disk.ErrDamaged) && !errors.Is(err, errReplaced) {
			break
		}
		if len(m.Base.Roster.Members) == 1 && len(n.Peers) == 1 && !errors.Is(err, errReplaced) {
			return fmt.Errorf("%w, and this node knows of no other copy; see sluice cluster recover", err)
		}
		n.Logger.Error("this node joins again as a learner, and keeps its files until it has been rebuilt from the others", "reason", err)
		m, err = n.beginAnew(m.Cluster, m.Generation)
	}
	return err
}

// beginAnew takes an ID that has never voted, and a generation with nothing in it.
func (n *Node) beginAnew(cluster string, current generation) (*manifest, error) {
	g, err := nextGeneration(n.Dir, current)
	m := &manifest{Cluster: cluster, Name: n.Name, ID: newID(), Generation: g}
	if err == nil {
		err = journal.Start(g.in(n.Dir), 0)
	}
	if err == nil {
		err = m.write(n.Dir)
	}
	if err != nil {
		return nil, fmt.Errorf("join the cluster: %w", err)
	}
	return m, nil
}

// warn logs each message at most every ten seconds.
func (n *Node) warn(message string, attributes ...any) {
	if at, warned := n.warnedAt.Load(message); !warned || time.Since(at.(time.Time)) >= 10*time.Second {
		n.warnedAt.Store(message, time.Now())
		n.Logger.Warn(message, attributes...)
	}
}
