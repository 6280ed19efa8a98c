package engine

import (
	"math"

	"github.com/sluice/sluice/internal/message"
)

// pace is what a group's rate and max-in-flight remember. It is not stored.
type pace struct {
	// emptyAt is when, in milliseconds, the group's bucket of deliveries was empty.
	emptyAt float64
	// starved means that max-in-flight has turned a reader away.
	starved bool
}

// refill returns the milliseconds that one delivery takes to earn. An idle group
// saves up a tenth of a second's worth, so that it cannot start with a flood.
func (g *group) refill(now message.Millis) (interval float64) {
	const savedMillis = 100
	interval = 1000 / g.options.Rate
	g.emptyAt = min(max(g.emptyAt, float64(now)-max(interval, savedMillis)), float64(now))
	return interval
}

// allowedByRate is how many messages may go out now. If none, it wakes the lane's readers when one may.
func (tx *Tx) allowedByRate(l *lane) int64 {
	g := l.group
	if g.options.Rate == 0 {
		return math.MaxInt64
	}
	const rounding = 0.001 // of a millisecond, since times this large have few bits to spare
	interval := g.refill(tx.now)
	allowed := int64((float64(tx.now) - g.emptyAt + rounding) / interval)
	if allowed == 0 {
		tx.scheduleTending(l, max(tx.now+1, message.Millis(math.Ceil(g.emptyAt+interval-rounding))))
	}
	return allowed
}

func (tx *Tx) spendRate(g *group, deliveries int) {
	if g.options.Rate != 0 && tx.mode != rehearsing {
		interval := g.refill(tx.now)
		g.emptyAt += float64(deliveries) * interval
	}
}

// allowedInFlight is how many more messages may be in consumers' hands.
func (g *group) allowedInFlight() int64 {
	if g.options.MaxInFlight == 0 {
		return math.MaxInt64
	}
	allowed := max(0, g.options.MaxInFlight-g.inFlight)
	g.starved = g.starved || allowed == 0
	return allowed
}

// handsFreed wakes the readers that can go on now that entries have left their owners.
func (tx *Tx) handsFreed(l *lane) {
	if l.order.hasReady() {
		tx.signal(l.partition)
	}
	if g := l.group; g.starved && tx.mode != rehearsing {
		g.starved = false
		for _, p := range l.partition.stream.partitions {
			tx.signal(p)
		}
	}
}
