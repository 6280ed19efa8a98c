package servers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/interop/peers"
)

// OnSlowDisk calls run with a directory under parent in which a sync takes delay.
// It returns a sentence with the times that it measured there.
func OnSlowDisk(ctx context.Context, parent string, delay time.Duration, run func(dir string) error) (measured string, err error) {
	binary, err := tool(ctx, "slowdisk")
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(parent, "slow-")
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	backing, mount := filepath.Join(dir, "backing"), filepath.Join(dir, "mount")
	if err := errors.Join(os.Mkdir(backing, 0o700), os.Mkdir(mount, 0o700)); err != nil {
		return "", err
	}
	disk, err := peers.Start(ctx, peers.Program{
		Path:  binary,
		Args:  func(string) []string { return []string{delay.String(), backing, mount} },
		Ready: func(string) error { return checkMounted(mount) },
	})
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, disk.Stop()) }()

	// These are how Redis and Sluice commit.
	called, calledErr := timeSync(mount, 0, unix.Fdatasync)
	direct, directErr := timeSync(mount, unix.O_DIRECT|unix.O_DSYNC, func(int) error { return nil })
	if err := errors.Join(calledErr, directErr); err != nil {
		return "", err
	}
	measured = fmt.Sprintf("a write took %.1f ms with `fdatasync` and %.1f ms with `O_DIRECT` and `O_DSYNC`", 1000*called.Seconds(), 1000*direct.Seconds())
	if min(called, direct) < delay || max(called, direct) > delay*3/2 {
		return "", fmt.Errorf("a sync should take %v, but %s", delay, measured)
	}
	return measured, run(mount)
}

func checkMounted(dir string) error {
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	if err == nil && stat.Type != unix.FUSE_SUPER_MAGIC {
		return fmt.Errorf("%s is not mounted", dir)
	}
	return err
}

// timeSync returns the median time to write a page and then call sync.
func timeSync(dir string, flags int, sync func(fd int) error) (median time.Duration, err error) {
	// A mapping is aligned, as O_DIRECT requires.
	page, err := unix.Mmap(-1, 0, os.Getpagesize(), unix.PROT_READ, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, unix.Munmap(page)) }()
	f, err := os.OpenFile(filepath.Join(dir, "probe"), os.O_WRONLY|os.O_CREATE|flags, 0o600)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	times := make([]time.Duration, 25)
	for i := range times {
		start := time.Now()
		_, err := f.Write(page)
		if err := errors.Join(err, sync(int(f.Fd()))); err != nil {
			return 0, err
		}
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	return times[len(times)/2], nil
}
