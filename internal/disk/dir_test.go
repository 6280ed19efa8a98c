package disk_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/disk/disktest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openDir(t *testing.T, path string) disk.Dir {
	t.Helper()
	dir, err := disk.OpenDir(path)
	check(t, err)
	t.Cleanup(func() { _ = dir.Close() })
	return dir
}

// The simulated disk is only worth having if it behaves like the real one.
func TestRealAndSimulatedDisksAgree(t *testing.T) {
	for name, dir := range map[string]disk.Dir{"real": openDir(t, t.TempDir()), "simulated": disktest.New(1)} {
		t.Run(name, func(t *testing.T) {
			f, err := dir.Create("b")
			check(t, err)
			_, err = f.WriteAt([]byte("hello"), 3)
			check(t, err)
			check(t, f.Allocate(2*disk.BlockSize))
			check(t, f.Allocate(1)) // never shrinks
			check(t, errors.Join(f.Sync(), f.Close()))

			w, err := dir.OpenWriteThrough("b")
			check(t, err)
			block := disk.AlignedBuffer(disk.BlockSize)
			copy(block, "world")
			_, err = w.WriteAt(block, disk.BlockSize)
			check(t, errors.Join(err, w.Close()))

			for _, name := range []string{"a", "c", "d"} {
				f, err = dir.Create(name)
				check(t, err)
				check(t, f.Close())
			}
			check(t, errors.Join(dir.Rename("b", "a"), dir.Remove("d"), dir.Sync()))
			if names, err := dir.List(); err != nil || !slices.Equal(names, []string{"a", "c"}) {
				t.Errorf("List = %q, %v", names, err)
			}

			f, err = dir.Open("a")
			check(t, err)
			got := make([]byte, 3*disk.BlockSize)
			n, err := f.ReadAt(got, 0)
			if n != 2*disk.BlockSize || err != io.EOF || string(got[:9]) != "\x00\x00\x00hello\x00" || string(got[disk.BlockSize:][:5]) != "world" {
				t.Errorf("ReadAt = %d, %v, starting %q", n, err, got[:9])
			}
			check(t, f.Close())

			f, err = dir.Create("a")
			check(t, err)
			if size, err := f.Size(); size != 0 || err != nil {
				t.Errorf("a replaced file has size %d, %v", size, err)
			}
			check(t, f.Close())

			_, openErr := dir.Open("b")
			_, throughErr := dir.OpenWriteThrough("b")
			for _, err := range []error{openErr, throughErr, dir.Remove("b"), dir.Rename("b", "e")} {
				if !errors.Is(err, fs.ErrNotExist) {
					t.Errorf("a missing file gave %v", err)
				}
			}
			if space, err := dir.Space(); err != nil || space.Free <= 0 || space.Free > space.Total {
				t.Errorf("Space = %+v, %v", space, err)
			}
		})
	}
}

func TestDirectoryIsLockedUntilClosed(t *testing.T) {
	path := t.TempDir()
	first := openDir(t, path)
	if _, err := disk.OpenDir(path); !errors.Is(err, disk.ErrLocked) || !strings.Contains(err.Error(), path) {
		t.Fatalf("a second open gave %v", err)
	}
	check(t, first.Close())
	openDir(t, path)
}

func TestNewDirectoryIsPrivateAndListsOnlyFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a", "b")
	dir := openDir(t, path)
	check(t, os.Mkdir(dir.Path("lost+found"), 0o700))
	f, err := dir.Create("file")
	check(t, err)
	check(t, f.Close())
	if names, err := dir.List(); err != nil || !slices.Equal(names, []string{"file"}) {
		t.Errorf("List = %q, %v", names, err)
	}
	for path, want := range map[string]fs.FileMode{filepath.Dir(path): 0o700, path: 0o700, dir.Path("file"): 0o600} {
		info, err := os.Stat(path)
		check(t, err)
		if got := info.Mode().Perm(); got != want && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %v, want %v", path, got, want)
		}
	}
}

func TestBadPathsAreNamed(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(file, nil, 0o600))
	for path, want := range map[string]string{"": "empty", file: file + " is not a directory", filepath.Join(file, "x"): file} {
		if _, err := disk.OpenDir(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("OpenDir(%q) = %v", path, err)
		}
	}
}

func TestAlignedBuffer(t *testing.T) {
	for _, size := range []int{disk.BlockSize, 3 * disk.BlockSize, 1 << 20} {
		b := disk.AlignedBuffer(size)
		if len(b) != size || !disk.Aligned(b, 0) || disk.Aligned(b, 512) || disk.Aligned(b[:512], 0) {
			t.Errorf("wrong buffer or verdict for size %d", size)
		}
	}
}

func TestOutOfDescriptors(t *testing.T) {
	if !disk.OutOfDescriptors(fmt.Errorf("open: %w", syscall.EMFILE)) || disk.OutOfDescriptors(syscall.EIO) {
		t.Error("only a lack of descriptors should match")
	}
}

func TestBulkFileTakesAnyMixOfWrites(t *testing.T) {
	dir := openDir(t, t.TempDir())
	f, err := dir.CreateBulk("f")
	check(t, err)
	want := disk.AlignedBuffer(4*disk.BlockSize + 7)
	for i := range want {
		want[i] = byte(i % 251)
	}
	start := 0
	for _, end := range []int{disk.BlockSize, disk.BlockSize + 5, 2 * disk.BlockSize, 4 * disk.BlockSize, len(want)} {
		_, err = f.WriteAt(want[start:end], int64(start))
		check(t, err)
		start = end
	}
	check(t, errors.Join(f.Sync(), f.Close()))
	if got, err := os.ReadFile(dir.Path("f")); err != nil || !slices.Equal(got, want) {
		t.Errorf("read back %d bytes, %v", len(got), err)
	}
}
