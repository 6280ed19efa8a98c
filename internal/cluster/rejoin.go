package cluster

import (
	"errors"
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/pause"
)

// errReplaced ends a replica whose damaged state the cluster has agreed to do without.
var errReplaced = errors.New("the cluster has let go of this node's damaged copy")

// keepInTouch asks the leader for a place while the node has none, or may have none, and to lose it while it is damaged.
func (r *replica) keepInTouch() {
	for ; r.ctx.Err() == nil; pause.For(r.ctx, askEvery) {
		r.mu.Lock()
		settled, term, alone := r.leader != 0 && r.roster.withID(r.id) != nil && !r.damaged, r.log.hard.term, len(r.roster.Members) == 1 && r.leader == r.id
		g, addresses := greeting{Cluster: r.cluster, ID: r.id, Wishes: true, Damaged: r.damaged}, slices.Collect(maps.Values(r.Peers))
		for _, m := range r.roster.Members {
			addresses = append(addresses, m.Address)
		}
		if addresses = append(addresses, r.heardOf...); r.calledFrom.Load() != nil {
			addresses = append(addresses, *r.calledFrom.Load())
		}
		r.mu.Unlock()
		if settled || alone {
			continue
		}
		r.heardOf = nil
		for _, other := range r.askAll(r.ctx, addresses, g) {
			r.consider(&other, term, g.Damaged)
		}
	}
}

func (r *replica) consider(other *report, term uint64, damaged bool) {
	if other.Cluster != r.cluster {
		if other.Cluster != "" {
			r.warn("a peer belongs to another cluster", "node", other.Name)
		}
		return
	}
	for _, m := range other.Roster.Members {
		r.heardOf = append(r.heardOf, m.Address)
	}
	switch {
	case !other.Current || other.Status.Term < term || other.Roster.withID(r.id) != nil:
	case other.Roster.named(r.Name) == nil:
		r.warn("this node has been removed from the cluster, and serves nobody; its files are as they were")
	case damaged:
		r.end(errReplaced)
	}
}
