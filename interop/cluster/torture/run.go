//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/sluice/sluice/interop/drive"
)

const (
	progressInterval = 30 * time.Second
	// healedTime is for a write with an unknown outcome to land, and for one held by a lost consumer to come back.
	healedTime = 5 * time.Second
)

// torture is one whole run, inside its namespaces.
func torture(ctx context.Context, o options) error {
	fmt.Printf("%d nodes for %v with seed %d; logs are in %s\n", o.nodes, o.duration, o.seed, o.dir)
	redis.SetLogger(quiet{})
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	nodes, err := newNodes(o, fail)
	if err != nil {
		return err
	}
	m := &nemesis{
		cluster: &cluster{nodes: nodes, fail: fail, leaders: map[uint64]string{}},
		load:    &load{began: time.Now(), nodes: nodes},
		random:  rand.New(rand.NewPCG(o.seed, 0)), counts: map[string]int{}, outages: map[string][]outage{},
	}
	if err := buildNetwork(ctx, nodes); err != nil {
		return err
	}
	if err := start(nodes...); err != nil {
		return err
	}
	v, err := exercise(ctx, o, m)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	m.report()
	for _, subject := range slices.Sorted(maps.Keys(v)) {
		fmt.Printf("\n%s:\n%v\n", subject, v[subject])
	}
	err = errors.Join(err, os.WriteFile(filepath.Join(o.dir, "client-errors.log"), []byte(m.load.errors.String()), 0o644))
	if o.control {
		err = judgeControl(v, err)
	} else if len(v) > 0 {
		err = errors.Join(errors.New("the cluster broke its promises"), err)
	}
	if err != nil {
		return err
	}
	kill(nodes...)
	for _, n := range nodes {
		err = errors.Join(err, os.RemoveAll(n.dir))
	}
	if err = errors.Join(err, os.Remove(o.binary())); err == nil {
		fmt.Println("PASS")
	}
	return err
}

func exercise(ctx context.Context, o options, m *nemesis) (verdict, error) {
	if _, err := m.whole(ctx); err != nil {
		return nil, err
	}
	writers, consumers, err := m.load.start(ctx)
	if err != nil {
		return nil, err
	}
	for _, n := range m.nodes {
		writers.Add(func(ctx context.Context) { m.watch(ctx, n) })
	}
	writers.Add(func(ctx context.Context) {
		for drive.Sleep(ctx, progressInterval) == nil {
			m.progress()
		}
	})
	if _, err := m.load.nextWrites(ctx, 0); err != nil {
		return nil, err
	}
	err = m.run(ctx, o.faults, o.duration)
	if err != nil && o.control {
		// The broken rule can damage one node while another is cut off. The checks still have to run.
		m.say("%v", err)
		_, err = reconnect(ctx, m.nodes)
	}
	if err != nil {
		return nil, err
	}

	m.say("healed")
	if err := drive.Sleep(ctx, healedTime); err != nil {
		return nil, err
	}
	if _, err := m.load.nextWrites(ctx, 0); err != nil {
		return nil, err
	}
	if err := writers.Stop(); err != nil {
		return nil, err
	}
	// If the consumers miss a message, the audit says whether it is lost or stuck.
	undrained := m.load.drained(ctx)
	if err := errors.Join(drive.Sleep(ctx, healedTime), consumers.Stop()); err != nil {
		return nil, err
	}
	m.say("auditing")
	v, err := audit(ctx, m.cluster, m.load, o.dir)
	return v, errors.Join(undrained, err)
}
