package peers

import (
	"context"
	"os/exec"
	"path/filepath"
)

// Kcat returns the arguments that make env run kcat: the system's, or else Debian's, which
// is unpacked with the libraries that the system lacks, since conda-forge has none.
func Kcat(ctx context.Context) ([]string, error) {
	if _, err := exec.LookPath("kcat"); err == nil {
		return []string{"kcat"}, nil
	}
	dir, err := InstallByScript(ctx, "kcat", "kcat", `apt-get download $(apt-get --simulate --no-install-recommends install "$0" |
			awk '/^Inst/ {print $2}') && for deb in *.deb; do dpkg-deb --extract "$deb" .; done && ln -s usr/lib/*-linux-* libs`)
	return []string{"LD_LIBRARY_PATH=" + filepath.Join(dir, "libs"), filepath.Join(dir, "usr", "bin", "kcat")}, err
}
