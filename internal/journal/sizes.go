package journal

const (
	alwaysKeptBuffer = 256 << 10
	maxKeptBuffer    = 256 << 20
	batchesPerWindow = 256
)

// recentSizes remembers the largest batch of this window and the one before,
// so that buffers last while large batches keep coming, and no longer.
type recentSizes struct {
	batches           int
	current, previous int
}

func (s *recentSizes) add(size int) {
	if s.batches++; s.batches == batchesPerWindow {
		*s = recentSizes{previous: s.current}
	}
	s.current = max(s.current, size)
}

// bufferLimit is the capacity of the largest buffer that is worth keeping.
func (s *recentSizes) bufferLimit() int {
	return max(alwaysKeptBuffer, 4*min(max(s.current, s.previous), maxKeptBuffer/4))
}
