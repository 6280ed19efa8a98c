//go:build linux && root

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/sluice/sluice/interop/peers"
)

// TestOneTurn is too short to judge levels, but has every other check.
func TestOneTurn(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "soak")
	if _, err := peers.Run(t.Context(), "", "go", "build", "-o", binary, "."); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), binary, "-v", "-duration=7s", "-cycle=7s", "-disk=96", "-budget=20", "-rate=120")
	// So that what a failure leaves is removed too.
	cmd.Env = append(os.Environ(), "TMPDIR="+t.TempDir())
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
