package membership

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// setDeadline calls expire when the most patient member's rebalance timeout has passed.
func (g *group) setDeadline(expire func()) {
	if g.deadline != nil {
		g.deadline.Stop()
	}
	if g.deadline = nil; expire == nil {
		return
	}
	var longest time.Duration
	for _, m := range g.members {
		longest = max(longest, m.request.Rebalance)
	}
	g.startDeadline(longest, expire)
}

func (g *group) startDeadline(d time.Duration, expire func()) {
	var timer *time.Timer
	timer = g.after(d, func() {
		if g.deadline == timer {
			expire()
		}
	})
	g.deadline = timer
}

func (g *group) rebalance() {
	if g.state != preparing {
		for _, m := range g.members {
			if m.synced != nil {
				m.answerSync(Synced{Err: ErrRebalancing})
			}
		}
		g.state = preparing
		g.setDeadline(g.endJoining)
	}
	g.proceed()
}

// proceed ends the joining if nobody is missing.
func (g *group) proceed() {
	if g.forgetIfEmpty(); g.state != preparing || len(g.invited) > 0 {
		return
	}
	for _, m := range g.members {
		if m.joined == nil {
			return
		}
	}
	g.endJoining()
}

// endJoining goes on without those who are late. A static member stays until its session ends.
func (g *group) endJoining() {
	for _, m := range g.members {
		if m.joined == nil && m.request.Instance == nil {
			g.remove(m)
		} else if m.joined != nil && (g.leader == nil || g.leader.joined == nil) {
			g.leader = m
		}
	}
	if g.leader == nil || g.leader.joined == nil {
		g.setDeadline(g.endJoining)
		g.forgetIfEmpty()
		return
	}
	g.generation++
	g.state, g.protocol = completing, g.vote()
	for _, m := range g.members {
		if m.assignment = nil; m.joined != nil {
			m.answerJoin(g.outcomeFor(m))
		}
	}
	g.setDeadline(func() {
		for _, m := range g.members {
			if m.synced == nil {
				g.remove(m)
			}
		}
		g.rebalance()
	})
}

// vote picks the protocol that most members prefer, of those that all can use.
func (g *group) vote() (winner string) {
	usable, votes := map[string]bool{}, map[string]int{}
	for _, m := range g.members {
		for _, p := range m.request.Protocols {
			if _, known := usable[p.Name]; !known {
				usable[p.Name] = g.supported(p.Name, nil)
			}
			if usable[p.Name] {
				votes[p.Name]++
				break
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(votes)) {
		if votes[name] > votes[winner] {
			winner = name
		}
	}
	return winner
}

func (g *group) outcomeFor(m *member) Joined {
	outcome := Joined{Generation: g.generation, Kind: g.kind, Protocol: g.protocol, Leader: g.leader.id, Member: m.id}
	if m == g.leader {
		outcome.Members = g.describeMembers()
	}
	return outcome
}

func (g *group) describeMembers() (all []Member) {
	for _, m := range g.members {
		metadata, _ := m.metadata(g.protocol)
		all = append(all, Member{m.id, m.request.Client, m.request.Host, m.request.Instance, metadata, m.assignment})
	}
	slices.SortFunc(all, func(a, b Member) int { return cmp.Compare(a.ID, b.ID) })
	return all
}

func (g *group) growsWith(assignments map[string][]byte) bool {
	growth := 0
	for _, m := range g.members {
		growth += m.sizeWith(assignments[m.id]) - m.footprint
	}
	return growth > 0
}

func (g *group) assign(assignments map[string][]byte) {
	g.state = stable
	g.setDeadline(nil)
	for _, m := range g.members {
		m.assignment = assignments[m.id]
		if g.charge(m); m.synced != nil {
			m.answerSync(g.assignmentOf(m))
		}
	}
}

func (g *group) assignmentOf(m *member) Synced {
	return Synced{Kind: g.kind, Protocol: g.protocol, Assignment: m.assignment}
}
