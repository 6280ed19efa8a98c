// Command slowdisk mounts a directory through FUSE so that each sync takes a fixed
// time, until SIGTERM. It only waits and does not sync, so the real disk adds nothing.
//
//	slowdisk DELAY DIRECTORY MOUNTPOINT
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "slowdisk:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 3 {
		return errors.New("usage: slowdisk DELAY DIRECTORY MOUNTPOINT")
	}
	delay, err := time.ParseDuration(args[0])
	if err != nil {
		return err
	}
	root, err := fs.NewLoopbackRoot(args[1])
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	server, err := fs.Mount(args[2], &node{root.(*fs.LoopbackNode), delay}, &fs.Options{
		AttrTimeout: new(time.Minute), EntryTimeout: new(time.Minute),
		MountOptions: fuse.MountOptions{
			DirectMount: true, DisableXAttrs: true, MaxWrite: 1 << 20,
			// With passthrough, the kernel would take O_DSYNC writes straight to the real disk.
			DisabledCapabilities: fuse.CAP_PASSTHROUGH,
		},
	})
	if err != nil {
		return fmt.Errorf("mounting needs /dev/fuse, and root or fusermount: %w", err)
	}
	<-ctx.Done()
	return server.Unmount()
}

type node struct {
	*fs.LoopbackNode
	delay time.Duration
}

// syncFlags stay off the real file. The kernel follows a write that has them with a call to Fsync.
const syncFlags = syscall.O_SYNC | syscall.O_DIRECT

func (n *node) WrapChild(_ context.Context, child fs.InodeEmbedder) fs.InodeEmbedder {
	return &node{child.(*fs.LoopbackNode), n.delay}
}

func (n *node) Open(ctx context.Context, flags uint32) (fs.FileHandle, uint32, syscall.Errno) {
	return n.LoopbackNode.Open(ctx, flags&^syncFlags)
}

func (n *node) Create(ctx context.Context, name string, flags, mode uint32, out *fuse.EntryOut) (*fs.Inode, fs.FileHandle, uint32, syscall.Errno) {
	return n.LoopbackNode.Create(ctx, name, flags&^syncFlags, mode, out)
}

// Fsync does not use time.Sleep, which can overshoot by a millisecond.
func (n *node) Fsync(context.Context, fs.FileHandle, uint32) syscall.Errno {
	left := syscall.NsecToTimespec(int64(n.delay))
	for errors.Is(syscall.Nanosleep(&left, &left), syscall.EINTR) {
		continue
	}
	return fs.OK
}
