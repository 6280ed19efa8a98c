package cluster

import (
	"context"
	"slices"
	"sync"
	"time"
)

// report is what a node tells another of itself.
type report struct {
	Name string
	// Founders and HasData are for a node that is in no cluster.
	Founders string
	HasData  bool

	Cluster string
	Roster  roster
	// Current means that it leads, and that its roster is the latest.
	Current bool
	Status  Status
}

// Status is the cluster as a node sees it.
type Status struct {
	Node string
	// Leader is empty if the node knows none, and Serving false if that takes no clients yet.
	Leader          string
	Serving         bool
	Term, Committed uint64
	LeaderChanges   int64
	Damaged         bool
	Members         []MemberStatus
}

// MemberStatus is one member.
type MemberStatus struct {
	Name, Address string
	Number        int32
	Kafka         string
	// Role is leader, voter, learner or invited.
	Role   string
	Active bool
	// Lag is how many committed entries it lacks. Only the leader knows.
	Lag uint64
}

// report answers a greeting, and notes its wish.
func (n *Node) report(g *greeting) report {
	r := n.replica.Load()
	if r == nil {
		return *n.unformed.Load()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if g.Wishes && g.Cluster == r.cluster && r.leader == r.id && r.roster.named(g.Name) != nil {
		if r.wishes == nil {
			r.wishes = make(map[string]wish)
		}
		r.wishes[g.Name] = wish{*g, time.Now()}
	}
	return report{Name: n.Name, Cluster: r.cluster, Roster: *r.roster, Current: r.mayChange(), Status: r.status()}
}

func (r *replica) status() Status {
	s := Status{
		Node: r.Name, Leader: r.nameOf(r.leader), Term: r.log.hard.term, Committed: r.committed, LeaderChanges: r.leaderChanges.Load(), Damaged: r.damaged,
		Serving: r.reachesLeader() && !r.roster.Forming && r.roster.withID(r.id) != nil,
	}
	progress := r.progress()
	for _, m := range r.roster.Members {
		shown := MemberStatus{Name: m.Name, Address: m.Address, Number: m.Number, Kafka: m.Kafka, Role: "learner", Active: r.isActive(m.ID)}
		switch {
		case m.ID == 0:
			shown.Role = "invited"
		case m.ID == r.leader:
			shown.Role = "leader"
		case m.Voter:
			shown.Role = "voter"
		}
		if r.leader == r.id && m.ID != r.id {
			shown.Lag = r.committed - min(r.committed, progress[m.ID].Match)
		}
		s.Members = append(s.Members, shown)
	}
	return s
}

// LocalStatus asks no other node.
func (n *Node) LocalStatus() Status {
	s := n.report(new(greeting)).Status
	s.Node = n.Name
	return s
}

// Status has the leader's view of the members, if the leader answers.
func (n *Node) Status(ctx context.Context) Status {
	s := n.LocalStatus()
	for _, m := range s.Members {
		if m.Role == "leader" && m.Name != n.Name {
			for _, leader := range n.askAll(ctx, []string{m.Address}, greeting{}) {
				if leader.Status.Leader == m.Name {
					s.Members, s.Serving = leader.Status.Members, s.Serving && leader.Status.Serving
				}
			}
		}
	}
	return s
}

// askAll returns the reports of the other nodes that answer.
func (n *Node) askAll(ctx context.Context, addresses []string, g greeting) (reports []report) {
	var mu sync.Mutex
	var asking sync.WaitGroup
	g.Purpose = forStatus
	ctx, cancel := context.WithTimeout(ctx, electionTime)
	defer cancel()
	for _, address := range slices.Compact(slices.Sorted(slices.Values(addresses))) {
		if address == n.Peers[n.Name] {
			continue
		}
		asking.Go(func() {
			conn, hangUp, err := n.call(ctx, address, g)
			if err != nil {
				if n.ctx.Err() == nil {
					n.warn("cannot reach another node", "address", address, "error", err)
				}
				return
			}
			defer hangUp()
			if r, err := readNote[report](conn, maxNote); err == nil {
				mu.Lock()
				defer mu.Unlock()
				reports = append(reports, r)
			}
		})
	}
	asking.Wait()
	return reports
}
