// Package meter times workers and the process they load. It knows no protocol,
// so it serves network and in-process cases alike.
package meter

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
	"golang.org/x/sync/errgroup"
)

// Sample is the outcome of one run. A zero field was not measured.
type Sample struct {
	Rate                float64 // messages a second
	P50, P99, P999, Max time.Duration
	// ServerCPU and ClientCPU are nanoseconds a message, user and system.
	ServerCPU, ClientCPU float64
	PeakRSS              int64
	Restart, Failover    time.Duration
	// Note says how this run differs from the case's description.
	Note string
}

// Window says when messages count. With no Duration they count from the start
// until every worker has returned.
type Window struct {
	Warmup, Duration time.Duration
}

// A Worker makes load until its Tally is stopped or it has nothing left to do.
type Worker func(*Tally) error

// Uncounted makes the same load, but its messages stay out of the sample.
func (w Worker) Uncounted() Worker {
	return func(t *Tally) error { return w(&Tally{phase: t.phase, epoch: t.epoch, latencies: newHistogram()}) }
}

const (
	warming int32 = iota
	measuring
	stopped

	longestLatency = 10 * time.Minute
)

// Tally is one worker's count and latencies.
type Tally struct {
	phase     *atomic.Int32
	epoch     time.Time
	messages  int64
	latencies *hdrhistogram.Histogram
}

// Stopped reports that the worker should finish what is in flight and return.
func (t *Tally) Stopped() bool { return t.phase.Load() == stopped }

// Now reads a monotonic clock that all workers of a run share.
func (t *Tally) Now() time.Duration { return time.Since(t.epoch) }

// Count counts n messages, if the window is open.
func (t *Tally) Count(n int) {
	if t.phase.Load() == measuring {
		t.messages += int64(n)
	}
}

// Record counts n messages that each took latency, if the window is open.
func (t *Tally) Record(n int, latency time.Duration) {
	if t.phase.Load() == measuring {
		t.messages += int64(n)
		// Clamped to the histogram's range, the value cannot be refused.
		_ = t.latencies.RecordValues(int64(min(max(latency, 0), longestLatency)), int64(n))
	}
}

func newHistogram() *hdrhistogram.Histogram { return hdrhistogram.New(1, int64(longestLatency), 3) }

// Run runs each worker in a goroutine and measures them and server over the
// window. It returns when all have returned; the first error stops the others.
func Run(ctx context.Context, window Window, server Server, workers ...Worker) (Sample, error) {
	var phase atomic.Int32
	epoch := time.Now()
	tallies := make([]*Tally, len(workers))
	for i := range tallies {
		tallies[i] = &Tally{phase: &phase, epoch: epoch, latencies: newHistogram()}
	}

	var opened, closed reading
	if window.Duration == 0 {
		opened = read(server)
		phase.Store(measuring)
	}
	group, running := errgroup.WithContext(ctx)
	context.AfterFunc(running, func() { phase.Store(stopped) })
	for i, work := range workers {
		group.Go(func() error { return work(tallies[i]) })
	}
	if window.Duration > 0 {
		pause(running, window.Warmup)
		opened = read(server)
		phase.CompareAndSwap(warming, measuring)
		pause(running, window.Duration)
		phase.Store(stopped)
		closed = read(server)
	}
	if err := errors.Join(group.Wait(), ctx.Err()); err != nil {
		return Sample{}, err
	}
	if window.Duration == 0 {
		closed = read(server)
	}
	return summarize(tallies, opened, closed)
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

type reading struct {
	at             time.Time
	server, client Usage
	err            error
}

func read(server Server) reading {
	r := reading{at: time.Now()}
	if server != Unknown {
		var serverErr, clientErr error
		r.server, serverErr = server.Usage()
		if server != Self() {
			r.client.CPU, clientErr = ownCPU()
		}
		r.err = errors.Join(serverErr, clientErr)
	}
	return r
}

func summarize(tallies []*Tally, opened, closed reading) (Sample, error) {
	if err := errors.Join(opened.err, closed.err); err != nil {
		return Sample{}, err
	}
	elapsed := closed.at.Sub(opened.at)
	latencies := newHistogram()
	var messages float64
	for _, t := range tallies {
		messages += float64(t.messages)
		latencies.Merge(t.latencies)
	}
	if messages == 0 {
		return Sample{}, fmt.Errorf("no message was acknowledged in %v", elapsed.Round(time.Millisecond))
	}
	return Sample{
		Rate:      messages / elapsed.Seconds(),
		P50:       time.Duration(latencies.ValueAtPercentile(50)),
		P99:       time.Duration(latencies.ValueAtPercentile(99)),
		P999:      time.Duration(latencies.ValueAtPercentile(99.9)),
		Max:       time.Duration(latencies.Max()),
		ServerCPU: float64(closed.server.CPU-opened.server.CPU) / messages,
		ClientCPU: float64(closed.client.CPU-opened.client.CPU) / messages,
		PeakRSS:   closed.server.PeakRSS,
	}, nil
}
