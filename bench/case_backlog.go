package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/sluice/sluice/bench/internal/meter"
	"github.com/sluice/sluice/bench/internal/resp"
	"github.com/sluice/sluice/bench/internal/servers"
	"github.com/sluice/sluice/bench/internal/suite"
)

func backlogCase(r rig) suite.Case {
	c := suite.Case{
		Name:   "backlog",
		Title:  fmt.Sprintf("memory with a backlog of %d, %d of them pending, and restart after SIGKILL", r.backlog, r.pending),
		Limits: backlogLimits(),
	}
	// Only a server that the benchmark started may be killed.
	if r.addr == "" {
		c.Entrants = r.entrants(trials{servers.RESP: overRESP(r.crashWithBacklog)})
	}
	return c
}

func hugeBacklogCase(r rig) suite.Case {
	r.backlog *= 10
	c := backlogCase(r)
	c.Name, c.OnRequest = "backlog-10x", true
	return c
}

func backlogLimits() []suite.Limit {
	return []suite.Limit{
		{Metric: suite.PeakRSS(), Max: 256 * suite.MiB},
		{Metric: suite.Restart(), Max: float64(time.Second)},
	}
}

func (r rig) crashWithBacklog(ctx context.Context, server *servers.Instance, s *resp.Session) (sample meter.Sample, err error) {
	if err := s.CreateGroup(); err != nil {
		return sample, err
	}
	if err := addPending(s, r.backlog, r.pending); err != nil {
		return sample, err
	}
	if !server.Syncs {
		sample.Note = "told to SAVE before the kill, or it would have lost the backlog"
		if err := s.AwaitBackgroundSaves(); err != nil {
			return sample, err
		}
		if _, err := s.Do("SAVE"); err != nil {
			return sample, err
		}
	}
	want, err := probe(s)
	if err != nil {
		return sample, err
	}
	sample.Restart, sample.PeakRSS, err = crash(ctx, server, s, func() error {
		got, err := probe(s)
		if err == nil && !slices.Equal(got, want) {
			return fmt.Errorf("before the kill the server returned %.40q, and after it %.40q", want, got)
		}
		return err
	})
	if err != nil {
		return sample, err
	}
	return sample, s.CheckGroup(r.pending, r.pending)
}

// crash kills the server and times its restart until check has passed. The peak is that of either process.
func crash(ctx context.Context, server *servers.Instance, s *resp.Session, check func() error) (restart time.Duration, peakRSS int64, err error) {
	before, err := server.Process.Usage()
	if err != nil {
		return 0, 0, err
	}
	server.Kill()
	killed := time.Now()
	if err := server.Restart(ctx); err != nil {
		return 0, 0, err
	}
	if err := s.Reconnect(); err != nil {
		return 0, 0, err
	}
	if err := check(); err != nil {
		return 0, 0, fmt.Errorf("after the restart: %w", err)
	}
	restart = time.Since(killed)
	after, err := server.Process.Usage()
	return restart, max(before.PeakRSS, after.PeakRSS), err
}

// addPending adds a backlog, of which the group takes some and acknowledges none.
func addPending(s *resp.Session, backlog, pending int) error {
	if _, err := s.AddBacklog(backlog, 1); err != nil {
		return err
	}
	for left := pending; left > 0; left -= readPage {
		count := strconv.Itoa(min(left, readPage))
		if _, err := s.Do("XREADGROUP", "GROUP", resp.Group, "holder", "COUNT", count, "STREAMS", s.Key(0), ">"); err != nil {
			return err
		}
	}
	return s.CheckGroup(pending, pending)
}

// probe reads the stream's length, both its ends and the summary of what is pending.
func probe(s *resp.Session) (seen []string, err error) {
	for _, command := range [][]string{
		{"XLEN", s.Key(0)},
		{"XRANGE", s.Key(0), "-", "+", "COUNT", "3"},
		{"XREVRANGE", s.Key(0), "+", "-", "COUNT", "3"},
		{"XPENDING", s.Key(0), resp.Group},
	} {
		reply, err := s.Do(command...)
		if err != nil {
			return nil, err
		}
		seen = append(seen, reply...)
	}
	return seen, nil
}
