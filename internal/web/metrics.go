package web

import (
	"slices"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/sluice/sluice/internal/auth"
	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/journal"
	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/web/api"
)

// Only so many streams, and groups of each, get series of their own: those that are most backed up.
const maxMeteredStreams, maxMeteredGroups, maxLabel = 200, 5, 256

// scrape is the metrics of one moment.
type scrape struct{ all []prometheus.Metric }

func (*scrape) Describe(chan<- *prometheus.Desc) {}

func (s *scrape) Collect(to chan<- prometheus.Metric) {
	for _, m := range s.all {
		to <- m
	}
}

// add takes labels as names and values in turn.
func (s *scrape) add(kind prometheus.ValueType, name, help string, value float64, labels ...string) {
	var names, values []string
	for pair := range slices.Chunk(labels, 2) {
		names, values = append(names, pair[0]), append(values, pair[1])
	}
	s.all = append(s.all, prometheus.MustNewConstMetric(prometheus.NewDesc("sluice_"+name, help, names, nil), kind, value, values...))
}

func (s *scrape) gauge(name, help string, value int64, labels ...string) {
	s.add(prometheus.GaugeValue, name, help, float64(value), labels...)
}

func (s *scrape) counter(name, help string, value int64, labels ...string) {
	s.add(prometheus.CounterValue, name+"_total", help, float64(value), labels...)
}

func (s *scrape) flag(name, help string, on bool, labels ...string) {
	var value int64
	if on {
		value = 1
	}
	s.gauge(name, help, value, labels...)
}

// isLabel is false for a name that a label cannot hold whole, and which so might not stay distinct.
func isLabel(name string) bool { return len(name) <= maxLabel && utf8.ValidString(name) }

func metrics(c *call) error {
	if err := c.user.CheckEverywhere(auth.Read); err != nil {
		return err
	}
	streams, err := c.survey()
	if err != nil {
		return err
	}
	s := new(scrape)
	s.addTotals(streams)
	streams = slices.DeleteFunc(streams, func(m engine.Summary) bool { return !isLabel(m.Key.Namespace) || !isLabel(m.Key.Name) })
	var stats engine.Stats
	var shown []api.Stream
	seen := make(map[engine.Key]bool)
	for _, summary := range worst(streams, maxMeteredStreams) {
		if seen[summary.Key] {
			continue // it was made again during the survey, and a repeated series would fail the scrape
		}
		seen[summary.Key] = true
		if _, err := c.engine.Do(c.ctx, func(tx *engine.Tx) error {
			if stream, err := c.showStream(tx, summary.Key, maxMeteredGroups); err == nil { // or else it has gone since
				shown = append(shown, stream)
			}
			return nil
		}); err != nil {
			return err
		}
	}
	if err := c.commit(func(tx *engine.Tx) error {
		stats = tx.Stats()
		return nil
	}); err != nil {
		return err
	}
	for i := range shown {
		s.addStream(&shown[i])
	}
	s.addBroker(c.Server, &stats)
	return c.serveScrape(s)
}

