// Package membership is Kafka's classic group protocol: who is in a group, and
// what each member has been assigned. It stores nothing, since members join again
// after a restart, and imports nothing from this module. Its lock may be taken
// under the engine's.
package membership

import (
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"
)

// The ways in which a request can fail.
var (
	ErrGroupID        = errors.New("the group has no name")
	ErrSessionTimeout = errors.New("the session timeout is out of range")
	ErrProtocol       = errors.New("the member's protocols do not fit the group's")
	ErrUnknownMember  = errors.New("the member is not in the group")
	ErrMemberIDNeeded = errors.New("the member must join again with this ID")
	ErrGeneration     = errors.New("the generation is not the current one")
	ErrRebalancing    = errors.New("the group is rebalancing")
	ErrFencedInstance = errors.New("another member has taken the instance ID")
	ErrNotEmpty       = errors.New("the group has members")
	ErrTooMany        = errors.New("groups have too many members")
)

// The bounds of a session timeout are Kafka's defaults.
const (
	minSession = 6 * time.Second
	maxSession = 30 * time.Minute
	// maxBytes bounds what all groups hold.
	maxBytes   = 256 << 20
	memberCost = 1024
	// maxProtocols keeps the matching of members' protocols quick.
	maxProtocols = 32
	// maxKind keeps a kind within memberCost, since an empty group still has it.
	maxKind = 255
)

// Coordinator is all groups. The zero value has none.
type Coordinator struct {
	mu     sync.Mutex
	groups map[string]*group
	bytes  int
}

// Identity is who sends a request.
type Identity struct {
	Group, Member string
	// Instance is set for a static member.
	Instance   *string
	Generation int32
}

// Protocol is one way to share out partitions, with what the member says under it.
type Protocol struct {
	Name     string
	Metadata []byte
}

// Join is a request to be in a group's next generation. The coordinator keeps its slices.
type Join struct {
	Identity
	Client, Host       string
	Session, Rebalance time.Duration
	Kind               string
	Protocols          []Protocol
	// TwoSteps gives a new member its ID first, so that a retry leaves no ghost behind.
	TwoSteps bool
	// CanSkip means that a leader understands Joined.SkipAssignment.
	CanSkip bool
}

func (j *Join) size() int {
	size := len(j.Group) + len(j.Client)
	for _, p := range j.Protocols {
		size += len(p.Name) + len(p.Metadata)
	}
	return size
}

// Joined is the answer to a Join.
type Joined struct {
	Err                            error
	Generation                     int32
	Kind, Protocol, Leader, Member string
	// Members is for the leader only.
	Members        []Member
	SkipAssignment bool
}

// Member describes one.
type Member struct {
	ID, Client, Host     string
	Instance             *string
	Metadata, Assignment []byte
}

// Synced is the answer to a Sync.
type Synced struct {
	Err            error
	Kind, Protocol string
	Assignment     []byte
}

func answered[T any](answer T) <-chan T {
	c := make(chan T, 1)
	c <- answer
	return c
}

