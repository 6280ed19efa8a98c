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
	pendingCost    = 128
	idempotentCost = 160
	textCost       = 192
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
	limit                     int64
	used                      atomic.Int64
	unread, arriving, waiting Part
}

func (m *Memory) init(limit int64) {
	m.limit = limit
	m.unread.whole, m.unread.limit = m, limit/4
	m.arriving.whole, m.arriving.limit = m, limit/4
	m.waiting.whole, m.waiting.limit = m, limit/8
}

// Limit is the size of the budget.
func (m *Memory) Limit() int64 { return m.limit }

// Used is how much of it is taken.
func (m *Memory) Used() int64 { return m.used.Load() }

// TryCharge takes room for a request, unless the budget is short. That may be an
// acknowledgement, so it can have the last of it.
func (m *Memory) TryCharge(size int64) bool { return tryAdd(&m.used, size, m.ceiling(shareConsumers)) }

// Release gives back what TryCharge took.
func (m *Memory) Release(size int64) { m.used.Add(-size) }

func tryAdd(used *atomic.Int64, size, limit int64) bool {
	if used.Add(size) > limit {
		used.Add(-size)
		return false
	}
	return true
}

// Part is as much of the budget as one use may take, so that it starves no other.
type Part struct {
	whole *Memory
	limit int64
	used  atomic.Int64
}

// Unread is the part for what clients have yet to read.
func (m *Memory) Unread() *Part { return &m.unread }

// Arriving is the part for messages that have been announced, and transactions that have not been committed.
func (m *Memory) Arriving() *Part { return &m.arriving }

// Waiting is the part for messages that wait for room in a stream.
func (m *Memory) Waiting() *Part { return &m.waiting }

// TryCharge takes room, unless there is too little.
func (p *Part) TryCharge(size int64) bool {
	if !tryAdd(&p.used, size, p.limit) {
		return false
	}
	if !tryAdd(&p.whole.used, size, p.whole.ceiling(shareGrowth)) {
		p.used.Add(-size)
		return false
	}
	return true
}

// Release gives back what TryCharge took.
func (p *Part) Release(size int64) {
	p.used.Add(-size)
	p.whole.Release(size)
}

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
	} else if tx.mode == separate && size > tx.room(s) && (!tx.compact() || size > tx.room(s)) {
		return tx.noMemory()
	}
	return nil
}

// compact frees what removals have left in blocks that are still partly live, if
// that may be worth a pass over them all. With a disk, checkpoints do this.
func (tx *Tx) compact() bool {
	st := &tx.engine.state
	if tx.engine.storage != nil || st.freed < tx.engine.memory.limit/64 {
		return false
	}
	for _, s := range st.streams {
		for _, p := range s.partitions {
			p.log.Compact()
			st.chargeLog(p)
		}
	}
	st.freed = 0
	return true
}

// needStored finds room for something that lives in both memory and checkpoints.
func (tx *Tx) needStored(size int64) error {
	if err := tx.needMemory(shareGrowth, size); err != nil || tx.engine.storage == nil {
		return err
	}
	return tx.needDisk(size)
}

func (tx *Tx) noMemory() error {
	return fmt.Errorf("%w: acknowledge or delete messages, or raise memory-budget from %v",
		ErrNoMemory, units.Size(tx.engine.memory.limit))
}
