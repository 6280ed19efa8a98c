//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sluice/sluice/interop/drive"
	"github.com/sluice/sluice/interop/peers"
)

const (
	// scrubTime is for a node that has started to read all its files.
	scrubTime = 15 * time.Second
	// rebuilding is what a node logs when it gives up a damaged copy.
	rebuilding = "joins again as a learner"
)

// These faults strike one node. The next begins only when it has a vote again.

func (m *nemesis) wipe(context.Context) error {
	n := m.anyMinority()[0]
	m.say("kill and wipe %s; %s leads", n, m.leader)
	kill(n)
	if err := os.RemoveAll(n.dir); err != nil {
		return err
	}
	return n.start()
}

func (m *nemesis) flipBits(ctx context.Context) error {
	n := m.anyMinority()[0]
	// How much is drawn depends on the files, and must not shift the later faults.
	random := rand.New(rand.NewPCG(m.random.Uint64(), 0))
	kill(n)
	path, err := chooseFile(random, n.dir)
	if err != nil {
		return err
	}
	offsets, err := flip(random, path)
	if err != nil {
		return err
	}
	m.say("kill %s and flip bits of %s at %v; %s leads", n, filepath.Base(path), offsets, m.leader)
	logged, err := n.log.Stat()
	if err = errors.Join(err, n.start()); err != nil {
		return err
	}
	// Until the node has found the damage, the next fault could take the last good copy.
	for began := time.Now(); time.Since(began) < scrubTime; {
		log, err := os.ReadFile(n.log.Name())
		if bytes.Contains(log[min(len(log), int(logged.Size())):], []byte(rebuilding)) {
			m.damageFound++
			return nil
		}
		if err = errors.Join(err, drive.Sleep(ctx, 4*drive.PollInterval)); err != nil {
			return err
		}
	}
	// Only these two kinds have parts that nothing will read again.
	if kind := filepath.Ext(path); kind != ".journal" && kind != ".segment" {
		return fmt.Errorf("node %s did not notice the damage to %s", n, path)
	}
	m.say("  %s noticed nothing", n)
	return nil
}

// chooseFile gives each kind of file the same chance, however many there are of it.
func chooseFile(random *rand.Rand, dir string) (string, error) {
	var kinds [][]string
	for _, pattern := range []string{"cluster", "*checkpoint", "*.journal", "*.segment"} {
		paths, err := filepath.Glob(filepath.Join(dir, pattern))
		if err != nil {
			return "", err
		}
		paths = slices.DeleteFunc(paths, func(path string) bool {
			info, err := os.Stat(path)
			return err != nil || info.Size() == 0
		})
		if len(paths) > 0 {
			kinds = append(kinds, paths)
		}
	}
	if len(kinds) == 0 {
		return "", fmt.Errorf("%s has no file to damage", dir)
	}
	paths := kinds[random.IntN(len(kinds))]
	return paths[random.IntN(len(paths))], nil
}

// flip changes up to three bits, and stays clear of the zeros that pad a file.
func flip(random *rand.Rand, path string) (offsets []int, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	used := len(data)
	for used > 1 && data[used-1] == 0 {
		used--
	}
	for range 1 + random.IntN(3) {
		offset := random.IntN(used)
		data[offset] ^= 1 << random.IntN(8)
		offsets = append(offsets, offset)
	}
	return offsets, os.WriteFile(path, data, 0o600)
}

// replace removes a running node, and adds an empty one under its name.
func (m *nemesis) replace(ctx context.Context) error {
	n := m.anyMinority()[0]
	via := m.except(n)[m.random.IntN(len(m.nodes)-1)]
	m.say("remove and add %s through %s; %s leads", n, via, m.leader)
	if n == m.leader {
		// A leader refuses to remove itself.
		if err := m.makeLeader(ctx, via); err != nil {
			return err
		}
	}
	if err := m.changeMembers(ctx, via, n, false, func() error { return via.api().Remove(ctx, n.name) }); err != nil {
		return err
	}
	// A removed node that still runs must not disturb the others.
	if err := m.hold(ctx); err != nil {
		return err
	}
	kill(n)
	if err := os.RemoveAll(n.dir); err != nil {
		return err
	}
	if err := m.changeMembers(ctx, via, n, true, func() error { return via.api().Add(ctx, n.name, n.addr(peerPort)) }); err != nil {
		return err
	}
	return n.start()
}

// changeMembers looks before it asks again, since a request that got no answer may have worked.
func (m *nemesis) changeMembers(ctx context.Context, via, n *node, member bool, request func() error) error {
	return drive.Await(ctx, "the change of members", func() error {
		status, err := via.glance().Status(ctx)
		if err != nil || member == slices.ContainsFunc(status.Members, func(m peers.Member) bool { return m.Name == n.name }) {
			return err
		}
		return errors.Join(fmt.Errorf("%+v", status), request())
	})
}
