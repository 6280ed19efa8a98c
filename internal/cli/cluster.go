package cli

import (
	"context"
	"errors"
	"os"
	"strconv"
	"time"

	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/web/api"
	"github.com/sluice/sluice/internal/web/client"
)

type clusterCommands struct {
	Status   clusterStatus   `cmd:"" help:"Show the nodes, and which one leads."`
	Add      clusterAdd      `cmd:"" help:"Invite a node, which joins once it is started."`
	Remove   clusterRemove   `cmd:"" help:"Take a node out of the cluster."`
	Transfer clusterTransfer `cmd:"" help:"Hand the lead to another node."`
	Recover  clusterRecover  `cmd:"" help:"Make a single broker's directory from a stopped node's, after a majority is lost."`
}

func (*clusterCommands) Help() string {
	return examples("Any node answers.", "sluice cluster status", "sluice cluster add d 10.0.0.4:7686")
}

type onCluster struct {
	remote
	format
}

// run shows the cluster as a request leaves it.
func (c *onCluster) run(ctx context.Context, t *terminal, request func(*client.Client) (api.Cluster, error)) error {
	broker, err := c.connect(ctx, t)
	if err != nil {
		return err
	}
	status, err := request(broker)
	if err != nil {
		return err
	}
	if err := show(t, c.format, status, func(p *page) {
		p.row("NODE", "ADDRESS", "ROLE", "STATE", "LAG")
		for _, m := range status.Members {
			state := "not heard from"
			if m.Active {
				state = "up"
			}
			p.row(m.Name, m.Address, m.Role, state, strconv.FormatUint(m.Lag, 10))
		}
		if status.Damaged {
			p.linef("The data of node %s is damaged, and it waits to be rebuilt.", status.Node)
		}
	}); err != nil || status.Leader != "" {
		return err
	}
	return failf(exitUnreachable, "node %s knows no leader, so it serves no client", status.Node)
}

type clusterStatus struct{ onCluster }

func (*clusterStatus) Help() string {
	return examples("It fails if the node that answers knows no leader.", "sluice cluster status --server 10.0.0.2:8686")
}

func (c *clusterStatus) Run(ctx context.Context, t *terminal) error {
	return c.run(ctx, t, func(broker *client.Client) (api.Cluster, error) { return broker.Cluster(ctx) })
}

type clusterAdd struct {
	Node    string `arg:"" help:"Its name."`
	Address string `arg:"" help:"The host:port at which it will take calls from the other nodes."`
	onCluster
}

func (*clusterAdd) Help() string {
	return examples("Then start it with an empty directory, and with itself and any other node in --peers. It votes once it has caught up.",
		"sluice cluster add d 10.0.0.4:7686")
}

func (c *clusterAdd) Run(ctx context.Context, t *terminal) error {
	return c.run(ctx, t, func(broker *client.Client) (api.Cluster, error) {
		return broker.AddMember(ctx, api.AddMember{Name: c.Node, Address: c.Address})
	})
}

type clusterRemove struct {
	Node string `arg:"" help:"Its name."`
	confirmation
	onCluster
}

func (*clusterRemove) Help() string {
	return examples("Its files stay. If it leads, that is handed over first.", "sluice cluster remove c")
}

func (c *clusterRemove) Run(ctx context.Context, t *terminal) error {
	return c.run(ctx, t, func(broker *client.Client) (api.Cluster, error) {
		status, err := broker.Cluster(ctx)
		if err == nil {
			err = c.confirm(ctx, t, "Take node %s out of the cluster of %s?", c.Node, counted(len(status.Members), "node"))
		}
		if err == nil && status.Leader == c.Node {
			_, err = transfer(ctx, broker, "")
		}
		if err != nil {
			return status, err
		}
		return broker.RemoveMember(ctx, api.MemberRef{Name: c.Node})
	})
}

type clusterTransfer struct {
	Node string `arg:"" optional:"" help:"The new leader. By default, the node that is most up to date."`
	onCluster
}

func (*clusterTransfer) Help() string {
	return examples("Clients are disconnected, and connect again.", "sluice cluster transfer", "sluice cluster transfer b")
}

func (c *clusterTransfer) Run(ctx context.Context, t *terminal) error {
	return c.run(ctx, t, func(broker *client.Client) (api.Cluster, error) { return transfer(ctx, broker, c.Node) })
}

// transfer waits until the new leader serves.
func transfer(ctx context.Context, broker *client.Client, to string) (api.Cluster, error) {
	const look, patience = 50 * time.Millisecond, 5 * time.Second
	before, err := broker.Cluster(ctx)
	if err == nil {
		// The answer can be lost in the very change that it tells of.
		if _, err = broker.Transfer(ctx, api.Transfer{To: to}); client.Code(err) == "outcome_unknown" {
			err = nil
		}
	}
	now := before
	for end := time.Now().Add(patience); err == nil && time.Now().Before(end); time.Sleep(look) {
		if now, err = broker.Cluster(ctx); now.Serving && (now.Leader == to || to == "" && now.Leader != before.Leader) {
			return now, err
		}
	}
	if err == nil {
		err = errors.New(`the lead has not moved; "sluice cluster status" shows the nodes`)
	}
	return now, err
}

type clusterRecover struct {
	Data string `arg:"" help:"A stopped node's data directory."`
	To   string `placeholder:"DIR" help:"The directory to make, which must be new or empty. Without it, this only says how much the node has."`
	format
}

func (*clusterRecover) Help() string {
	return examples("Use the node with the highest term and then index. Whatever only the lost nodes had is gone. Stop every node of the old cluster for good, and form a new one from the result.",
		"sluice cluster recover /var/lib/sluice", "sluice cluster recover /var/lib/sluice --to /var/lib/sluice-new")
}

func (c *clusterRecover) Run(ctx context.Context, t *terminal) error {
	if _, err := os.Stat(c.Data); err != nil {
		return usagef("%w", err)
	}
	var extent cluster.Extent
	if err := withDirectory(c.Data, func(from disk.Dir) error {
		recoverTo := func(to disk.Dir) (err error) {
			extent, err = cluster.Recover(ctx, from, to, engine.Options{})
			return err
		}
		if c.To == "" {
			return recoverTo(nil)
		}
		return withDirectory(c.To, recoverTo)
	}); err != nil {
		return err
	}
	return show(t, c.format, extent, func(p *page) {
		if extent.LogLost {
			p.linef("This node has lost its log. It has only a checkpoint, without what was acknowledged after that. Prefer another node.")
		} else {
			p.linef("Node %s has the log through term %d, index %d.", extent.Node, extent.Term, extent.Index)
		}
		if c.To != "" {
			p.linef("It is recovered. Start it alone, or with new peers and --bootstrap: sluice serve --data %s", shellWord(c.To))
		}
	})
}
