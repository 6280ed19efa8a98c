package membership

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

const session, patience = 10 * time.Second, time.Minute

type testGroup struct {
	*Coordinator
	t *testing.T
}

func withGroup(t *testing.T, test func(testGroup)) {
	synctest.Test(t, func(t *testing.T) {
		g := testGroup{new(Coordinator), t}
		test(g)
		if g.Close(); g.bytes != 0 {
			t.Errorf("%d bytes are still charged", g.bytes)
		}
	})
}

func (g testGroup) join(member string, instance *string) <-chan Joined {
	return g.Join(&Join{
		Identity: Identity{Group: "g", Member: member, Instance: instance},
		Session:  session, Rebalance: patience, Kind: "consumer", Protocols: []Protocol{{Name: "range"}},
	})
}

func who(j Joined, instance *string) *Identity {
	return &Identity{Group: "g", Member: j.Member, Instance: instance, Generation: j.Generation}
}

func (g testGroup) expect(got, want error) {
	if g.t.Helper(); !errors.Is(got, want) {
		g.t.Fatalf("got %v, want %v", got, want)
	}
}

// pair makes a stable group of two.
func (g testGroup) pair(instance *string) (leader, follower *Identity) {
	first := <-g.join("", nil)
	second := g.join("", instance)
	leader, follower = who(<-g.join(first.Member, nil), nil), who(<-second, instance)
	waiting := g.Sync(follower, nil, nil, nil)
	g.expect((<-g.Sync(leader, nil, nil, map[string][]byte{follower.Member: []byte("p1")})).Err, nil)
	if got := <-waiting; string(got.Assignment) != "p1" {
		g.t.Fatalf("the follower got %+v", got)
	}
	return leader, follower
}

func TestASilentMemberIsExpelledAndFenced(t *testing.T) {
	withGroup(t, func(g testGroup) {
		leader, follower := g.pair(nil)
		time.Sleep(session - time.Second)
		g.expect(g.Heartbeat(leader), nil)
		time.Sleep(2 * time.Second)
		g.expect(g.Heartbeat(leader), ErrRebalancing)
		g.expect(g.MayCommit(leader, false), nil)
		g.expect(g.MayCommit(follower, false), ErrUnknownMember)
		if got := <-g.join(leader.Member, nil); len(got.Members) != 1 {
			t.Errorf("the next generation is %+v", got)
		}
		g.expect(g.MayCommit(leader, false), ErrGeneration)
	})
}

func TestARebalanceGoesOnWithoutWhoeverIsLate(t *testing.T) {
	withGroup(t, func(g testGroup) {
		leader, follower := g.pair(nil)
		began, joined := time.Now(), g.join(leader.Member, nil)
		for ; time.Since(began) < patience; time.Sleep(7 * time.Second) {
			if g.expect(g.Heartbeat(follower), ErrRebalancing); len(joined) > 0 {
				t.Fatal("it did not wait")
			}
		}
		if g.expect(g.Heartbeat(follower), ErrUnknownMember); len((<-joined).Members) != 1 {
			t.Error("the late member was kept")
		}
	})
}

func TestAStaticMemberComesBackWithNoRebalance(t *testing.T) {
	withGroup(t, func(g testGroup) {
		instance := new("worker-1")
		leader, old := g.pair(instance)
		restarted := who(<-g.join("", instance), instance)
		if got := <-g.Sync(restarted, nil, nil, nil); string(got.Assignment) != "p1" {
			t.Errorf("it got %+v", got)
		}
		g.expect(g.Heartbeat(leader), nil)
		g.expect(g.Heartbeat(old), ErrFencedInstance)
	})
}

func TestAtTheLimitMembersRebalanceButDoNotGrow(t *testing.T) {
	withGroup(t, func(g testGroup) {
		first := <-g.join("", nil)
		assign := func(j Joined, assignment string) error {
			return (<-g.Sync(who(j, nil), nil, nil, map[string][]byte{j.Member: []byte(assignment)})).Err
		}
		g.expect(assign(first, "p1"), nil)
		g.bytes += maxBytes
		defer func() { g.bytes -= maxBytes }()

		larger := Join{Identity: *who(first, nil), Session: session, Rebalance: patience, Kind: "consumer", Protocols: []Protocol{{"range", []byte("more")}}}
		g.expect((<-g.Join(&larger)).Err, ErrTooMany)
		again := <-g.join(first.Member, nil)
		g.expect(again.Err, nil)
		g.expect(assign(again, "p1, p2"), ErrTooMany)
		g.expect(assign(again, "p2"), nil)
	})
}
