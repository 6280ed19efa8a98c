package membership

import (
	"bytes"
	"slices"
	"time"
)

type state uint8

const (
	stable     state = iota
	preparing        // members are joining
	completing       // the leader is working out the assignments
)

func (s state) String() string {
	return [...]string{"Stable", "PreparingRebalance", "CompletingRebalance"}[s]
}

type group struct {
	coordinator    *Coordinator
	name           string
	state          state
	generation     int32
	kind, protocol string
	leader         *member
	members        map[string]*member
	instances      map[string]*member
	// invited is the IDs that have been given out and not used yet.
	invited map[string]*time.Timer
	// deadline ends the current step of a rebalance, or the life of an empty group.
	deadline *time.Timer
}

// after calls do under the lock.
func (g *group) after(d time.Duration, do func()) *time.Timer {
	return time.AfterFunc(d, func() {
		g.coordinator.mu.Lock()
		defer g.coordinator.mu.Unlock()
		do()
	})
}

func (g *group) charge(m *member) {
	size := m.sizeWith(m.assignment)
	g.coordinator.bytes += size - m.footprint
	m.footprint = size
}

func (g *group) find(who *Identity) (*member, error) {
	m := g.members[who.Member]
	if who.Instance != nil {
		if m = g.instances[*who.Instance]; m != nil && m.id != who.Member {
			return nil, ErrFencedInstance
		}
	}
	if m == nil {
		return nil, ErrUnknownMember
	}
	return m, nil
}

// supported reports whether every member, but one, can use a protocol.
func (g *group) supported(protocol string, except *member) bool {
	for _, m := range g.members {
		if _, has := m.metadata(protocol); !has && m != except {
			return false
		}
	}
	return true
}

func (g *group) accepts(j *Join, self *member) bool {
	return j.Kind != "" && (len(g.members) == 0 || j.Kind == g.kind) &&
		slices.ContainsFunc(j.Protocols, func(p Protocol) bool { return g.supported(p.Name, self) })
}

func (g *group) invite(id string, patience time.Duration) {
	g.coordinator.bytes += memberCost + len(id)
	g.invited[id] = g.after(patience, func() {
		if g.invited[id] != nil {
			g.uninvite(id)
			g.proceed()
		}
	})
}

func (g *group) uninvite(id string) {
	g.invited[id].Stop()
	delete(g.invited, id)
	g.coordinator.bytes -= memberCost + len(id)
}

func (g *group) add(id string, j *Join) *member {
	m := &member{id: id, request: *j, heardAt: time.Now()}
	if g.members[id], g.kind = m, j.Kind; j.Instance != nil {
		g.instances[*j.Instance] = m
	}
	g.charge(m)
	m.timer = g.after(j.Session, func() {
		switch left := m.request.Session - time.Since(m.heardAt); {
		case g.members[m.id] != m:
		case m.joined != nil || m.synced != nil:
			m.timer.Reset(m.request.Session)
		case left > 0:
			m.timer.Reset(left)
		default:
			g.expel(m)
		}
	})
	return m
}

func (g *group) remove(m *member) { g.dismiss(m, ErrUnknownMember) }

func (g *group) dismiss(m *member, why error) {
	m.timer.Stop()
	m.answerJoin(Joined{Err: why, Generation: -1, Member: m.id})
	m.answerSync(Synced{Err: why})
	if delete(g.members, m.id); m.request.Instance != nil {
		delete(g.instances, *m.request.Instance)
	}
	if g.coordinator.bytes -= m.footprint; g.leader == m {
		g.leader = nil
	}
}

func (g *group) expel(m *member) {
	g.remove(m)
	g.rebalance()
}

// forgetIfEmpty keeps a group that has had members for a while, for tools to show.
func (g *group) forgetIfEmpty() {
	const kept = time.Hour
	if len(g.members) > 0 {
		return
	}
	g.setDeadline(nil)
	if g.state, g.protocol = stable, ""; len(g.invited) > 0 {
		return
	}
	if g.kind == "" {
		g.forget()
		return
	}
	g.startDeadline(kept, func() {
		if len(g.invited) == 0 {
			g.forget()
		}
	})
}

func (g *group) forget() {
	if g.setDeadline(nil); g.coordinator.groups[g.name] == g {
		delete(g.coordinator.groups, g.name)
		g.coordinator.bytes -= memberCost + len(g.name)
	}
}

func (g *group) admit(id string, j *Join) <-chan Joined { return g.await(g.add(id, j)) }

// await has a member take part in a rebalance.
func (g *group) await(m *member) <-chan Joined {
	m.answerJoin(Joined{Err: ErrRebalancing, Generation: -1, Member: m.id})
	answer := make(chan Joined, 1)
	m.joined = answer
	g.rebalance()
	return answer
}

func (g *group) rejoin(m *member, j *Join) <-chan Joined {
	same := slices.EqualFunc(m.request.Protocols, j.Protocols, func(a, b Protocol) bool {
		return a.Name == b.Name && bytes.Equal(a.Metadata, b.Metadata)
	})
	j.Instance = m.request.Instance
	m.request = *j
	m.touch()
	// A leader joins again when it wants a rebalance, such as for new partitions.
	if g.charge(m); same && (g.state == completing || g.state == stable && m != g.leader) {
		return answered(g.outcomeFor(m))
	}
	return g.await(m)
}

// joinStatic lets a restarted instance take its old place with no rebalance.
func (g *group) joinStatic(id string, j *Join) <-chan Joined {
	old := g.instances[*j.Instance]
	if old == nil {
		return g.admit(id, j)
	}
	led := g.leader == old
	g.dismiss(old, ErrFencedInstance)
	m := g.add(id, j)
	if m.assignment = old.assignment; led {
		g.leader = m
	}
	if g.charge(m); g.state != stable || g.vote() != g.protocol {
		return g.await(m)
	}
	outcome := g.outcomeFor(m)
	if outcome.SkipAssignment = led && j.CanSkip; led && !j.CanSkip {
		// It must not take itself for the leader, since its assignments would be ignored.
		outcome.Leader, outcome.Members = old.id, nil
	}
	return answered(outcome)
}