// Join answers, at the latest, when the rebalance that it takes part in ends.
func (c *Coordinator) Join(j *Join) <-chan Joined {
	refuse := func(err error) <-chan Joined { return answered(Joined{Err: err, Generation: -1, Member: j.Member}) }
	switch {
	case j.Group == "":
		return refuse(ErrGroupID)
	case j.Session < minSession || j.Session > maxSession:
		return refuse(ErrSessionTimeout)
	case len(j.Protocols) > maxProtocols || len(j.Kind) > maxKind:
		return refuse(ErrProtocol)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.groups == nil {
		c.groups = make(map[string]*group)
	}
	g := c.groups[j.Group]
	if g == nil {
		g = &group{coordinator: c, name: j.Group, members: map[string]*member{}, instances: map[string]*member{}, invited: map[string]*time.Timer{}}
		c.groups[j.Group] = g
		c.bytes += memberCost + len(j.Group)
	}
	defer g.forgetIfEmpty()
	m, invitation := g.members[j.Member], g.invited[j.Member]
	if j.Member != "" && invitation == nil {
		var err error
		if m, err = g.find(&j.Identity); err != nil {
			return refuse(err)
		}
	}
	switch {
	case c.bytes > maxBytes && (m == nil || j.size() > m.request.size()):
		return refuse(ErrTooMany)
	case !g.accepts(j, m):
		return refuse(ErrProtocol)
	case m != nil:
		return g.rejoin(m, j)
	case invitation != nil:
		g.uninvite(j.Member)
		return g.admit(j.Member, j)
	case j.Instance != nil:
		return g.joinStatic(*j.Instance+"-"+rand.Text(), j)
	}
	if j.Member = j.Client + "-" + rand.Text(); !j.TwoSteps {
		return g.admit(j.Member, j)
	}
	g.invite(j.Member, j.Session)
	return refuse(ErrMemberIDNeeded)
}

// current finds a member of a group's current generation.
func (c *Coordinator) current(who *Identity) (*group, *member, error) {
	g := c.groups[who.Group]
	if g == nil {
		return nil, nil, ErrUnknownMember
	}
	m, err := g.find(who)
	if err == nil && who.Generation != g.generation {
		err = ErrGeneration
	}
	return g, m, err
}

// Sync answers once the leader has sent the assignments, which the coordinator keeps.
func (c *Coordinator) Sync(who *Identity, kind, protocol *string, assignments map[string][]byte) <-chan Synced {
	c.mu.Lock()
	defer c.mu.Unlock()
	g, m, err := c.current(who)
	switch {
	case err != nil:
		return answered(Synced{Err: err})
	case kind != nil && *kind != g.kind || protocol != nil && *protocol != g.protocol:
		return answered(Synced{Err: ErrProtocol})
	case g.state == preparing:
		return answered(Synced{Err: ErrRebalancing})
	case c.bytes > maxBytes && g.state == completing && m == g.leader && g.growsWith(assignments):
		return answered(Synced{Err: ErrTooMany})
	}
	m.answerSync(Synced{Err: ErrRebalancing})
	answer := make(chan Synced, 1)
	if m.synced = answer; g.state == completing && m == g.leader {
		g.assign(assignments)
	} else if g.state == stable {
		m.answerSync(g.assignmentOf(m))
	}
	return answer
}

// Heartbeat keeps a member in its group.
func (c *Coordinator) Heartbeat(who *Identity) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	g, m, err := c.current(who)
	if err != nil {
		return err
	}
	if m.touch(); g.state == preparing {
		return ErrRebalancing
	}
	return nil
}

// Leave takes a member out. A static one may be named by its instance alone.
func (c *Coordinator) Leave(who Identity) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	g := c.groups[who.Group]
	if g == nil {
		return ErrUnknownMember
	}
	if g.invited[who.Member] != nil {
		g.uninvite(who.Member)
		g.proceed()
		return nil
	}
	if who.Member == "" && who.Instance != nil && g.instances[*who.Instance] != nil {
		who.Member = g.instances[*who.Instance].id
	}
	m, err := g.find(&who)
	if err == nil {
		g.expel(m)
	}
	return err
}

// MayCommit fences off the members of past generations. An outsider may commit
// for a group that has no members, or in a transaction.
func (c *Coordinator) MayCommit(who *Identity, transactional bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if g := c.groups[who.Group]; who.Generation < 0 && (g == nil || len(g.members) == 0 || transactional && who.Member == "" && who.Instance == nil) {
		return nil
	}
	g, _, err := c.current(who)
	if err == nil && g.state == completing && !transactional {
		return ErrRebalancing
	}
	return err
}

// Description is a group that has members, or has lately had some.
type Description struct {
	State, Kind, Protocol string
	Members               []Member
}

// Describe reports false for a group that it knows nothing of.
func (c *Coordinator) Describe(name string) (Description, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	g := c.groups[name]
	if g == nil {
		return Description{}, false
	}
	if len(g.members) == 0 {
		return Description{State: "Empty", Kind: g.kind}, true
	}
	return Description{g.state.String(), g.kind, g.protocol, g.describeMembers()}, true
}

// Delete forgets a group, unless it has members.
func (c *Coordinator) Delete(name string) (found bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	g := c.groups[name]
	if g != nil && len(g.members)+len(g.invited) > 0 {
		return true, ErrNotEmpty
	} else if g != nil {
		g.forget()
	}
	return g != nil, nil
}

// Names lists the groups that Describe knows.
func (c *Coordinator) Names() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.groups))
}

// Close stops all timers. Nobody may be waiting for an answer.
func (c *Coordinator) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, g := range c.groups {
		for id := range g.invited {
			g.uninvite(id)
		}
		for _, m := range g.members {
			g.remove(m)
		}
		g.forget()
	}
}
