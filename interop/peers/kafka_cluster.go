package peers

import (
	"context"
	"net"
	"strings"
)

// StartKafkaCluster starts KRaft nodes with Kafka's default settings, each a
// broker and a controller. The arguments are those of StartKafka, for each node.
func StartKafkaCluster(ctx context.Context, dir string, size int, args ...string) (Ensemble, error) {
	ports, err := FreePorts(2 * size)
	if err != nil {
		return nil, err
	}
	nodes, voters := make([]kafkaNode, size), make([]string, size)
	for i := range nodes {
		nodes[i] = kafkaNode{id: i + 1, port: ports[i], controller: net.JoinHostPort(Host, ports[size+i])}
		voters[i] = nodes[i].voter()
	}
	return StartEnsemble(ctx, dir, size, func(ctx context.Context, i int, dir string) (*Process, error) {
		return nodes[i].start(ctx, dir, strings.Join(voters, ","), args)
	})
}
