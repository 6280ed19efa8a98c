package web

import (
	"net/http"

	"github.com/sluice/sluice/internal/auth"
	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/web/api"
)

const clusterPath = "/cluster"

func (c *call) clusterFor(right auth.Right) (*cluster.Node, error) {
	if err := c.user.CheckEverywhere(right); err != nil {
		return nil, err
	}
	if c.options.Node == nil {
		return nil, refuse(http.StatusNotFound, "this broker is no cluster; start it with --node and --peers")
	}
	return c.options.Node, nil
}

func showCluster(s cluster.Status) api.Cluster {
	return api.Cluster{Node: s.Node, Leader: s.Leader, Serving: s.Serving, Term: s.Term, Damaged: s.Damaged, Members: each(s.Members, func(m cluster.MemberStatus) api.Member {
		return api.Member{Name: m.Name, Address: m.Address, Role: m.Role, Active: m.Active, Lag: m.Lag}
	})}
}

func describeCluster(c *call, _ *api.None) (api.Cluster, error) {
	node, err := c.clusterFor(auth.Read)
	if err != nil {
		return api.Cluster{}, err
	}
	return showCluster(node.Status(c.ctx)), nil
}

func (c *call) changeCluster(change func(*cluster.Node) error) (api.Cluster, error) {
	node, err := c.clusterFor(auth.Admin)
	if err == nil {
		err = change(node)
	}
	if err != nil {
		return api.Cluster{}, err
	}
	return showCluster(node.LocalStatus()), nil
}

func addMember(c *call, in *api.AddMember) (api.Cluster, error) {
	return c.changeCluster(func(n *cluster.Node) error { return n.Add(c.ctx, in.Name, in.Address) })
}

func removeMember(c *call, in *api.MemberRef) (api.Cluster, error) {
	return c.changeCluster(func(n *cluster.Node) error { return n.Remove(c.ctx, in.Name) })
}

func transferLead(c *call, in *api.Transfer) (api.Cluster, error) {
	return c.changeCluster(func(n *cluster.Node) error { return n.Transfer(c.ctx, in.To) })
}
