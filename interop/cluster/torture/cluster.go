//go:build linux

package main

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/sluice/sluice/interop/drive"
)

// cluster asks the nodes who leads, and remembers their answers.
type cluster struct {
	nodes []*node
	fail  func(error)

	mu      sync.Mutex
	leaders map[uint64]string // by term
}

// whole waits until all nodes serve under one leader and agree that all have a vote.
func (c *cluster) whole(ctx context.Context) (leader *node, err error) {
	err = drive.Await(ctx, "every node to serve and vote", func() error {
		leader = nil
		for _, n := range c.nodes {
			if err := n.glance().Ready(ctx); err != nil {
				return err
			}
			status, err := n.glance().Status(ctx)
			if err != nil {
				return err
			}
			c.observe(status.Term, status.Leader)
			if leader == nil {
				leader = c.named(status.Leader)
			}
			agrees := leader != nil && status.Leader == leader.name && len(status.Members) == len(c.nodes)
			for _, m := range status.Members {
				// Only the leader hears from everyone.
				agrees = agrees && (m.Role == "voter" || m.Role == "leader") && (n != leader || status.Votes(m.Name))
			}
			if !agrees {
				return fmt.Errorf("%+v", status)
			}
		}
		return nil
	})
	return leader, err
}

// watch also sees the leaders that come and go during a fault.
func (c *cluster) watch(ctx context.Context, n *node) {
	drive.Repeat(ctx, 5*drive.PollInterval, func() {
		if status, err := n.glance().Status(ctx); err == nil {
			c.observe(status.Term, status.Leader)
		}
	})
}

func (c *cluster) observe(term uint64, leader string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch other, seen := c.leaders[term]; {
	case leader == "":
	case !seen:
		c.leaders[term] = leader
	case other != leader:
		c.fail(fmt.Errorf("both %s and %s led term %d", other, leader, term))
	}
}

// elections counts the terms that were seen to have a leader.
func (c *cluster) elections() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.leaders)
}

// makeLeader returns once the cluster is whole under n.
func (c *cluster) makeLeader(ctx context.Context, n *node) error {
	return drive.Await(ctx, n.name+" to lead", func() error {
		leader, err := c.whole(ctx)
		if err != nil || leader == n {
			return err
		}
		return fmt.Errorf("%s leads (transfer: %v)", leader, leader.api().Transfer(ctx, n.name))
	})
}

func (c *cluster) named(name string) *node {
	if i := slices.IndexFunc(c.nodes, func(n *node) bool { return n.name == name }); i >= 0 {
		return c.nodes[i]
	}
	return nil
}

func (c *cluster) except(some ...*node) []*node {
	return slices.DeleteFunc(slices.Clone(c.nodes), func(n *node) bool { return slices.Contains(some, n) })
}
