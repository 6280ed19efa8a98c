package main

import (
	"slices"

	"github.com/sluice/sluice/bench/internal/amqp"
	"github.com/sluice/sluice/bench/internal/load"
	"github.com/sluice/sluice/bench/internal/servers"
	"github.com/sluice/sluice/bench/internal/suite"
)

// clusterCases repeat some of the other cases on three nodes.
func clusterCases(r rig) []suite.Case {
	withFollower, direct := r, r
	withFollower.servers = r.clusters
	direct.servers = slices.DeleteFunc(slices.Clone(r.clusters), func(s servers.Server) bool { return s.ViaFollower })

	newCase := func(name, title string, entrants []suite.Entrant, goals ...suite.Goal) suite.Case {
		return suite.Case{Name: "cluster-" + name, Title: title + ", on three nodes", Subject: servers.SluiceCluster, Entrants: entrants, Goals: goals}
	}
	const small, target = load.BodySize, 3
	one := amqp.Queues(1)
	jetStream, quorum, follower := servers.JetStreamR3(), servers.QuorumQueuesR3(), servers.ThroughFollower().Rate(suite.NoTarget)
	return []suite.Case{
		newCase("1x1", "1 connection, 1 message in flight",
			direct.publishers(load.Shape{Conns: 1, Depth: 1, BodySize: small, Streams: 1}), jetStream.Rate(suite.NoTarget)),
		newCase("8x64", "8×64 to one stream",
			withFollower.publishers(pipelined(1)), jetStream.Rate(target), follower),
		newCase("work", "the work case", direct.workEntrants(), jetStream.Rate(target)),
		failoverCase(direct),
		newCase("amqp-1x1", "1 connection, 1 unconfirmed message",
			direct.amqpEntrants(one, r.confirmed(1, 1, small, 1)), quorum.Rate(suite.NoTarget)),
		newCase("amqp-8x64", "8×64 to one queue",
			withFollower.amqpEntrants(one, r.confirmed(8, 64, small, 1)), quorum.Rate(target), follower),
		newCase("amqp-work", "the amqp-work case",
			direct.amqpEntrants(one, r.workAMQP((*amqp.Session).Work)), quorum.Rate(target)),
		newCase("kafka-16", "8 producers with a batch of 64 records in flight on each, 16 partitions",
			direct.entrants(trials{servers.Kafka: direct.overKafka(kafkaShape(), r.produce)}),
			servers.KafkaR3Syncing().Rate(suite.NoTarget), servers.KafkaR3Defaults().Rate(suite.NoTarget)),
	}
}
