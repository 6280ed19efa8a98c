package engine

import (
	"fmt"

	"github.com/sluice/sluice/internal/engine/pending"
	"github.com/sluice/sluice/internal/message"
)

// AckOwned is Ack that fails, along with any atomic step that it is part of, if
// one of the messages is no longer pending or has gone to another consumer.
func (tx *Tx) AckOwned(key Key, who Consumer, ids []message.ID) (int, error) {
	l, err := tx.openLane(key, who.Group)
	for i := 0; i < len(ids) && err == nil; i++ {
		err = tx.checkOwner(l, ids[i], func(e *pending.Entry) bool { return l.ownedBy(e, who.Name) })
	}
	if err != nil {
		return 0, tx.refuse(err)
	}
	return tx.ack(l, ids), nil
}

// GuardAck is for the rehearsal of an Ack by someone who can only be guessed at:
// the likely consumer, if not empty. In a group with options, it fails the atomic
// step if a message is no longer pending, or has been redelivered to someone else.
func (tx *Tx) GuardAck(key Key, likely Consumer, ids []message.ID) {
	l, err := tx.openLane(key, likely.Group)
	for i := 0; i < len(ids) && err == nil && l.group.managed; i++ {
		err = tx.refuse(tx.checkOwner(l, ids[i], func(e *pending.Entry) bool {
			return likely.Name == "" || e.Deliveries < 2 || l.ownedBy(e, likely.Name)
		}))
	}
}

func (tx *Tx) refuse(err error) error {
	if tx.mode == rehearsing && tx.planned.refusal == nil {
		tx.planned.refusal = err
	}
	return err
}

// checkOwner allows an entry that nobody holds: whoever finishes it first wins.
func (tx *Tx) checkOwner(l *lane, id message.ID, ours func(*pending.Entry) bool) error {
	_, repeated := tx.planned.acked[laneID{l, id}]
	switch e := l.pending.Get(id); {
	case e == nil || repeated && tx.mode == rehearsing:
		return fmt.Errorf("%w: %v is not pending in group %.128q", ErrNotOwner, id, l.group.name)
	case e.Owner != 0 && !ours(e):
		return fmt.Errorf("%w: %v now belongs to consumer %.128q", ErrNotOwner, id, l.owners[e.Owner].name)
	}
	return nil
}
