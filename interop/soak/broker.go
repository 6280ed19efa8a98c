//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/sluice/sluice/interop/peers"
)

// broker is the server, over all its lives.
type broker struct {
	// The addresses may be read at any time.
	*peers.Process
	capMiB int

	// mu keeps a kill from falling inside a measurement.
	mu      sync.Mutex
	kills   int
	peakMiB float64
}

// untouchedMiB allows for what Go maps and does not use, which the kernel's limit counts.
const untouchedMiB = 64

// launcher has the kernel cap the broker's memory from its first instruction, so recovery is capped too.
// As an operator would, it tells the garbage collector of the cap.
const launcher = `#!/bin/sh
export GOMEMLIMIT=%dMiB
ulimit -d %d && exec "${0%%/*}/sluice" "$@" 2>>"${0%%/*}/sluice.log"
`

func startBroker(ctx context.Context, dir string, d disk, o options) (*broker, error) {
	// As in a release. With cgo, each thread's unused stack would count against the cap.
	if err := os.Setenv("CGO_ENABLED", "0"); err != nil {
		return nil, err
	}
	binary, err := peers.BuildSluice(ctx)
	if err != nil {
		return nil, err
	}
	// A copy, so that a later build cannot change the broker in the middle of a run.
	if _, err := peers.Run(ctx, "", "cp", binary, filepath.Join(dir, "sluice")); err != nil {
		return nil, err
	}
	script := filepath.Join(dir, "capped")
	if err := os.WriteFile(script, fmt.Appendf(nil, launcher, o.memoryCap/2, (o.memoryCap+untouchedMiB)<<10), 0o700); err != nil {
		return nil, err
	}
	if err := os.Setenv(peers.BinaryVariable, script); err != nil {
		return nil, err
	}
	process, err := peers.StartSluice(ctx, d.data(), "--memory-budget", fmt.Sprint(o.budget, "MiB"))
	return &broker{Process: process, capMiB: o.memoryCap}, err
}

// crash kills the broker and starts it again.
func (b *broker) crash(ctx context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, err := b.residentMiB(); err != nil {
		return err
	}
	b.Kill()
	b.kills++
	return b.Restart(ctx)
}

// dump ends a broker that still runs, and leaves its goroutines in its log.
func (b *broker) dump() {
	if _, err := b.residentMiB(); err == nil && syscall.Kill(b.Pid(), syscall.SIGQUIT) == nil {
		// SIGTERM could overtake the dump, so Stop is no way to wait for it.
		time.Sleep(time.Second)
	}
}

// residentMiB fails if the broker has exited, or has been over the cap at any moment of this life.
func (b *broker) residentMiB() (float64, error) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", b.Pid()))
	field := func(name string) float64 {
		_, rest, _ := strings.Cut(string(status), name+":")
		number, _, _ := strings.Cut(rest, "kB")
		kib, _ := strconv.ParseFloat(strings.TrimSpace(number), 64)
		return kib / 1024
	}
	resident := field("VmRSS")
	if resident == 0 {
		return 0, fmt.Errorf("the broker exited by itself: %v", b.Stop())
	}
	if b.peakMiB = max(b.peakMiB, field("VmHWM")); b.peakMiB > float64(b.capMiB) {
		return 0, fmt.Errorf("the broker had %.0f MiB resident, over the cap of %d", b.peakMiB, b.capMiB)
	}
	return resident, nil
}
