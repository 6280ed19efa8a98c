package cluster

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/journal"
	"github.com/sluice/sluice/internal/pause"
)

// askEvery is how often a node that has no place asks the others.
const askEvery = 100 * time.Millisecond

// identify reads who the node is, or finds it a cluster.
func (n *Node) identify() (*manifest, error) {
	m, err := readManifest(n.Dir)
	switch {
	case m != nil && m.Name != n.Name:
		return nil, fmt.Errorf("%w: %s belongs to node %s, not %s", engine.ErrOption, n.Dir.Path(""), m.Name, n.Name)
	case m != nil && err == nil:
		// Later generations are snapshots that did not arrive whole.
		return m, removeGenerations(n.Dir, func(g generation) bool { return g > m.Generation })
	case err != nil && !errors.Is(err, disk.ErrDamaged):
		return nil, err
	case err != nil:
		n.Logger.Error("this node no longer knows who it was, and joins again as a learner", "error", err)
	}
	names, unreadable := n.Dir.List()
	if unreadable != nil {
		return nil, unreadable
	}
	// A node that has been in a cluster founds no other, whatever its flags still say.
	wasMember := err != nil || slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, generationPrefix) })
	self := &report{Name: n.Name, Founders: n.founders(), HasData: !wasMember && slices.ContainsFunc(names, engine.IsDataFile)}
	if !n.Bootstrap || wasMember {
		self.Founders = ""
	}
	n.unformed.Store(self)
	// A node that began alone may have had others added since. If so, they are calling it.
	if len(n.Peers) == 1 && !pause.For(n.ctx, 2*silence) {
		return nil, n.ctx.Err()
	}
	for {
		if m, err := n.findCluster(self); m != nil || err != nil {
			return m, err
		}
		if !pause.For(n.ctx, askEvery) {
			return nil, n.ctx.Err()
		}
	}
}

// founders is the same text on all the nodes that have been given the same peers.
func (n *Node) founders() string {
	var all []string
	for _, name := range slices.Sorted(maps.Keys(n.Peers)) {
		all = append(all, name+"="+n.Peers[name])
	}
	return strings.Join(all, ",")
}

// findCluster returns nothing if it has to be tried again. A new cluster needs the word of every
// peer that it is in none, or a majority that had lost its disks could start afresh beside the rest.
func (n *Node) findCluster(self *report) (*manifest, error) {
	founder, agreed, addresses, caller := self, 1, slices.Collect(maps.Values(n.Peers)), n.calledFrom.Load()
	if caller != nil {
		addresses = append(addresses, *caller)
	}
	for _, other := range n.askAll(n.ctx, addresses, greeting{}) {
		switch place := other.Roster.named(n.Name); {
		case other.Cluster != "" && self.HasData:
			return nil, fmt.Errorf("%w: %s has a single broker's data, and its peers are a cluster already; a node joins with an empty directory", engine.ErrOption, n.Dir.Path(""))
		case other.Cluster != "" && place != nil && place.Address == n.Peers[n.Name]:
			return n.beginAnew(other.Cluster, 0)
		case other.Cluster != "" && !other.Current:
		case other.Cluster != "":
			n.warn("the cluster does not know this node; run: sluice cluster add "+n.Name+" "+n.Peers[n.Name], "asked", other.Name)
		case self.Founders == "" || other.Founders != self.Founders:
		case other.HasData && self.HasData:
			return nil, fmt.Errorf("%w: nodes %s and %s both have data, and only one may when a cluster forms", engine.ErrOption, n.Name, other.Name)
		default:
			if agreed++; other.HasData || !founder.HasData && other.Name < founder.Name {
				founder = &other
			}
		}
	}
	if caller != nil {
		n.warn("a cluster has called this node, so it founds none, and waits to join that", "address", *caller)
	} else if self.Founders == "" {
		n.warn("this node is in no cluster, and waits to join one; a new cluster needs --bootstrap")
	} else if agreed < len(n.Peers) {
		n.warn("a new cluster forms once all its nodes are up, with --bootstrap and the same --peers", "ready", agreed, "of", len(n.Peers))
	} else if founder == self {
		return n.found()
	}
	return nil, nil
}

// found makes a cluster of this node alone, with its data if it has any, which the others are invited to.
func (n *Node) found() (*manifest, error) {
	files := generation(0).in(n.Dir)
	e, err := engine.Open(files, n.Engine)
	if err == nil {
		err = e.Close()
	}
	if err != nil {
		return nil, err
	}
	position, err := engine.Inspect(files)
	if err != nil {
		return nil, err
	}
	// The single broker's journal goes on as the cluster's log, so it must have nothing after the checkpoint.
	old, err := journal.Open(files, journal.Options{FileSize: n.Tuning.JournalFileSize}, position, func(journal.Position, []byte) error {
		return fmt.Errorf("a cluster cannot form until a checkpoint has been written: %w", engine.ErrDiskFull)
	})
	if err == nil {
		err = old.Close()
	}
	if err != nil {
		return nil, err
	}
	m, first := &manifest{Cluster: rand.Text(), Name: n.Name, ID: newID(), After: position, Term: 1}, new(roster)
	first = first.with(member{Name: n.Name, Address: n.Peers[n.Name], Kafka: n.Kafka, ID: m.ID, Voter: true})
	for _, name := range slices.Sorted(maps.Keys(n.Peers)) {
		if name != n.Name {
			first = first.with(member{Name: name, Address: n.Peers[name]})
		}
	}
	first.Forming = len(n.Peers) > 1
	m.Base = mark{Index: 1, Term: 1, Position: position, Roster: *first}
	n.Logger.Info("founded a cluster", "nodes", len(n.Peers))
	return m, m.write(n.Dir)
}
