package engine

import (
	"fmt"
	"sync/atomic"

	"github.com/sluice/sluice/internal/units"
)

// What things cost in the budget, besides their names.
const (
	streamCost     = 1024
	partitionCost  = 768
	laneCost       = 768
	consumerCost   = 256
	pendingCost    = 112
	idempotentCost = 160
)

// share is how many sixteenths of the budget a use may fill. What drains the
// broker gets more than what fills it, so that a full broker can still empty.
type share int64

const (
	shareGrowth    share = 14
	shareDelivery  share = 15
	shareConsumers share = 16
)

// Memory is the one budget for state and buffers. It is safe for concurrent use.
type Memory struct {
	limit int64
	used  atomic.Int64
}

// Limit is the size of the budget.
func (m *Memory) Limit() int64 { return m.limit }

// Used is how much of it is taken.
func (m *Memory) Used() int64 { return m.used.Load() }

// TryCharge takes room for a buffer, unless the budget is short.
func (m *Memory) TryCharge(size int64) bool {
	if m.used.Add(size) > m.ceiling(shareGrowth) {
		m.Release(size)
		return false
	}
	return true
}

// Release gives back what TryCharge took.
func (m *Memory) Release(size int64) { m.used.Add(-size) }

func (m *Memory) ceiling(s share) int64 { return m.limit / 16 * int64(s) }

// room is what a use may still take, counting what this transaction has taken.
func (tx *Tx) room(s share) int64 {
	e := tx.engine
	return e.memory.ceiling(s) - e.memory.Used() - (e.footprint() - e.charged)
}

func (e *Engine) footprint() int64 {
	if e.storage == nil {
		return e.state.footprint + e.state.hot
	}
	return e.state.footprint
}

// needMemory refuses what the budget has no room for. An atomic step is checked
// as a whole before it starts.
func (tx *Tx) needMemory(s share, size int64) error {
	if tx.mode == rehearsing {
		tx.planned.memory += size
		tx.planned.share = min(tx.planned.share, s)
	} else if tx.mode == separate && size > tx.room(s) {
		return tx.noMemory()
	}
	return nil
}

func (tx *Tx) noMemory() error {
	return fmt.Errorf("%w: acknowledge or delete messages, or raise memory-budget from %v",
		ErrNoMemory, units.Size(tx.engine.memory.limit))
}
