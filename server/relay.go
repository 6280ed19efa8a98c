package server

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"github.com/sluice/sluice/internal/amqp"
	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/resp"
)

// turnAway says why, where the protocol has a way to. Kafka's clients try another node when they are closed.
func turnAway(protocol string, client net.Conn, cause error) {
	const patience = 500 * time.Millisecond
	defer func() { _ = client.Close() }()
	_ = client.SetDeadline(time.Now().Add(patience)) // the write reports a closed connection
	switch protocol {
	case redisProtocol:
		resp.Refuse(client, cause)
	case amqpProtocol:
		_, _ = client.Write(amqp.Refusal(cause)) // the client has gone
	default:
		return
	}
	// Closing a socket that has unread input can destroy the notice.
	_, _ = io.Copy(io.Discard, client)
}

// relay copies both ways until the leader's side ends.
func relay(client net.Conn, leader *cluster.Link) {
	const lastWrite = time.Second
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		if _, err := io.Copy(leader, client); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) || leader.CloseWrite() != nil {
			_ = leader.Close()
		}
	}()
	// A client that is not reading must not outlast the link.
	defer context.AfterFunc(leader.Context(), func() { _ = client.SetDeadline(time.Now().Add(lastWrite)) })()
	_, _ = io.Copy(client, leader) // either way the client learns of it by the close
	_ = leader.Close()
	_ = client.Close()
	<-sent
}
