package servers

import (
	"github.com/sluice/sluice/bench/internal/suite"
	"github.com/sluice/sluice/interop/peers"
)

// The RabbitMQ entrants, which differ in the type of their queues.
const (
	RabbitQuorum  = "rabbitmq-quorum"
	RabbitClassic = "rabbitmq-classic"
)

func rabbits() []Server {
	rabbit := "RabbitMQ " + peers.RabbitMQVersion
	return []Server{
		{Name: RabbitQuorum, About: rabbit + ", quorum queues on one node", Protocol: AMQP, Syncs: true, QueueType: "quorum", start: peers.StartRabbitMQ},
		{Name: RabbitClassic, About: rabbit + ", classic queues", Protocol: AMQP, QueueType: "classic", start: peers.StartRabbitMQ},
	}
}

// QuorumQueues is the baseline that syncs before it confirms.
func QuorumQueues() suite.Baseline { return suite.Of(RabbitQuorum) }

// ClassicQueues is the baseline that does not.
func ClassicQueues() suite.Baseline { return suite.Of(RabbitClassic) }
