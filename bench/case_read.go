package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/sluice/sluice/bench/internal/meter"
	"github.com/sluice/sluice/bench/internal/resp"
	"github.com/sluice/sluice/bench/internal/servers"
	"github.com/sluice/sluice/bench/internal/suite"
)

const readers, readPage = 4, 1000

func rangeCase(r rig) suite.Case {
	return readCase(r, "xrange", "XRANGE", func(ctx context.Context, server meter.Server, s *resp.Session, spans []resp.Span) (meter.Sample, error) {
		workers, err := s.RangeReaders(spans, readPage)
		if err != nil {
			return meter.Sample{}, err
		}
		return meter.Run(ctx, meter.Window{}, server, workers...)
	})
}

func drainCase(r rig) suite.Case {
	return readCase(r, "xreadgroup", "XREADGROUP and XACK", func(ctx context.Context, server meter.Server, s *resp.Session, _ []resp.Span) (meter.Sample, error) {
		return drainGroup(ctx, server, s, readers, r.readBacklog)
	})
}

// drainGroup times n consumers of a new group as they take a backlog.
func drainGroup(ctx context.Context, server meter.Server, s *resp.Session, n, backlog int) (meter.Sample, error) {
	consumers, err := s.Consumers(n, "COUNT", strconv.Itoa(readPage))
	if err := errors.Join(err, s.CreateGroup()); err != nil {
		return meter.Sample{}, err
	}
	sample, err := meter.Run(ctx, meter.Window{}, server, consumers.Draining()...)
	if err != nil {
		return sample, err
	}
	return sample, checkConsumed(s, consumers, backlog)
}

// readCase times one pass over a backlog, with no warm-up: a second pass would come from a cache.
func readCase(r rig, name, commands string, read func(context.Context, meter.Server, *resp.Session, []resp.Span) (meter.Sample, error)) suite.Case {
	run := func(ctx context.Context, server *servers.Instance, s *resp.Session) (meter.Sample, error) {
		spans, err := s.AddBacklog(r.readBacklog, readers)
		if err != nil {
			return meter.Sample{}, err
		}
		source, err := prepareToRead(ctx, server, s)
		if err != nil {
			return meter.Sample{}, err
		}
		sample, err := read(ctx, server.Process, s, spans)
		sample.Note = source
		return sample, err
	}
	return suite.Case{
		Name:     name,
		Title:    fmt.Sprintf("%d readers take a backlog of %d by %s, in pages of %d", readers, r.readBacklog, commands, readPage),
		Goals:    goals(suite.NoTarget, 2),
		Entrants: r.entrants(trials{servers.RESP: overRESP(run)}),
	}
}

// prepareToRead makes Sluice read from its files, and says where the server will read from.
func prepareToRead(ctx context.Context, server *servers.Instance, s *resp.Session) (string, error) {
	switch {
	case !server.Owned():
		return "not restarted, and the page cache not dropped", nil
	case server.Name != suite.Subject:
		return "from memory", s.AwaitBackgroundSaves()
	}
	source, err := server.RestartCold(ctx)
	if err != nil {
		return "", err
	}
	return source, s.Reconnect()
}
