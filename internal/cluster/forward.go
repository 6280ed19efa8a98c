package cluster

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"time"

	"github.com/sluice/sluice/internal/pause"
)

// ErrNoLeader means that a client's request has reached no engine.
var ErrNoLeader = errors.New("the cluster has no leader that this node can reach; try again")

// withPatience ends when an election should have been over.
func (n *Node) withPatience(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, max(tickEvery, time.Until(n.reachedAt.Load().Add(3*electionTime))))
}

// noteReach leaves no patience where no election can be won, so that clients try another node at once.
func (r *replica) noteReach() {
	heard := 0
	for _, m := range r.roster.Members {
		if p := r.peers[m.ID]; m.Voter && (m.ID == r.id || p != nil && time.Since(p.heardAt) < electionTime) {
			heard++
		}
	}
	if r.leader == 0 && 2*heard <= r.roster.voters() {
		r.reachedAt.Store(new(time.Time))
	} else if r.reachesLeader() {
		r.reachedAt.Store(new(time.Now()))
	}
}

func (r *replica) reachesLeader() bool {
	return r.serving || r.peers[r.leader] != nil && r.peers[r.leader].linked
}

// route is the way to the leader, for as long as that is the same.
type route struct {
	from    *replica
	leader  uint64
	address string
	reign   context.Context
}

// findLeader fails once ctx ends.
func (n *Node) findLeader(ctx context.Context) (to route, err error) {
	for ; ctx.Err() == nil; pause.For(ctx, tickEvery) {
		if r := n.replica.Load(); r != nil && r.await(ctx, func() bool {
			if to = (route{from: r, leader: r.leader, reign: r.reign}); r.peers[r.leader] != nil {
				to.address = r.peers[r.leader].address
			}
			return r.ctx.Err() == nil && r.reachesLeader()
		}) {
			return to, nil
		}
	}
	return to, ErrNoLeader
}

// AwaitLeader returns once this node serves, or knows which one leads.
func (n *Node) AwaitLeader(ctx context.Context) error {
	ctx, cancel := n.withPatience(ctx)
	defer cancel()
	_, err := n.findLeader(ctx)
	return err
}

// Reach returns a link to the leader for a client, or nil if this node is the one that serves.
func (n *Node) Reach(ctx context.Context, protocol string, client net.Addr) (*Link, error) {
	ctx, cancel := n.withPatience(ctx)
	defer cancel()
	for ; ; pause.For(ctx, tickEvery) {
		to, err := n.findLeader(ctx)
		if err != nil || to.leader == to.from.id {
			return nil, err
		}
		link := new(Link)
		link.ctx, link.end = context.WithCancel(to.reign)
		g := greeting{Purpose: forClient, Cluster: to.from.cluster, ID: to.from.id, To: to.leader, Protocol: protocol, Client: client.String()}
		if link.Conn, _, err = n.call(link.ctx, to.address, g); err == nil {
			return link, nil
		}
		link.end()
	}
}

// Link carries one client to the leader. It is closed when the leader changes.
type Link struct {
	net.Conn
	ctx context.Context
	end context.CancelFunc
}

// Context ends when the link is closed.
func (l *Link) Context() context.Context { return l.ctx }

// Close never waits.
func (l *Link) Close() error {
	l.end()
	return nil
}

// CloseWrite passes on that the client has no more to say, and still listens.
func (l *Link) CloseWrite() error {
	if half, ok := l.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return l.Close()
}

// admit gives the host a client of another node's, and reports whether it has.
func (r *replica) admit(conn net.Conn, g *greeting) bool {
	ctx, cancel := context.WithTimeout(r.ctx, electionTime)
	defer cancel()
	remote, err := netip.ParseAddrPort(g.Client)
	client := &forwarded{Conn: conn, remote: net.TCPAddrFromAddrPort(remote)}
	var from *peer
	client.closed = func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(from.clients, client)
	}
	if err == nil {
		r.await(ctx, func() bool {
			if p := r.peers[g.ID]; r.serving && p != nil && r.roster.withID(g.ID) != nil {
				if from = p; p.clients == nil {
					p.clients = make(map[*forwarded]struct{})
				}
				p.clients[client] = struct{}{}
			}
			return r.serving || r.leader != r.id
		})
	}
	if from == nil {
		_ = writeNote(conn, acceptance{string(errNotServing)})
		return false
	}
	if errors.Join(writeNote(conn, acceptance{}), conn.SetDeadline(time.Time{})) != nil {
		_ = client.Close()
	} else {
		r.Host.Admit(g.Protocol, client)
	}
	return true
}

// forwarded is a client that another node has passed on.
type forwarded struct {
	net.Conn
	remote net.Addr
	closed func()
}

func (f *forwarded) RemoteAddr() net.Addr { return f.remote }

func (f *forwarded) Close() error {
	f.closed()
	return f.Conn.Close()
}

// Beneath lets replies be written without a goroutine, where there is no TLS in between.
func (f *forwarded) Beneath() net.Conn { return f.Conn }
