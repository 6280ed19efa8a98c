// Package version says which build of Sluice is running. It imports nothing from this module.
package version

import "runtime/debug"

const module = "github.com/sluice/sluice"

// String is the module's version as Go recorded it, whether Sluice is the
// program or one of its libraries.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && m.Version != "" {
				return m.Version
			}
		}
	}
	return "(devel)"
}
