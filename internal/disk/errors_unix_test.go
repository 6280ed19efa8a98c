//go:build linux || darwin

package disk

import (
	"errors"
	"syscall"
	"testing"
)

func TestFullDiskMatchesErrNoSpace(t *testing.T) {
	for cause, full := range map[syscall.Errno]bool{syscall.ENOSPC: true, syscall.EDQUOT: true, syscall.EIO: false} {
		if err := describe("write", "file", cause); errors.Is(err, ErrNoSpace) != full || !errors.Is(err, cause) {
			t.Errorf("%v became %v", cause, err)
		}
	}
}