func (c *call) serveScrape(s *scrape) error {
	if c.options.Node != nil {
		s.addCluster(c.options.Node.LocalStatus())
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(s, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	c.allowWriting()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(c.writer, c.request)
	return nil
}

func (s *scrape) addTotals(streams []engine.Summary) {
	t := totalsOf(streams)
	s.gauge("streams", "Streams and lists.", int64(len(streams)))
	s.gauge("messages", "Messages in all streams and lists.", t.messages)
	s.gauge("backlog_messages", "What the slowest group of each stream has not acknowledged, in all.", t.backlog)
	s.gauge("blocked_producers", "Producers that wait for room.", int64(t.blocked))
	s.gauge("dead_letters", "Messages in the streams that take dead letters.", t.deadLetters)
}

func (s *scrape) addStream(m *api.Stream) {
	labels := []string{"namespace", m.Namespace, "stream", m.Name}
	s.gauge("stream_messages", "Messages in the stream.", m.Length, labels...)
	s.gauge("stream_bytes", "Their size.", m.Bytes, labels...)
	s.gauge("stream_backlog_messages", "What its slowest group has not acknowledged, or with no group its length.", m.Backlog, labels...)
	s.gauge("stream_blocked_producers", "Its producers that wait for room.", int64(m.Blocked), labels...)
	if m.Capacity > 0 || m.CapacityBytes > 0 {
		share := fullness(&engine.Summary{Backlog: m.Backlog, BacklogBytes: m.BacklogBytes, Capacity: m.Capacity, CapacityBytes: m.CapacityBytes})
		s.add(prometheus.GaugeValue, "stream_capacity_used_ratio", "Its backlog against its capacity.", share, labels...)
	}
	for _, counter := range m.Counters {
		if slices.Contains([]string{"added", "dropped", "rejected"}, counter.Name) {
			s.counter("stream_"+counter.Name, "Its messages that were "+counter.Name+".", counter.Value, labels...)
		}
	}
	for i := range m.GroupList {
		if g := &m.GroupList[i]; isLabel(g.Name) {
			s.addGroup(g, slices.Concat(labels, []string{"group", g.Name}))
		}
	}
}

func (s *scrape) addGroup(g *api.Group, labels []string) {
	var oldest, attempts int64
	if g.Oldest != nil {
		id, _ := message.ParseID(g.Oldest.ID) // it was written from one
		oldest, attempts = int64(id.Ms/1000), 1
	}
	if len(g.Failing) > 0 {
		attempts = g.Failing[0].Deliveries
	}
	s.gauge("group_lag_messages", "What the group has not been given.", g.Lag, labels...)
	s.gauge("group_pending_messages", "What it has been given and has not acknowledged.", g.Pending, labels...)
	s.gauge("group_oldest_pending_timestamp_seconds", "The time in the ID of the oldest of those, or 0.", oldest, labels...)
	s.gauge("group_most_deliveries", "How often the one that fails most has been delivered.", attempts, labels...)
	s.counter("group_dead_lettered", "Its messages that became dead letters.", g.DeadLettered, labels...)
}

func (s *scrape) addBroker(server *Server, stats *engine.Stats) {
	e := server.engine
	s.gauge("build_info", "Always 1.", 1, "version", server.options.Version)
	s.counter("added", "Messages added to streams.", stats.Added)
	s.counter("delivered", "Deliveries to groups. Kafka's count when they are committed.", stats.Delivered)
	s.counter("acknowledged", "Deliveries that have been settled for good.", stats.Acknowledged)
	s.counter("unroutable", "AMQP messages that no queue took.", stats.Unroutable)
	for reason, n := range stats.Removed {
		s.counter("removed", "Messages removed.", n, "reason", engine.Removal(reason).String())
	}
	s.gauge("memory_used_bytes", "How much of the memory budget is taken.", e.Memory().Used())
	s.gauge("memory_budget_bytes", "The memory budget.", e.Memory().Limit())
	s.gauge("segment_bytes", "The disk space of stored messages.", stats.SegmentBytes)
	s.flag("disk_full", "1 while producers are refused for lack of disk space.", stats.DiskFull)
	s.flag("checkpoint_failing", "1 if the latest checkpoint failed.", stats.CheckpointErr != nil)
	s.counter("checkpoints", "Checkpoints written.", stats.Checkpoints)
	s.counter("failed_logins", "Logins that failed, in any protocol.", e.Directory().FailedLogins())
	connections := map[string]int64{"redis": 0, "kafka": 0, "amqp": 0}
	for _, v := range server.connections() {
		connections[v.Protocol]++
	}
	for protocol, n := range connections {
		s.gauge("connections", "Open connections.", n, "protocol", protocol)
	}
	syncs, buckets, below := e.Journal().Syncs(), map[float64]uint64{}, uint64(0)
	for i, n := range syncs.Counts[:journal.LatencyBuckets-1] {
		below += n
		buckets[journal.BucketEnd(i).Seconds()] = below
	}
	about := prometheus.NewDesc("sluice_sync_seconds", "How long each sync of the journal took.", nil, nil)
	s.all = append(s.all, prometheus.MustNewConstHistogram(about, syncs.Count(), syncs.Sum.Seconds(), buckets))
}

func (s *scrape) addCluster(status cluster.Status) {
	leads := status.Leader == status.Node
	s.flag("cluster_has_leader", "1 if this node knows a leader.", status.Leader != "")
	s.flag("cluster_is_leader", "1 if this node leads. Only the leader has the other metrics of the broker.", leads)
	s.flag("cluster_damaged", "1 while this node's data is damaged, and it waits to be rebuilt.", status.Damaged)
	s.gauge("cluster_term", "The Raft term.", int64(status.Term))
	s.gauge("cluster_committed_index", "The last entry that this node knows to be committed.", int64(status.Committed))
	s.counter("cluster_leader_changes", "The leaders that this node has come to know.", status.LeaderChanges)
	for _, m := range status.Members {
		if leads {
			votes := m.Active && (m.Role == "leader" || m.Role == "voter")
			s.flag("cluster_member_voting", "1 if the member votes, and has been heard from within a second.", votes, "node", m.Name)
			s.gauge("cluster_member_lag_entries", "The committed entries that it lacks.", int64(m.Lag), "node", m.Name)
		}
	}
}
