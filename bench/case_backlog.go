package main

import (
	"context"
	"errors"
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
		Name:  "backlog",
		Title: fmt.Sprintf("memory with a backlog of %d, %d of them pending, and restart after SIGKILL", r.backlog, r.pending),
		Limits: []suite.Limit{
			{Metric: suite.PeakRSS(), Max: 256 * suite.MiB},
			{Metric: suite.Restart(), Max: float64(time.Second)},
		},
	}
	// Only a server that the benchmark started may be killed.
	if r.addr == "" {
		c.Entrants = r.entrants(trials{servers.RESP: overRESP(r.crashWithBacklog)})
	}
	return c
}

func (r rig) crashWithBacklog(ctx context.Context, server *servers.Instance, s *resp.Session) (sample meter.Sample, err error) {
	if err := r.buildBacklog(s); err != nil {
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
	before, usageErr := server.Process.Usage()
	if err := errors.Join(err, usageErr); err != nil {
		return sample, err
	}

	server.Kill()
	killed := time.Now()
	if err := server.Restart(ctx); err != nil {
		return sample, err
	}
	if err := s.Reconnect(); err != nil {
		return sample, err
	}
	got, err := probe(s)
	sample.Restart = time.Since(killed)
	if err != nil {
		return sample, err
	}
	if !slices.Equal(got, want) {
		return sample, fmt.Errorf("before the kill the server returned %.40q, and after it %.40q", want, got)
	}

	after, err := server.Process.Usage()
	sample.PeakRSS = max(before.PeakRSS, after.PeakRSS)
	return sample, errors.Join(err, s.CheckGroup(r.pending, r.pending))
}

func (r rig) buildBacklog(s *resp.Session) error {
	if err := s.CreateGroup(); err != nil {
		return err
	}
	if _, err := s.AddBacklog(r.backlog, 1); err != nil {
		return err
	}
	for left := r.pending; left > 0; left -= readPage {
		count := strconv.Itoa(min(left, readPage))
		if _, err := s.Do("XREADGROUP", "GROUP", resp.Group, "holder", "COUNT", count, "STREAMS", s.Key(0), ">"); err != nil {
			return err
		}
	}
	return s.CheckGroup(r.pending, r.pending)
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
