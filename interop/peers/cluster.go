package peers

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	clusterTimeout  = 30 * time.Second
	clusterInterval = 20 * time.Millisecond
)

// Node is one Sluice process of a cluster. Kill and Stop end it. Restart only
// launches it, since a node may need the others before it can serve: follow it
// with Cluster.Formed or Cluster.Leader.
type Node struct {
	*Process
	Name string
	// Dir is the data directory.
	Dir string
	// PeerAddr is where it listens for the other nodes.
	PeerAddr string
	// Args follow the flags for data and client listeners at the next start.
	Args []string
}

// NewNode builds Sluice and chooses free ports for a node. Launch starts it.
func NewNode(ctx context.Context, name, dir string) (*Node, error) {
	binary, err := BuildSluice(ctx)
	if err != nil {
		return nil, err
	}
	ports, err := FreePorts(5)
	if err != nil {
		return nil, err
	}
	addr := func(i int) string { return net.JoinHostPort(Host, ports[i]) }
	p := &Process{port: ports[0], kafkaAddr: addr(1), amqpAddr: addr(2), httpAddr: addr(3)}
	n := &Node{Process: p, Name: name, Dir: dir, PeerAddr: addr(4)}
	p.program = Program{Path: binary, Ready: func(string) error { return nil }, Args: func(string) []string {
		return append([]string{"serve", "--data", dir, "--resp", addr(0), "--kafka", addr(1), "--amqp", addr(2), "--http", addr(3)}, n.Args...)
	}}
	return n, nil
}

// Launch starts a node that is not running, and does not wait for it to serve.
func (n *Node) Launch(ctx context.Context) error { return n.start(ctx) }

// Running reports whether the node's process is alive.
func (n *Node) Running() bool {
	if n.current == nil {
		return false
	}
	select {
	case <-n.current.exited:
		return false
	default:
		return true
	}
}

// API returns a client of the node's HTTP listener.
func (n *Node) API() API { return API{Addr: n.httpAddr} }

func (n *Node) addrs() []string {
	return []string{n.Addr(), n.kafkaAddr, n.amqpAddr, n.httpAddr, n.PeerAddr}
}

// Cluster is a set of Sluice nodes on loopback.
type Cluster struct {
	Nodes []*Node
}

// NewCluster prepares nodes named a, b, c and so on, each with its data in a
// directory of that name under dir, and with extra arguments. It starts none.
func NewCluster(ctx context.Context, dir string, size int, args ...string) (*Cluster, error) {
	c := &Cluster{}
	var taken, entries []string
	for len(c.Nodes) < size {
		name := string(rune('a' + len(c.Nodes)))
		n, err := NewNode(ctx, name, filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		// A port stays free until its node starts, so two nodes can draw the same.
		if slices.ContainsFunc(n.addrs(), func(addr string) bool { return slices.Contains(taken, addr) }) {
			continue
		}
		c.Nodes, taken, entries = append(c.Nodes, n), append(taken, n.addrs()...), append(entries, name+"="+n.PeerAddr)
	}
	for _, n := range c.Nodes {
		n.Args = append([]string{"--node", n.Name, "--peers", strings.Join(entries, ","), "--bootstrap"}, args...)
	}
	return c, nil
}

// StartCluster starts a NewCluster and waits until it has formed.
func StartCluster(ctx context.Context, dir string, size int, args ...string) (*Cluster, error) {
	c, err := NewCluster(ctx, dir, size, args...)
	if err != nil {
		return nil, err
	}
	if err := c.Launch(ctx); err != nil {
		c.Kill()
		return nil, err
	}
	return c, nil
}

// Launch starts every node that is not running, and waits as Formed does.
func (c *Cluster) Launch(ctx context.Context) error {
	for _, n := range c.Nodes {
		if !n.Running() {
			if err := n.Launch(ctx); err != nil {
				return err
			}
		}
	}
	return c.Formed(ctx)
}

// Formed waits until every node serves, under one leader, and has a vote.
func (c *Cluster) Formed(ctx context.Context) error {
	return c.await(ctx, func() error {
		_, status, err := agreedLeader(ctx, c.Nodes)
		if err != nil {
			return err
		}
		for _, n := range c.Nodes {
			if !status.Votes(n.Name) {
				return fmt.Errorf("%s has no vote: %+v", n.Name, status)
			}
		}
		return nil
	})
}

// Leader waits until the running nodes all serve under one of them, and returns it.
func (c *Cluster) Leader(ctx context.Context) (leader *Node, err error) {
	err = c.await(ctx, func() (err error) {
		leader, _, err = agreedLeader(ctx, c.Except(nil))
		return err
	})
	return leader, err
}

// Except returns the running nodes other than one: given the leader, the followers.
func (c *Cluster) Except(one *Node) []*Node {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(n *Node) bool { return n == one || !n.Running() })
}

// Kill sends SIGKILL to every running node.
func (c *Cluster) Kill() {
	for _, n := range c.Except(nil) {
		n.Kill()
	}
}

// Log returns the end of what each node has printed.
func (c *Cluster) Log() string {
	var all strings.Builder
	for _, n := range c.Nodes {
		fmt.Fprintf(&all, "--- node %s\n%s", n.Name, n.Log())
	}
	return all.String()
}

func (c *Cluster) await(ctx context.Context, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, clusterTimeout)
	defer cancel()
	if err := Await(ctx, clusterInterval, check); err != nil {
		return fmt.Errorf("waiting for the cluster: %w\n%s", err, c.Log())
	}
	return nil
}

// agreedLeader returns the one of nodes that they all serve under, and its view.
func agreedLeader(ctx context.Context, nodes []*Node) (leader *Node, view ClusterStatus, err error) {
	var named []string
	for _, n := range nodes {
		if err := n.API().Ready(ctx); err != nil {
			return nil, view, err
		}
		status, err := n.API().Status(ctx)
		if err != nil {
			return nil, view, err
		}
		if named = append(named, status.Leader); status.Leader == n.Name {
			leader, view = n, status
		}
	}
	if leader == nil || slices.ContainsFunc(named, func(name string) bool { return name != leader.Name }) {
		return nil, view, fmt.Errorf("the nodes name %q as leader", named)
	}
	return leader, view, nil
}
