// Package peers installs, builds, starts and stops the servers that Sluice is
// tested and measured against, and Sluice itself.
//
// It imports only the standard library, so other modules can share it. Servers
// listen on loopback only, and on Linux they die with the process that started
// them. It needs a Unix system, and micromamba and mvn for first installs.
package peers

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// BinaryVariable names the environment variable that, when set, holds the path
// of a sluice binary to use in place of one built from the checkout.
const BinaryVariable = "INTEROP_SLUICE"

const rootModule = "github.com/sluice/sluice"

// Install returns a directory in the user's cache that fill has completed.
// It calls fill, on a path that does not exist yet, unless an earlier call
// with the same name and recipe succeeded. The recipe is whatever decides the
// contents, such as versions. Concurrent processes take turns.
func Install(name, recipe string, fill func(dir string) error) (string, error) {
	dir, unlock, err := lockCacheEntry(name, recipe)
	if err != nil {
		return "", err
	}
	defer unlock()

	marker := filepath.Join(dir, ".installed")
	if _, err := os.Stat(marker); err == nil {
		return dir, nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := fill(dir); err != nil {
		return "", fmt.Errorf("installing %s: %w", name, err)
	}
	return dir, os.WriteFile(marker, nil, 0o644)
}

// InstallByScript runs a shell script, with the package as $0, in a new directory of the cache, and returns that.
func InstallByScript(ctx context.Context, name, pkg, script string) (string, error) {
	const patience = 5 * time.Minute
	return Install(name, pkg+script, func(dir string) error {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		_, err := Run(ctx, dir, "sh", "-ec", script, pkg)
		return err
	})
}

// Conda installs one version of a conda-forge package and returns the
// directory that holds its programs.
func Conda(ctx context.Context, name, version string) (string, error) {
	spec := name + "=" + version
	dir, err := Install(name, spec, func(dir string) error {
		_, err := Run(ctx, "", "micromamba", "create", "--yes", "--quiet",
			"--prefix", dir, "--override-channels", "--channel", "conda-forge", spec)
		return err
	})
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, "bin"), nil
}

// BuildSluice builds the checkout that holds the working directory and returns
// the binary's path. A build with nothing to do takes a fraction of a second.
func BuildSluice(ctx context.Context) (string, error) {
	if binary := os.Getenv(BinaryVariable); binary != "" {
		return binary, nil
	}
	root, err := Checkout()
	if err != nil {
		return "", err
	}
	dir, unlock, err := lockCacheEntry("sluice", root)
	if err != nil {
		return "", err
	}
	defer unlock()

	binary := filepath.Join(dir, "sluice")
	if _, err := Run(ctx, root, "go", "build", "-o", binary, "./cmd/sluice"); err != nil {
		return "", err
	}
	return binary, nil
}

// Checkout returns the root of the Sluice checkout that holds the working directory.
func Checkout() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for {
		goMod, err := os.ReadFile(filepath.Join(dir, "go.mod"))
		if err == nil && slices.Contains(strings.Split(string(goMod), "\n"), "module "+rootModule) {
			return dir, nil
		}
		if dir == filepath.Dir(dir) {
			return "", errors.New("the working directory is not inside a Sluice checkout")
		}
		dir = filepath.Dir(dir)
	}
}

// Run runs a program to its end in dir ("" for the working directory) and
// returns its standard output. An error carries all that the program printed.
func Run(ctx context.Context, dir, program string, args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
	if err := runTied(cmd, func() {}); err != nil {
		return stdout.String(), fmt.Errorf("%s: %w\n%s%s", cmd, err, &stdout, &stderr)
	}
	return stdout.String(), nil
}

func lockCacheEntry(name, recipe string) (dir string, unlock func(), err error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", nil, err
	}
	sum := sha256.Sum256([]byte(recipe))
	dir = filepath.Join(cache, "sluice-peers", fmt.Sprintf("%s-%x", name, sum[:4]))
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return "", nil, err
	}
	lock, err := os.Create(dir + ".lock")
	if err != nil {
		return "", nil, err
	}
	unlock = func() { _ = lock.Close() }
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		unlock()
		return "", nil, fmt.Errorf("locking %s: %w", lock.Name(), err)
	}
	return dir, unlock, nil
}
