package engine

import (
	"github.com/sluice/sluice/internal/engine/pending"
	"github.com/sluice/sluice/internal/message"
)

func (tx *Tx) scheduleTending(l *lane, at message.Millis) {
	if l == nil || !tx.engine.state.hasLane(l) {
		return
	}
	if l.timer.fire == nil {
		l.timer.fire = func(tx *Tx) error { return tx.tend(l) }
	}
	tx.schedule(&l.timer, at)
}

// watchEntry makes sure that the lane is tended when an entry's time comes.
func (tx *Tx) watchEntry(l *lane, owner pending.Owner, at message.Millis) {
	if ackWait := millis(l.group.options.AckWait); owner != 0 && ackWait > 0 {
		tx.scheduleTending(l, at+ackWait+1)
	} else if owner == 0 && at > tx.now && at < doomedAt {
		tx.scheduleTending(l, at)
	}
}

// tend does what the passing of time asks of a lane, and schedules the next.
func (tx *Tx) tend(l *lane) error {
	const perRound = 1024
	tx.begin()
	if ackWait := millis(l.group.options.AckWait); ackWait > 0 {
		var expired []message.ID
		l.ownedOrder().Scan(func(t turn) bool {
			if t.time+ackWait < tx.now && len(expired) < perRound {
				expired = append(expired, t.id)
				return true
			}
			tx.scheduleTending(l, max(tx.now, t.time+ackWait+1))
			return false
		})
		tx.release(l, expired, nil, &ReleaseOptions{failure: failedAckWait})
	}
	if l.releasedCount() > 0 {
		l.released.Ascend(turn{time: tx.now + 1}, func(t turn) bool {
			tx.watchEntry(l, 0, t.time)
			return false
		})
	}
	tx.signal(l.partition)
	return tx.bury(l)
}
