package main

import (
	"context"
	"errors"
	"runtime"
	"slices"

	"github.com/sluice/sluice/bench/internal/jetstream"
	"github.com/sluice/sluice/bench/internal/meter"
	"github.com/sluice/sluice/bench/internal/resp"
	"github.com/sluice/sluice/bench/internal/servers"
	"github.com/sluice/sluice/bench/internal/suite"
)

// A rig is what cases are built from.
type rig struct {
	options
	servers, clusters []servers.Server
}

// A trial is one run on an empty server. Connections made with its context close when it ends.
type trial func(context.Context, *servers.Instance) (meter.Sample, error)

// trials is a case's workload in each protocol that can express it.
type trials map[servers.Protocol]trial

// entrants enters every server whose protocol has a trial.
func (r rig) entrants(byProtocol trials) (entrants []suite.Entrant) {
	for _, server := range r.servers {
		for _, face := range server.Faces() {
			if t, ok := byProtocol[face.Protocol]; ok {
				entrants = append(entrants, r.entrant(face, t))
			}
		}
	}
	return entrants
}

// sluiceEntrants enters Sluice, with a suffix to its name, in a case that needs
// its own commands. A server that already runs may be any, so it enters only a
// case that was asked for by name.
func (r rig) sluiceEntrants(caseName, suffix string, t trial) (entrants []suite.Entrant) {
	for _, server := range r.servers {
		if server.Name == suite.Subject || r.addr != "" && slices.Contains(r.caseNames, caseName) {
			e := r.entrant(server, t)
			e.Name += suffix
			entrants = append(entrants, e)
		}
	}
	return entrants
}

func (r rig) entrant(server servers.Server, t trial) suite.Entrant {
	return suite.Entrant{Name: server.Name, Run: func(ctx context.Context) (sample meter.Sample, err error) {
		// With a thread for every core, Go's scheduler spins on the server's.
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(max(1, runtime.NumCPU()/2)))
		runtime.GC()
		ctx, closeConnections := context.WithCancel(ctx)
		defer closeConnections()
		err = server.Use(ctx, r.dir, func(instance *servers.Instance) (err error) {
			sample, err = t(ctx, instance)
			return err
		})
		return sample, err
	}}
}

// overRESP gives a trial a session, and cleans up after it on a server that stays.
func overRESP(run func(context.Context, *servers.Instance, *resp.Session) (meter.Sample, error)) trial {
	return func(ctx context.Context, server *servers.Instance) (meter.Sample, error) {
		session, err := resp.OpenTLS(ctx, server.Addr, server.TLS)
		if err != nil {
			return meter.Sample{}, err
		}
		if server.Owned() {
			return run(ctx, server, session)
		}
		if server.Process, err = session.Process(); err != nil {
			return meter.Sample{}, err
		}
		sample, err := run(ctx, server, session)
		return sample, errors.Join(err, session.DeleteKeys())
	}
}

// overJetStream gives a trial a session.
func overJetStream(run func(context.Context, *servers.Instance, *jetstream.Session) (meter.Sample, error)) trial {
	return func(ctx context.Context, server *servers.Instance) (meter.Sample, error) {
		session, err := openJetStream(ctx, server)
		if err != nil {
			return meter.Sample{}, err
		}
		return run(ctx, server, session)
	}
}

func openJetStream(ctx context.Context, server *servers.Instance) (*jetstream.Session, error) {
	if server.Clustered() {
		return jetstream.OpenReplicated(ctx, server.NodeAddrs())
	}
	return jetstream.Open(ctx, server.Addr)
}

// ownTarget is the least share of its own rate that Sluice should keep with a feature in use.
const ownTarget = 0.8

// withoutOption is the baseline of a case that sets Sluice against itself.
func withoutOption() suite.Baseline { return suite.Of(suite.Subject + plain) }

// goals are the two usual comparisons.
func goals(syncing, redisDefaults float64) []suite.Goal {
	return []suite.Goal{servers.FastestSyncing().Rate(syncing), servers.RedisDefaults().Rate(redisDefaults)}
}

// A workload has its own workers, and checks what they did.
type workload interface {
	Workers() []meter.Worker
	Check() error
}

func (r rig) measure(ctx context.Context, server *servers.Instance, w workload) (meter.Sample, error) {
	return measure(ctx, r.window, server.Process, w)
}

func measure(ctx context.Context, window meter.Window, server meter.Server, w workload) (meter.Sample, error) {
	sample, err := meter.Run(ctx, window, server, w.Workers()...)
	if err != nil {
		return sample, err
	}
	return sample, w.Check()
}
