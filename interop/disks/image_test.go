//go:build linux && root

package disks

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"github.com/sluice/sluice/interop/peers"
	"github.com/sluice/sluice/interop/wire"
)

const mib = 1 << 20

// TestMain runs the tests again in a mount namespace of their own, so that the
// kernel unmounts the images even after a timeout or a kill.
func TestMain(m *testing.M) {
	const inside = "INTEROP_PRIVATE_MOUNTS"
	if os.Getenv(inside) != "" {
		m.Run()
		return
	}
	runtime.LockOSThread() // the child's death signal is tied to this thread
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Env = append(os.Environ(), inside+"=1")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		fmt.Fprintln(os.Stderr, "starting the tests in a mount namespace, which needs root:", err)
		os.Exit(1)
	}
	if cmd.Wait() != nil {
		os.Exit(1)
	}
}

// An image is an ext4 file system in a file, mounted until the test ends.
type image struct {
	t           *testing.T
	file, mount string
}

func newImage(t *testing.T, size int64) *image {
	dir := t.TempDir()
	i := &image{t: t, file: filepath.Join(dir, "disk.img"), mount: filepath.Join(dir, "mount")}
	check(t, os.Mkdir(i.mount, 0o700))
	i.run("truncate", "--size", fmt.Sprint(size), i.file)
	// No blocks are kept for root, so the disk is as full for the test as for any user.
	i.run("mkfs.ext4", "-q", "-b", "4096", "-m", "0", "-E", "lazy_itable_init=0,lazy_journal_init=0", i.file)
	i.attach()
	t.Cleanup(func() { check(t, syscall.Unmount(i.mount, syscall.MNT_DETACH)) })
	check(t, os.Mkdir(i.data(), 0o700))
	i.run("sync", "--file-system", i.mount)
	return i
}

func (i *image) data() string { return filepath.Join(i.mount, "data") }

func (i *image) attach() {
	// With no periodic commit, nothing writes to the image while it is copied.
	i.run("mount", "-o", "loop,commit=600", i.file, i.mount)
}

// cutPower kills the server and restarts it on what had reached the device.
// Unsynced writes are still in the mounted file system's cache, so a copy of
// the image lacks them.
func (i *image) cutPower(server *peers.Process) {
	server.Kill()
	survivor := i.file + ".copy"
	i.run("cp", "--sparse=always", i.file, survivor)
	i.run("umount", i.mount)
	check(i.t, os.Rename(survivor, i.file))
	i.attach()
	check(i.t, server.Restart(i.t.Context()))
}

func (i *image) start(start peers.Starter, args ...string) *peers.Process {
	server, err := start(i.t.Context(), i.data(), args...)
	check(i.t, err)
	i.t.Cleanup(func() {
		server.Kill()
		if i.t.Failed() {
			i.t.Log(server.Log())
		}
	})
	return server
}

func (i *image) run(program string, args ...string) {
	i.t.Helper()
	_, err := peers.Run(i.t.Context(), "", program, args...)
	check(i.t, err)
}

// body returns bytes that belong to one serial number and do not compress.
func body(serial, size int) string {
	var seed [32]byte
	binary.LittleEndian.PutUint64(seed[:], uint64(serial))
	data := make([]byte, size)
	_, _ = rand.NewChaCha8(seed).Read(data) // never fails
	return string(data)
}

func connect(t *testing.T, server *peers.Process) *wire.Conn {
	conn, err := wire.Dial(server.Addr())
	check(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func do(t *testing.T, conn *wire.Conn, command ...string) wire.Value {
	t.Helper()
	reply, err := conn.Do(command...)
	check(t, err)
	return reply
}

// delivered returns the entries in a reply to XREADGROUP on one stream.
func delivered(reply wire.Value) []wire.Value {
	if len(reply.Items) == 0 {
		return nil
	}
	return reply.Items[0].Items[1].Items
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
