package server

import (
	"context"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/accept"
	"github.com/sluice/sluice/internal/auth"
	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/web"
)

// host gives a node's clients to the front ends of whichever node leads.
type host struct {
	options *Options
	node    *cluster.Node
	standby *web.Standby
	// leading is this node's front ends, apart from HTTP, while it leads.
	leading atomic.Pointer[map[string]admitter]
}

type admitter interface {
	frontEnd
	Admit(net.Conn)
}

// gate goes by each client's address, since those of every node's listeners come through it.
func (h *host) gate(protocol string) auth.Gate {
	return auth.Gate{Directory: h.node.Directory(), Protocol: protocol, Unguarded: true, LocalOnly: !h.options.Insecure, Logger: h.options.Logger}
}

// Lead implements cluster.Host. Every protocol is served, since another node may listen for it.
func (h *host) Lead(e *engine.Engine) (stop func()) {
	const patience = 300 * time.Millisecond
	admitters := make(map[string]admitter)
	for _, protocol := range []string{redisProtocol, kafkaProtocol, amqpProtocol} {
		admitters[protocol] = h.options.admitter(e, h.gate(protocol), h.brokers)
	}
	api := web.New(e, h.options.web(h.gate(httpProtocol), h.node))
	h.leading.Store(&admitters)
	h.standby.Lead(api)
	return func() {
		h.leading.Store(nil)
		h.standby.Lead(nil)
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		all := []frontEnd{api}
		for _, a := range admitters {
			all = append(all, a)
		}
		_ = shutDown(ctx, all) // clients that are slow to read are closed
	}
}

// brokers has the leader first.
func (h *host) brokers() (brokers []kafka.Broker) {
	for _, m := range h.node.LocalStatus().Members {
		host, port, err := parseAdvertised(m.Kafka)
		if err != nil || host == "" {
			continue
		}
		at := len(brokers)
		if m.Role == "leader" {
			at = 0
		}
		brokers = slices.Insert(brokers, at, kafka.Broker{ID: m.Number, Host: host, Port: port})
	}
	return brokers
}

// Admit implements cluster.Host.
func (h *host) Admit(protocol string, client net.Conn) {
	if leading := h.leading.Load(); protocol == httpProtocol {
		h.standby.Admit(client)
	} else if leading != nil && (*leading)[protocol] != nil {
		(*leading)[protocol].Admit(client)
	} else {
		_ = client.Close()
	}
}

// route takes a client of this node's.
func (h *host) route(from *accept.Clients, protocol string, client net.Conn) {
	leader, err := h.node.Reach(from.Stopping, protocol, client.RemoteAddr())
	switch {
	case err != nil:
		turnAway(protocol, client, err)
	case leader == nil:
		h.Admit(protocol, client)
	default:
		// A node that stops takes no more requests, and passes on the replies to those that it has.
		defer context.AfterFunc(from.Stopping, func() { _ = client.SetReadDeadline(time.Now()) })()
		defer context.AfterFunc(from.Aborting, func() { _ = leader.Close() })()
		relay(client, leader)
	}
}
