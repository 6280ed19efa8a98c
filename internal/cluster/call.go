package cluster

import (
	"context"
	"errors"
	"io"
	"net"
	"time"
)

// acceptance answers a greeting.
type acceptance struct{ Refusal string }

// call connects to a node and greets it. The connection is closed when ctx ends, or by hangUp.
func (n *Node) call(ctx context.Context, address string, g greeting) (_ net.Conn, hangUp func(), err error) {
	dialing, cancel := context.WithTimeout(ctx, 2*electionTime)
	defer cancel()
	conn, err := n.Dial(dialing, address)
	if err != nil {
		return nil, nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	hangUp = func() {
		stop()
		_ = conn.Close()
	}
	g.Name, g.Address, g.Kafka = n.Name, n.Peers[n.Name], n.Kafka
	link := paced{conn, silence}
	var answer acceptance
	if _, err = io.WriteString(link, wireMagic); err == nil {
		err = writeNote(link, g)
	}
	if err == nil {
		answer, err = readNote[acceptance](link, maxNote)
	}
	if err == nil && answer.Refusal != "" {
		err = refusal(answer.Refusal)
	}
	if err != nil {
		hangUp()
		return nil, nil, err
	}
	return conn, hangUp, conn.SetDeadline(time.Time{})
}

// refusal is another node's reason for not taking a call.
type refusal string

func (r refusal) Error() string { return string(r) }

const (
	errOtherCluster = refusal("the node belongs to another cluster")
	errOtherNode    = refusal("another node has that address now")
	errNotServing   = refusal("the node does not serve clients now")
	errNoRoom       = refusal("the node's disk has no room for a second copy; make room, or stop it and empty its directory")
	errBusy         = refusal("the node is taking a snapshot already")
)

// answer takes one connection from another node.
func (n *Node) answer(conn net.Conn) {
	passed := false
	stop := context.AfterFunc(n.ctx, func() { _ = conn.Close() })
	defer func() {
		if stop(); !passed {
			_ = conn.Close()
		}
	}()
	_ = conn.SetDeadline(time.Now().Add(silence)) // the read reports a closed connection
	magic := make([]byte, len(wireMagic))
	_, err := io.ReadFull(conn, magic)
	if err == nil && string(magic) != wireMagic {
		err = errors.New("it does not speak this release's protocol between nodes")
	}
	var g greeting
	if err == nil {
		g, err = readNote[greeting](conn, maxNote)
	}
	switch r := n.replica.Load(); {
	case errors.Is(err, io.EOF) || n.ctx.Err() != nil:
	case err != nil:
		n.warn("refused a connection on the port for other nodes", "address", conn.RemoteAddr().String(), "error", err)
	case g.Purpose == forStatus:
		if writeNote(conn, acceptance{}) == nil {
			_ = writeNote(conn, n.report(&g)) // it will ask again
		}
	case r == nil || g.To != r.id && g.Cluster == r.cluster:
		n.calledFrom.Store(&g.Address)
		_ = writeNote(conn, acceptance{string(errOtherNode)})
	case g.Cluster != r.cluster:
		n.warn("refused a node of another cluster", "node", g.Name, "address", conn.RemoteAddr().String())
		_ = writeNote(conn, acceptance{string(errOtherCluster)})
	case g.Purpose == forRaft:
		r.listen(conn, &g)
	case g.Purpose == forSnapshot:
		r.receiveSnapshot(conn, &g)
	case g.Purpose == forClient:
		passed = r.admit(conn, &g)
	}
}
