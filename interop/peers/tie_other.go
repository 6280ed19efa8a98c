//go:build !linux

package peers

import "syscall"

// Only Linux can ask for this. Elsewhere a child shares the parent's process
// group, so at least an interrupt from the terminal reaches it.
func dieWithParent() *syscall.SysProcAttr { return nil }
