package servers

import (
	"context"
	"strconv"

	"github.com/sluice/sluice/bench/internal/suite"
	"github.com/sluice/sluice/bench/internal/wire"
	"github.com/sluice/sluice/interop/peers"
)

// Replicas is the number of nodes in a cluster, each of which holds every message.
const Replicas = 3

// The entrants that are clusters.
const (
	SluiceCluster  = "sluice-r3"
	SluiceFollower = "sluice-r3-follower"

	natsCluster          = "nats-r3"
	rabbitCluster        = "rabbitmq-r3"
	kafkaClusterSync     = "kafka-r3-sync"
	kafkaClusterDefaults = "kafka-r3-default"
)

// A cluster is a server's nodes, once they have found each other.
type cluster interface {
	// nodes come with the leader first, where one leads all that a run uses.
	nodes() peers.Ensemble
	// checkQueue fails unless all nodes hold an AMQP queue, and the first leads it.
	// Only a cluster that speaks AMQP is asked.
	checkQueue(ctx context.Context, name string) error
	Kill()
}

// Clusters returns Sluice and its peers on three nodes. Close them after use.
func Clusters() []Server {
	const sluice = "this checkout on three nodes, defaults"
	kafka := "Kafka " + peers.KafkaVersion + " on three nodes, `min.insync.replicas=2`"
	jvms, quorum := new(host), strconv.Itoa(Replicas/2+1)
	return []Server{
		{Name: SluiceCluster, About: sluice, Protocol: RESP, Syncs: true, startCluster: startSluices},
		{Name: SluiceFollower, About: sluice + ", with clients on a follower", Protocol: RESP, Syncs: true, ViaFollower: true, startCluster: startSluices},
		{Name: natsCluster, About: "NATS 2.15 JetStream on three nodes, R3, defaults", Protocol: JetStream, startCluster: startNATSCluster},
		{
			Name: rabbitCluster, About: "RabbitMQ " + peers.RabbitMQVersion + ", quorum queues on three nodes", Protocol: AMQP, Syncs: true,
			QueueType: "quorum", startCluster: startRabbits, kept: new(host),
		},
		{
			Name: kafkaClusterSync, About: kafka + ", `flush.messages=1`", Protocol: Kafka, Syncs: true,
			TopicConfigs: map[string]string{"min.insync.replicas": quorum, "flush.messages": "1"},
			startCluster: startKafkas, args: kafkaArgs(), kept: jvms,
		},
		{
			Name: kafkaClusterDefaults, About: kafka + ", otherwise defaults", Protocol: Kafka,
			TopicConfigs: map[string]string{"min.insync.replicas": quorum},
			startCluster: startKafkas, args: kafkaArgs(), kept: jvms,
		},
	}
}

// JetStreamR3 is a baseline that acknowledges before it syncs.
func JetStreamR3() suite.Baseline { return suite.Of(natsCluster) }

// QuorumQueuesR3 is a baseline that syncs on a majority before it confirms.
func QuorumQueuesR3() suite.Baseline { return suite.Of(rabbitCluster) }

// KafkaR3Syncing is a baseline that syncs each batch on each replica.
func KafkaR3Syncing() suite.Baseline { return suite.Of(kafkaClusterSync) }

// KafkaR3Defaults is a baseline that does not sync.
func KafkaR3Defaults() suite.Baseline { return suite.Of(kafkaClusterDefaults) }

// ThroughFollower is Sluice with one more hop.
func ThroughFollower() suite.Baseline { return suite.Of(SluiceFollower) }

// Clustered reports that the server has several nodes.
func (s Server) Clustered() bool { return s.startCluster != nil }

// NodeAddrs lists the nodes' own addresses: for Sluice, those that speak RESP, the leader's first.
func (i *Instance) NodeAddrs() (addrs []string) {
	for _, node := range i.nodes() {
		addrs = append(addrs, node.Addr())
	}
	return addrs
}

// AwaitQueue waits until a new AMQP queue is on every node, with its leader on the first.
func (i *Instance) AwaitQueue(ctx context.Context, name string) error {
	if !i.Clustered() {
		return nil
	}
	return wire.Await(ctx, func() error { return i.cluster.checkQueue(ctx, name) })
}
