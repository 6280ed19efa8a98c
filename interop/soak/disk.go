//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/sluice/sluice/interop/peers"
)

// disk is an ext4 file system in a file.
type disk struct {
	image, mount string
}

func mountDisk(ctx context.Context, dir string, sizeMiB int) (disk, error) {
	d := disk{image: filepath.Join(dir, "disk.img"), mount: filepath.Join(dir, "mount")}
	for _, command := range [][]string{
		{"mkdir", d.mount},
		{"truncate", "--size", fmt.Sprint(sizeMiB * mib), d.image},
		// No blocks are kept for root, so the disk is as full for the broker as for any user.
		{"mkfs.ext4", "-q", "-b", "4096", "-m", "0", d.image},
		{"mount", "-o", "loop", d.image, d.mount},
	} {
		if _, err := peers.Run(ctx, "", command[0], command[1:]...); err != nil {
			return d, err
		}
	}
	return d, nil
}

func (d disk) unmount() error { return syscall.Unmount(d.mount, syscall.MNT_DETACH) }

func (d disk) data() string   { return filepath.Join(d.mount, "data") }
func (d disk) filler() string { return filepath.Join(d.mount, "filler") }

// usedMiB asks the file system, so it also counts deleted files that are still open.
func (d disk) usedMiB() (float64, error) {
	var s syscall.Statfs_t
	err := syscall.Statfs(d.mount, &s)
	return float64(s.Blocks-s.Bfree) * float64(s.Bsize) / mib, err
}

// takeTheRest gives every free block to another file. The broker alone stops short of the last ones.
func (d disk) takeTheRest() error {
	// Measured once, so as not to take the reserve that the broker frees on finding the disk full.
	var s syscall.Statfs_t
	if err := syscall.Statfs(d.mount, &s); err != nil {
		return err
	}
	file, err := os.Create(d.filler())
	if err != nil {
		return err
	}
	var size int64
	for chunk := int64(16 * mib); chunk >= 4096; {
		if size+chunk > int64(s.Bavail)*s.Bsize {
			chunk /= 2
			continue
		}
		switch err := syscall.Fallocate(int(file.Fd()), 0, size, chunk); {
		case err == nil:
			size += chunk
		case errors.Is(err, syscall.ENOSPC):
			chunk /= 2
		case !errors.Is(err, syscall.EINTR):
			return errors.Join(err, file.Close())
		}
	}
	return file.Close()
}

func (d disk) giveBack() error { return os.RemoveAll(d.filler()) }
