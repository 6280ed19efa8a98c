package web

import (
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/sluice/sluice/internal/cluster"
)

// MetricsOfALeader is those that a single broker lacks.
func MetricsOfALeader() ([]*dto.MetricFamily, error) {
	s, registry := new(scrape), prometheus.NewRegistry()
	s.addCluster(cluster.Status{Node: "a", Leader: "a", Members: []cluster.MemberStatus{{Name: "a"}}})
	registry.MustRegister(s)
	return registry.Gather()
}

// Patterns is the method and path of every route.
func Patterns() []string {
	return each(routes(), func(r route) string { return r.method + " " + r.path })
}

const MaxConns, MaxStrangers, StrangerTime = maxConns, maxStrangers, strangerTime
