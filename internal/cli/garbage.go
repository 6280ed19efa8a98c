package cli

import (
	"math"
	"runtime/debug"
)

// collectLessOften is for moving messages in bulk. That keeps a few megabytes
// and discards hundreds a second, so the default spends a third of its time collecting.
func collectLessOften() (restore func()) {
	before := debug.SetGCPercent(600)
	return func() { debug.SetGCPercent(before) }
}

// collectWithin keeps garbage from taking the process far past its memory budget.
// It leaves a limit that the user has set with GOMEMLIMIT.
func collectWithin(budget int64) (restore func()) {
	const unbudgeted = 256 << 20 // goroutines, small buffers and the runtime
	before := debug.SetMemoryLimit(-1)
	if before == math.MaxInt64 && budget > 0 && budget < math.MaxInt64/2 {
		debug.SetMemoryLimit(budget + budget/4 + unbudgeted)
	}
	return func() { debug.SetMemoryLimit(before) }
}
