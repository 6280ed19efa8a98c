package journal

import "time"

// gatherer holds a slow disk's next write for the clients that the last one answered.
// Without it they settle into two crowds that take turns, and each waits for two syncs.
type gatherer struct {
	enabled bool
	// syncs is the last two, so that one slow write does not make a slow disk.
	syncs [2]time.Duration
	// from is the newest record before the answers, and answered their number.
	from, answered Position
	// After a wait in vain, skip commits go without one. That doubles each time.
	skip, backoff int
}

const (
	slowSync = 400 * time.Microsecond
	// A larger write takes time by its size, so nothing is gained by adding to it.
	maxGathered = 128 << 10
	maxBackoff  = 256
)

func (g *gatherer) noteSync(took time.Duration) { g.syncs = [2]time.Duration{g.syncs[1], took} }

// patience is how long to wait after a write, or 0.
func (g *gatherer) patience() time.Duration {
	if sync := min(g.syncs[0], g.syncs[1]); g.enabled && sync >= slowSync {
		return sync / 2
	}
	return 0
}

// gather follows the commit of size bytes.
func (g *gatherer) gather(l *fileLog, size int) {
	answered := g.answered
	if g.answered = 0; answered == 0 || size > maxGathered {
		return
	}
	if g.skip > 0 {
		g.skip--
		return
	}
	if came := l.awaitRecords(g.from+answered, g.patience()) - g.from; came*4 >= answered*3 {
		g.backoff /= 2
	} else {
		g.backoff = min(2*g.backoff+1, maxBackoff)
		g.skip = g.backoff
	}
}

// awaitRecords waits a while for those through a position, and returns the newest.
func (l *fileLog) awaitRecords(through Position, patience time.Duration) Position {
	late := false
	defer time.AfterFunc(patience, func() { l.raise(&late) }).Stop()
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.appended < through && len(l.queue) < maxGathered && !late && !l.stopping {
		l.work.Wait()
	}
	return l.appended
}

func (l *fileLog) newest() Position {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.appended
}
