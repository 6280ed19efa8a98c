//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/sluice/sluice/interop/drive"
)

// whileDelayed runs during with the node's link passing, both ways, through
// wirefilter. That works on kernels without netem.
func whileDelayed(ctx context.Context, n *node, delay time.Duration, during func() error) (err error) {
	sockets, err := os.MkdirTemp("", "vde") // a socket's path must be short
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(sockets)) }()
	err = commands(ctx,
		"ip link add detour type bridge", "ip link set detour up",
		"ip tuntap add near mode tap", "ip link set near master detour up",
		"ip tuntap add far mode tap", "ip link set far master "+bridge+" up",
	)
	if err != nil {
		return err
	}
	defer func() {
		err = errors.Join(err, commands(ctx, "ip link delete near", "ip link delete far", "ip link delete detour"))
	}()

	stopHub, err := background("vde_switch", "--hub", "--tap", "near", "--sock", sockets)
	if err != nil {
		return err
	}
	defer stopHub()
	if err := drive.Await(ctx, "vde_switch", func() error { _, err := os.Stat(filepath.Join(sockets, "ctl")); return err }); err != nil {
		return err
	}
	stopWire, err := background("wirefilter", "-v", sockets+":tap://far", "-d", fmt.Sprintf("%d+%d", delay.Milliseconds(), delay.Milliseconds()/2))
	if err != nil {
		return err
	}
	defer stopWire()

	if err := commands(ctx, "ip link set "+n.link()+" master detour"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, commands(ctx, "ip link set "+n.link()+" master "+bridge)) }()
	if err := requireDelay(n, delay); err != nil {
		return err
	}
	return during()
}

// requireDelay shows that the detour neither cuts the node off nor is bypassed.
func requireDelay(n *node, least time.Duration) error {
	began := time.Now()
	conn, err := net.DialTimeout("tcp", n.addr(httpPort), drive.Patience)
	if err != nil {
		return fmt.Errorf("the delayed link is down: %w", err)
	}
	if took := time.Since(began); took < least {
		err = fmt.Errorf("a round trip on the delayed link took only %v", took)
	}
	return errors.Join(err, conn.Close())
}

// background keeps the program's input open, because both tools stop at its end.
func background(program string, args ...string) (stop func(), err error) {
	cmd := exec.Command(program, args...)
	if _, err := cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return func() {
		_ = cmd.Process.Signal(syscall.SIGKILL) // fails only if it has exited
		_ = cmd.Wait()
	}, nil
}
