package cluster

import (
	"context"
	"fmt"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/pause"
)

// administer runs do on the leader once it may change the roster, and waits until done holds.
func (n *Node) administer(ctx context.Context, do func(*replica) error, done func(*roster) bool) error {
	r := n.replica.Load()
	if r == nil {
		return engine.ErrNotLeader
	}
	for asked := false; ; {
		r.mu.Lock()
		var err error
		finished := asked && done(r.roster)
		switch {
		case finished:
		case r.leader != r.id && asked:
			err = engine.ErrOutcomeUnknown
		case r.leader != r.id:
			err = engine.ErrNotLeader
		case !asked && r.mayChange():
			asked, err = true, do(r)
		}
		if r.unlock(); finished || err != nil {
			return err
		}
		if !pause.For(ctx, tickEvery/5) {
			if asked {
				return engine.ErrOutcomeUnknown
			}
			return ctx.Err()
		}
	}
}

// Add invites a node, which joins when it is started. It is for the leader.
func (n *Node) Add(ctx context.Context, name, address string) error {
	if err := CheckPeer(name, address); err != nil {
		return fmt.Errorf("%w: %w", engine.ErrOption, err)
	}
	return n.administer(ctx, func(r *replica) error {
		switch taken := r.roster.find(func(m *member) bool { return m.Name == name || m.Address == address }); {
		case taken != nil && (taken.Name != name || taken.Address != address):
			return fmt.Errorf("%w: node %s is at %s", ErrRefused, taken.Name, taken.Address)
		case taken != nil:
		case len(r.roster.Members) >= MaxMembers:
			return fmt.Errorf("%w: a cluster has at most %d nodes", ErrRefused, MaxMembers)
		default:
			r.change(pb.ConfChangeUpdateNode, 0, r.roster.with(member{Name: name, Address: address}), "a node is invited", name)
		}
		return nil
	}, func(now *roster) bool { return now.named(name) != nil })
}

// Remove takes a node out of the cluster. Its files stay. It is for the leader.
func (n *Node) Remove(ctx context.Context, name string) error {
	return n.administer(ctx, func(r *replica) error {
		switch m := r.roster.named(name); {
		case m == nil:
			return errNoNode(name)
		case m.ID == r.id:
			return fmt.Errorf("%w: node %s leads; transfer the lead first", ErrRefused, name)
		case !r.canSpare(m.ID):
			return fmt.Errorf("%w: without node %s, no majority would be active", ErrRefused, name)
		default:
			r.change(pb.ConfChangeRemoveNode, m.ID, r.roster.without(name), "a node is removed", name)
			return nil
		}
	}, func(now *roster) bool { return now.named(name) == nil })
}

func errNoNode(name string) error { return fmt.Errorf("%w: %.70q", ErrNoNode, name) }

// Transfer begins to hand the lead to a node or, with no name, to the one that is most up to date. It is for the leader.
func (n *Node) Transfer(ctx context.Context, to string) error {
	return n.administer(ctx, func(r *replica) error {
		m := r.roster.named(to)
		if to == "" {
			m = r.roster.find(r.isEager)
		}
		switch {
		case m == nil && to != "":
			return errNoNode(to)
		case m != nil && m.ID == r.id:
		case m == nil || !r.isEager(m):
			return fmt.Errorf("%w: only an active voter, with whole data and room on its disk, can take the lead", ErrRefused)
		case to == "":
			r.beginHandover(0)
		default:
			r.beginHandover(m.ID)
		}
		return nil
	}, func(*roster) bool { return true })
}
