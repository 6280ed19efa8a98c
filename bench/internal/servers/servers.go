// Package servers lists the servers that are measured, with their settings, and
// gives each run a fresh one, or one that is kept warm.
package servers

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/sluice/sluice/bench/internal/suite"
	"github.com/sluice/sluice/interop/peers"
)

// Protocol is how a server is loaded.
type Protocol string

// The protocols.
const (
	RESP      Protocol = "resp"
	JetStream Protocol = "jetstream"
	Kafka     Protocol = "kafka"
	AMQP      Protocol = "amqp"
)

// Server is a program with its settings, or the address of one that is already running.
type Server struct {
	Name     string
	About    string
	Protocol Protocol
	// Syncs says that a message is on disk before it is acknowledged.
	Syncs bool
	// TopicConfigs go with each Kafka topic that is created on it.
	TopicConfigs map[string]string
	// QueueType is the x-queue-type of each AMQP queue that is declared on it.
	QueueType string
	// ViaFollower sends the load to a node of the cluster that does not lead it.
	ViaFollower bool
	// TLS is what its clients need, unless it speaks in the clear.
	TLS *tls.Config

	start peers.Starter
	// startCluster takes the place of start for a server of several nodes.
	startCluster func(ctx context.Context, dir string, args ...string) (cluster, error)
	args         []string
	addr         string
	// kept, if set, holds the process between runs.
	kept *host
}

// Faces returns the server once for each protocol that it speaks.
func (s Server) Faces() []Server {
	if !slices.Contains([]string{suite.Subject, SluiceCluster, SluiceFollower}, s.Name) {
		return []Server{s}
	}
	overKafka, overAMQP := s, s
	overKafka.Protocol, overAMQP.Protocol = Kafka, AMQP
	return []Server{s, overKafka, overAMQP}
}

// With returns the server with further command-line arguments.
func (s Server) With(args ...string) Server {
	s.args = slices.Concat(s.args, args)
	return s
}

const (
	redisSync     = "redis-sync"
	valkeySync    = "valkey-sync"
	natsSync      = "nats-sync"
	redisDefaults = "redis-default"
)

// All returns Sluice and its peers. Close them after use.
func All() []Server {
	always := []string{"--appendonly", "yes", "--appendfsync", "always"}
	redis, valkey := "Redis "+peers.RedisVersion, "Valkey "+peers.ValkeyVersion
	return slices.Concat([]Server{
		{Name: suite.Subject, About: "this checkout, defaults", Protocol: RESP, Syncs: true, start: peers.StartSluice},
		{Name: redisSync, About: redis + ", `appendfsync always`", Protocol: RESP, Syncs: true, start: peers.StartRedis, args: always},
		{Name: valkeySync, About: valkey + ", `appendfsync always`", Protocol: RESP, Syncs: true, start: peers.StartValkey, args: always},
		{Name: natsSync, About: "NATS 2.15 JetStream, `sync_interval: always`", Protocol: JetStream, Syncs: true, start: nats("sync_interval: always")},
		{Name: redisDefaults, About: redis + ", defaults", Protocol: RESP, start: peers.StartRedis},
		{Name: "nats-default", About: "NATS 2.15 JetStream, defaults", Protocol: JetStream, start: nats("")},
	}, rabbits(), kafkas())
}

// Running stands for a RESP server that is already listening on loopback.
func Running(addr string) (Server, error) {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return Server{}, err
	}
	if strings.EqualFold(host, "localhost") {
		host = peers.Host
	}
	if ip, err := netip.ParseAddr(host); err != nil || !ip.IsLoopback() {
		return Server{}, fmt.Errorf("%q is not a loopback address, such as 127.0.0.1:6379", addr)
	}
	return Server{Name: "running", About: "the server at " + addr, Protocol: RESP, addr: net.JoinHostPort(host, port)}, nil
}

// FastestSyncing is the usual baseline. NATS syncs each message on its own, and so is far behind.
func FastestSyncing() suite.Baseline {
	return suite.Baseline{Entrants: []string{redisSync, valkeySync}, Outsiders: []string{natsSync}}
}

// SyncedRedis is FastestSyncing for a case that needs only Redis to run.
func SyncedRedis() suite.Baseline {
	return suite.Baseline{Entrants: []string{redisSync}, Outsiders: []string{valkeySync, natsSync}}
}

// FastestRESP is the baseline for what no server stores, where a server's settings matter little.
func FastestRESP() suite.Baseline {
	return suite.Baseline{Entrants: []string{redisDefaults, valkeySync}, Outsiders: []string{redisSync}}
}

// RedisDefaults is the baseline that does not sync.
func RedisDefaults() suite.Baseline { return suite.Of(redisDefaults) }
