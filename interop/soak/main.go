//go:build linux

// Command soak runs one broker for a long time under real clients, slow and
// vanishing ones, kills, a memory cap and a small disk. It accounts for every
// message, and checks that what the broker uses levels off. It needs Linux and
// root; see interop/README.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

const mib = 1 << 20

type options struct {
	duration, cycle time.Duration
	seed            uint64
	rate            int
	verbose         bool
	// In MiB.
	disk, budget, memoryCap int
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	o, err := parseOptions()
	switch {
	case err != nil:
	case os.Getenv(privateMounts) != "":
		err = soak(ctx, o)
	default:
		err = runWithPrivateMounts(ctx)
	}
	if _, said := err.(*exec.ExitError); err != nil && !said {
		fmt.Println("FAIL:", err)
	}
	if err != nil {
		os.Exit(1)
	}
}

func parseOptions() (o options, err error) {
	flag.DurationVar(&o.duration, "duration", 3*time.Minute, "for how long to keep up the load")
	flag.DurationVar(&o.cycle, "cycle", 0, "the time from one filling of the disk to the next (default: half the duration, up to 2m)")
	flag.Uint64Var(&o.seed, "seed", rand.Uint64N(1e6), "decides the times of the random kills")
	flag.IntVar(&o.rate, "rate", 40, "messages a second from each producer")
	flag.IntVar(&o.disk, "disk", 256, "the size of the disk, in MiB")
	flag.IntVar(&o.budget, "budget", 64, "the broker's --memory-budget, in MiB")
	flag.IntVar(&o.memoryCap, "cap", 256, "the most memory that the broker's process may have, in MiB")
	flag.BoolVar(&o.verbose, "v", false, "also count the errors that clients got")
	flag.Parse()
	if o.duration < time.Second || o.cycle < 0 || min(o.rate, o.disk, o.budget, o.memoryCap) <= 0 || flag.NArg() > 0 {
		return o, errors.New("-duration takes at least 1s, the other flags positive values, and there are no other arguments")
	}
	if o.cycle == 0 {
		o.cycle = min(o.duration/2, 2*time.Minute)
	}
	return o, nil
}

const privateMounts = "SLUICE_SOAK_PRIVATE_MOUNTS"

// runWithPrivateMounts runs this program again in a mount namespace of its own,
// so that the kernel unmounts the disk however the run ends.
func runWithPrivateMounts(ctx context.Context) error {
	runtime.LockOSThread() // the child's death signal is tied to this thread
	cmd := exec.CommandContext(ctx, "/proc/self/exe", os.Args[1:]...)
	cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdout, os.Stderr, append(os.Environ(), privateMounts+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGTERM}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("making a mount namespace, which needs root: %w", err)
	}
	return cmd.Wait()
}
