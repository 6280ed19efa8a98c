package peers

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
)

// RabbitMQCluster is RabbitMQ nodes, and the port mapper through which they find each other.
type RabbitMQCluster struct {
	Ensemble
	epmd     *Process
	first    rabbitNode
	firstDir string
}

// StartRabbitMQCluster starts nodes that form one cluster. Their settings and
// the arguments are those of StartRabbitMQ.
func StartRabbitMQCluster(ctx context.Context, dir string, size int, args ...string) (*RabbitMQCluster, error) {
	bin, err := Conda(ctx, "rabbitmq-server", RabbitMQVersion)
	if err != nil {
		return nil, err
	}
	epmd, err := Start(ctx, Program{Path: filepath.Join(bin, "epmd"), Ready: pingEPMD, Args: func(port string) []string {
		return []string{"-address", Host, "-port", port}
	}})
	if err != nil {
		return nil, err
	}
	ports, err := FreePorts(2 * size)
	if err != nil {
		epmd.Kill()
		return nil, err
	}
	nodes := make([]rabbitNode, size)
	args = append([]string{"cluster_formation.peer_discovery_backend = classic_config"}, args...)
	for i := range nodes {
		nodes[i] = rabbitNode{bin: bin, name: fmt.Sprintf("rabbit%d@localhost", i), port: ports[i], distribution: ports[size+i], epmd: epmd.port}
		args = append(args, fmt.Sprintf("cluster_formation.classic_config.nodes.%d = %s", i+1, nodes[i].name))
	}
	cookie := []byte(rand.Text())
	ensemble, err := StartEnsemble(ctx, dir, size, func(ctx context.Context, i int, dir string) (*Process, error) {
		if err := os.WriteFile(filepath.Join(dir, ".erlang.cookie"), cookie, 0o600); err != nil {
			return nil, err
		}
		return nodes[i].start(ctx, dir, args)
	})
	if err != nil {
		epmd.Kill()
		return nil, err
	}
	return &RabbitMQCluster{Ensemble: ensemble, epmd: epmd, first: nodes[0], firstDir: nodeDir(dir, 0)}, nil
}

// Kill sends SIGKILL to the nodes and the port mapper, and waits.
func (c *RabbitMQCluster) Kill() {
	c.Ensemble.Kill()
	c.epmd.Kill()
}

// CheckQuorumQueue fails unless the first node leads the queue, and every node
// is a voting member that has the whole of its log.
func (c *RabbitMQCluster) CheckQuorumQueue(ctx context.Context, queue string) error {
	// The wrapper in bin may replace HOME, and with it the cookie.
	tool := filepath.Join(c.first.bin, "..", "lib", "rabbitmq", "sbin", "rabbitmq-queues")
	out, err := Run(ctx, c.firstDir, "env", append(c.first.environment(c.firstDir),
		"RABBITMQ_CTL_ERL_ARGS="+erlangOnHost(), tool, "quorum_status", queue, "--formatter", "json")...)
	if err != nil {
		return err
	}
	type member struct {
		Node       string `json:"Node Name"`
		State      string `json:"Raft State"`
		Membership string
		Written    int64 `json:"Last Written"`
	}
	var members []member
	if err := json.Unmarshal([]byte(out), &members); err != nil {
		return fmt.Errorf("quorum_status printed %q: %w", out, err)
	}
	if len(members) != len(c.Ensemble) || slices.ContainsFunc(members, func(m member) bool {
		state := "follower"
		if m.Node == c.first.name {
			state = "leader"
		}
		return m.State != state || m.Membership != "voter" || m.Written == 0 || m.Written != members[0].Written
	}) {
		return fmt.Errorf("%s should have %d voters in sync, led by %s, but has %+v", queue, len(c.Ensemble), c.first.name, members)
	}
	return nil
}

// pingEPMD returns nil if the port mapper at addr answers a request for its names.
func pingEPMD(addr string) error {
	return probe(addr, []byte{0, 1, 'n'}, func(from io.Reader) error {
		_, err := io.ReadFull(from, make([]byte, 4))
		return err
	})
}
