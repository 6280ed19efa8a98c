//go:build linux

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/interop/drive"
)

// fault begins on a whole cluster, and undoes itself before it returns.
type fault struct {
	name  string
	cause func(*nemesis, context.Context) error
}

var allFaults = []fault{
	{"kill-leader", (*nemesis).killLeader},
	{"kill-followers", (*nemesis).killFollowers},
	{"kill-all", (*nemesis).killAll},
	{"pause", (*nemesis).pause},
	{"rolling-restart", (*nemesis).rollingRestart},
	{"isolate-leader", (*nemesis).isolateLeader},
	{"isolate-followers", (*nemesis).isolateFollowers},
	{"one-way", (*nemesis).oneWay},
	{"cut-link", (*nemesis).cutLink},
	{"delay", (*nemesis).delay},
	{"wipe", (*nemesis).wipe},
	{"flip-bits", (*nemesis).flipBits},
	{"replace", (*nemesis).replace},
}

func faultNames() (names []string) {
	for _, f := range allFaults {
		names = append(names, f.name)
	}
	return names
}

func chooseFaults(names string) (chosen []fault, err error) {
	if names == "" {
		return slices.Clone(allFaults), nil
	}
	for name := range strings.SplitSeq(names, ",") {
		i := slices.Index(faultNames(), name)
		if i < 0 {
			return nil, fmt.Errorf("there is no fault %q; choose from %s", name, strings.Join(faultNames(), ", "))
		}
		chosen = append(chosen, allFaults[i])
	}
	return chosen, nil
}

// nemesis causes one fault after another.
type nemesis struct {
	*cluster
	load   *load
	random *rand.Rand
	// leader led when the current fault began.
	leader *node
	counts map[string]int
	// damageFound counts the bit flips that made a node rebuild itself.
	damageFound int
	// outages are named for the fault that took the leader away.
	outages map[string][]outage
}

// run goes through the faults in shuffled rounds, so that a short run has each of them too.
func (m *nemesis) run(ctx context.Context, faults []fault, duration time.Duration) (err error) {
	for end := time.Now().Add(duration); ; {
		for _, i := range m.random.Perm(len(faults)) {
			if m.leader, err = m.whole(ctx); err != nil || time.Now().After(end) {
				return err
			}
			m.counts[faults[i].name]++
			if err := faults[i].cause(m, ctx); err != nil {
				return fmt.Errorf("%s: %w", faults[i].name, err)
			}
			// Often too short for the clients to recover, so that faults also meet them while they do.
			if err := drive.Sleep(ctx, m.between(0, 2*time.Second)); err != nil {
				return err
			}
		}
	}
}

// say also writes into each node's log, to show what its lines answer.
func (m *nemesis) say(format string, values ...any) {
	line := fmt.Sprintf("%7.1fs  %s\n", m.load.now().Seconds(), fmt.Sprintf(format, values...))
	fmt.Print(line)
	for _, n := range m.nodes {
		_, _ = n.log.WriteString("=== " + line) // the same line is on the screen
	}
}

func (m *nemesis) between(least, most time.Duration) time.Duration {
	return (least + time.Duration(m.random.Int64N(int64(most-least)))).Round(time.Millisecond)
}

// hold lets a fault last: sometimes less than an election takes, and mostly more.
func (m *nemesis) hold(ctx context.Context) error {
	return drive.Sleep(ctx, m.between(300*time.Millisecond, 5*time.Second))
}

// minority is as many nodes as the cluster can do without.
func (m *nemesis) minority(withLeader bool) []*node {
	order := m.except(m.leader)
	m.random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	if withLeader {
		order[0] = m.leader
	}
	return order[:len(m.nodes)/2]
}

// anyMinority includes the leader half of the time.
func (m *nemesis) anyMinority() []*node { return m.minority(m.random.IntN(2) == 0) }

// timeOutage is called just after the leader was taken away, which began at
// struck. It waits for the rest of the cluster to acknowledge a write in each protocol.
func (m *nemesis) timeOutage(ctx context.Context, name string, struck time.Duration) error {
	o, err := m.load.nextWrites(ctx, struck)
	if err == nil {
		m.outages[name] = append(m.outages[name], o)
		m.say("  writes resumed after %v", o)
	}
	return err
}

// requireWrites waits for each protocol to acknowledge a new write, and says if one was slow to.
func (m *nemesis) requireWrites(ctx context.Context) error {
	o, err := m.load.nextWrites(ctx, m.load.now())
	if err == nil && slices.Max(o[:]) > outageTarget {
		m.say("  the next writes took %v", o)
	}
	return err
}
