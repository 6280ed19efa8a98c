package cluster

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/internal/journal"
	"github.com/sluice/sluice/internal/pause"
)

// pingEvery keeps a quiet connection from being taken for a dead one.
const pingEvery = silence / 5

// peer is another node. The replica's lock guards it.
type peer struct {
	name, address string
	// Entries have a connection of their own, so that a large one holds up no heartbeat or vote.
	control, entries chan *pb.Message
	stop             context.CancelFunc
	// fedAt is when it was last sent entries.
	fedAt   time.Time
	heardAt time.Time
	greeted greeting
	// linked means that calls to it go through, and reluctant that its last ping said that it should not lead.
	linked, reluctant bool
	// clients is those that it has passed on.
	clients map[*forwarded]struct{}
}

// meet needs the lock. It starts to call a node, if it has not yet.
func (r *replica) meet(id uint64, name, address string) *peer {
	const queued = 1024
	if p := r.peers[id]; p != nil {
		return p
	}
	ctx, stop := context.WithCancel(r.ctx)
	p := &peer{name: name, address: address, stop: stop, control: make(chan *pb.Message, queued), entries: make(chan *pb.Message, queued), heardAt: time.Now()}
	r.peers[id] = p
	r.spawn(func() { r.keepCalling(ctx, id, p, p.control) })
	r.spawn(func() { r.keepCalling(ctx, id, p, p.entries) })
	return p
}

// meetRoster follows a change of it.
func (r *replica) meetRoster() {
	for _, m := range r.roster.Members {
		if m.ID != 0 && m.ID != r.id {
			if p := r.meet(m.ID, m.Name, m.Address); p.greeted.ID == 0 {
				p.address = m.Address
			}
		}
	}
	r.announce()
}

// dropOrphans closes the clients of nodes that have fallen silent, and forgets such nodes if they are no members.
func (r *replica) dropOrphans() {
	for id, p := range r.peers {
		if time.Since(p.heardAt) < 2*silence {
			continue
		}
		for client := range p.clients {
			r.spawn(func() { _ = client.Close() })
		}
		if clear(p.clients); r.roster.withID(id) == nil {
			p.stop()
			delete(r.peers, id)
		}
	}
}

func (r *replica) nameOf(id uint64) string {
	if id == r.id {
		return r.Name
	} else if p := r.peers[id]; p != nil {
		return p.name
	}
	return ""
}

// send needs the lock, and never waits. Raft copes with a message that is lost.
func (r *replica) send(m *pb.Message) {
	p, kind := r.peers[m.GetTo()], m.GetType()
	switch {
	case p == nil, (kind == pb.MsgPreVote || kind == pb.MsgVote) && r.unfit():
		return
	case kind == pb.MsgSnap:
		r.startSnapshot(m.GetTo(), p.address)
		return
	}
	queue := p.control
	if kind == pb.MsgApp {
		if queue = p.entries; len(m.Entries) > 0 {
			p.fedAt = time.Now()
		} else if r.serving && r.committed > r.changing && time.Since(p.fedAt) < tickEvery/2 {
			return // the next entries or heartbeat will tell it the commit point
		}
	}
	select {
	case queue <- m:
	default:
	}
}

func (r *replica) keepCalling(ctx context.Context, id uint64, p *peer, queue chan *pb.Message) {
	for ctx.Err() == nil {
		r.mu.Lock()
		address := p.address
		r.mu.Unlock()
		conn, hangUp, err := r.call(ctx, address, greeting{Purpose: forRaft, Cluster: r.cluster, ID: r.id, To: id})
		if err == nil {
			r.setLinked(p, queue, true)
			speak(ctx, paced{conn, silence}, queue, r.ping)
			r.setLinked(p, queue, false)
			hangUp()
		} else if ctx.Err() == nil && err != errOtherNode {
			r.warn("cannot reach another node", "node", p.name, "error", err)
		}
		for len(queue) > 0 {
			<-queue
		}
		r.mu.Lock()
		r.raft.ReportUnreachable(id)
		r.unlock()
		if err != nil {
			pause.For(ctx, 2*tickEvery)
		}
	}
}

func (r *replica) setLinked(p *peer, queue chan *pb.Message, linked bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if queue == p.control {
		p.linked = linked
		r.announce()
	}
}

// ping is a message from nobody, which rejects the lead if this node should not have it.
func (r *replica) ping() *pb.Message {
	r.mu.Lock()
	defer r.mu.Unlock()
	return &pb.Message{Reject: new(r.unfit() || r.isFull())}
}

// speak writes messages until the connection breaks, or the other end stops saying that it is there.
func speak(ctx context.Context, conn paced, queue chan *pb.Message, ping func() *pb.Message) {
	const gather = 64 << 10
	broken := make(chan struct{})
	go func() {
		defer close(broken)
		_, _ = io.Copy(io.Discard, struct{ io.Reader }{conn}) // any end is the same
		_ = conn.Close()
	}()
	defer func() {
		_ = conn.Close()
		<-broken
	}()
	var buf []byte
	add := func(m *pb.Message) {
		start := len(buf)
		buf, _ = proto.MarshalOptions{}.MarshalAppend(append(buf, make([]byte, frameHeaderSize)...), m) // it has no required fields
		sealFrame(buf[start:])
	}
	for tick := time.Tick(pingEvery); ; buf = buf[:0] {
		select {
		case <-ctx.Done():
			return
		case <-broken:
			return
		case <-tick:
			if add(ping()); cap(buf) > 4*maxBatch {
				buf = append([]byte(nil), buf...)
			}
		case m := <-queue:
			for add(m); len(queue) > 0 && len(buf) < gather; {
				add(<-queue)
			}
		}
		if _, err := conn.Write(buf); err != nil {
			return
		}
	}
}

// listen takes a node's messages.
func (r *replica) listen(socket net.Conn, g *greeting) {
	conn, done := paced{socket, silence}, make(chan struct{})
	if writeNote(conn, acceptance{}) != nil {
		return
	}
	defer context.AfterFunc(r.ctx, func() { _ = conn.Close() })()
	go func() {
		defer close(done)
		for _, err := conn.Write([]byte{0}); err == nil && pause.For(r.ctx, pingEvery); {
			_, err = conn.Write([]byte{0})
		}
	}()
	defer func() {
		_ = conn.Close()
		<-done
	}()
	in, buf := bufio.NewReaderSize(conn, 64<<10), make([]byte, 4<<10)
	for {
		frame, err := readFrame(in, buf, journal.MaxRecordSize)
		m := new(pb.Message)
		if err == nil {
			err = proto.Unmarshal(frame, m)
		}
		if err != nil {
			if errors.Is(err, errChecksum) {
				r.warn("dropped a connection from another node", "node", g.Name, "error", err)
			}
			return
		}
		if cap(frame) <= 2*maxBatch {
			buf = frame
		}
		r.hear(g, m)
	}
}

// hear takes a message, or a ping.
func (r *replica) hear(g *greeting, m *pb.Message) {
	r.mu.Lock()
	defer r.unlock()
	// A ping alone does not introduce a node, or two that have no more to say would keep each other in mind for ever.
	if spoke := m.GetFrom() == g.ID; spoke || r.roster.withID(g.ID) != nil {
		p := r.meet(g.ID, g.Name, g.Address)
		if p.heardAt, p.address, p.greeted = time.Now(), g.Address, *g; spoke {
			r.step(m)
		} else {
			p.reluctant = m.GetReject()
		}
	}
}
