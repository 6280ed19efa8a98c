package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/message"
)

// GroupPosition is what a group has been given so far.
type GroupPosition struct {
	// After is the last ID given. AtEnd means the partition's last ID instead.
	After message.ID
	AtEnd bool
	// Start, if set, replaces both: the group's next message is the one that it finds.
	Start *Start
	// Read is how many messages were ever added up to there, or UnknownCount.
	Read int64
}

func (tx *Tx) cursorAt(p *partition, position GroupPosition) (at cursor, err error) {
	at = cursor{lastID: position.After, read: min(position.Read, p.added)}
	if start := position.Start; start != nil {
		if start.From == FromID && p.lastID.Less(start.ID) {
			at.next = p.log.Span().End
			at.lastID, _ = start.ID.Previous()
			return at, nil
		}
		if start.From == FromTime && start.Time > tx.now || start.From == FromOffset && start.Offset > p.log.Span().End.Offset {
			return at, fmt.Errorf("%w: a group cannot start at a time or an offset that is still to come", ErrOption)
		}
		if at.next, err = tx.seek(p, *position.Start); err != nil {
			return at, err
		}
		before, err := tx.lastBefore(p, at.next)
		at.lastID = before.ID
		return at, err
	}
	if position.AtEnd {
		if at.lastID, err = tx.seenID(p); err != nil {
			return at, err
		}
	}
	at.next, err = tx.seekAfter(p, at.lastID)
	return at, err
}

func (tx *Tx) cursorsAt(partitions []*partition, position GroupPosition) (cursors []cursor, err error) {
	cursors = make([]cursor, len(partitions))
	for i, p := range partitions {
		if cursors[i], err = tx.cursorAt(p, position); err != nil {
			return nil, err
		}
	}
	return cursors, nil
}

// CreateGroup adds a group to a partition, or to each of a stream's that lacks it.
func (tx *Tx) CreateGroup(key Key, name string, position GroupPosition, createStream bool) error {
	partitions, err := tx.openPartitions(key)
	if err != nil && (!createStream || !errors.Is(err, ErrNoStream)) {
		return err
	}
	var lacking []*partition
	for _, p := range partitions {
		if p.lane(name) == nil {
			lacking = append(lacking, p)
		}
	}
	if len(partitions) > 0 && len(lacking) == 0 {
		return ErrGroupExists
	}
	if err := checkName("group", name); err != nil {
		return err
	}
	if err := tx.needMemory(shareGrowth, int64(max(1, len(lacking))*(laneCost+len(name)))); err != nil {
		return err
	}
	if len(partitions) == 0 {
		s, err := tx.create(key, TypeStream, shareGrowth)
		if err != nil {
			return err
		}
		lacking = s.partitions
	}
	cursors, err := tx.cursorsAt(lacking, position)
	if err != nil {
		return err
	}
	for i, p := range lacking {
		tx.emitSynced(p.stream, &laneCreated{p, strings.Clone(name), cursors[i]})
		tx.removeSettled(p)
		tx.signal(p)
	}
	return nil
}

// openLanes begins an operation on a group in one partition, or in all of a stream's.
func (tx *Tx) openLanes(key Key, group string) (lanes []*lane, err error) {
	partitions, err := tx.openPartitions(key)
	for _, p := range partitions {
		if l := p.lane(group); l != nil {
			lanes = append(lanes, l)
		}
	}
	if err == nil && len(lanes) == 0 {
		err = ErrNoGroup
	}
	return lanes, err
}

// HasGroup returns ErrNoStream or ErrNoGroup if there is no such group.
func (tx *Tx) HasGroup(key Key, group string) error {
	_, err := tx.openLanes(key, group)
	return err
}

// MoveGroup sets what a group gets next. Its pending entries stay.
func (tx *Tx) MoveGroup(key Key, group string, position GroupPosition) error {
	lanes, err := tx.openLanes(key, group)
	partitions := make([]*partition, len(lanes))
	for i, l := range lanes {
		partitions[i] = l.partition
	}
	cursors, seekErr := tx.cursorsAt(partitions, position)
	if err = errors.Join(err, seekErr); err != nil {
		return err
	}
	for i, l := range lanes {
		tx.forgetDeferrals(l)
		tx.moveLane(l, cursors[i])
	}
	return nil
}

func (tx *Tx) forgetDeferrals(l *lane) {
	forgotten := l.order.deferrals()
	for i := range forgotten {
		forgotten[i].left = amount{}
	}
	tx.setDeferrals(l, forgotten)
}

func (tx *Tx) moveLane(l *lane, to cursor) {
	tx.emit(l.partition.stream, &laneMoved{l, to})
	tx.removeSettled(l.partition)
	tx.signal(l.partition)
}

// DestroyGroup removes a group with its consumers and pending entries.
func (tx *Tx) DestroyGroup(key Key, group string) error {
	lanes, err := tx.openLanes(key, group)
	tx.destroyLanes(lanes)
	return err
}

// destroyLanes also ends the queue that needs them, if there is one.
func (tx *Tx) destroyLanes(lanes []*lane) {
	for _, l := range slices.Clone(lanes) {
		if l.group.queue != nil {
			tx.dropQueue(l.partition.stream)
		}
		if tx.mode != rehearsing {
			tx.engine.timers.cancel(&l.timer)
		}
		tx.emitSynced(l.partition.stream, &laneDestroyed{l})
		tx.handsFreed(l)
		tx.removeSettled(l.partition)
		tx.signal(l.partition)
	}
}

// Consumer names who reads in a group. It is created when first used.
type Consumer struct {
	Group, Name string
	// Transient makes a new consumer end with the broker's process, as if by EndConsumer.
	Transient bool
}

// consumer finds or creates a consumer, and notes that it was seen. That time
// alone is not worth a sync, so a crash can take it back.
func (tx *Tx) consumer(l *lane, who Consumer) (*consumer, error) {
	if c := l.consumers[who.Name]; c != nil {
		if tx.mode != rehearsing {
			tx.engine.state.willChange(l.partition.stream)
			c.seenAt = tx.now
		}
		return c, nil
	}
	if err := checkName("consumer", who.Name); err != nil {
		return nil, err
	}
	if len(l.consumers) >= maxConsumers {
		return nil, fmt.Errorf("%w: group %.128q has the most consumers allowed, %d", ErrTooLarge, l.group.name, maxConsumers)
	}
	if err := tx.needMemory(shareConsumers, consumerCost+int64(len(who.Name))); err != nil {
		return nil, err
	}
	created := consumer{name: strings.Clone(who.Name), owner: l.freeOwner(), transient: who.Transient, seenAt: tx.now}
	if tx.mode == rehearsing {
		return &created, nil
	}
	// A new consumer is harmless by itself, so the operation may still retry.
	direct := tx.loader.Direct
	tx.emit(l.partition.stream, &consumerCreated{l, created})
	tx.loader.Direct = direct
	return l.consumers[who.Name], nil
}

// CreateConsumer adds a consumer, and reports whether it is new.
func (tx *Tx) CreateConsumer(key Key, who Consumer) (created bool, err error) {
	lanes, err := tx.openLanes(key, who.Group)
	for _, l := range lanes {
		if l.consumers[who.Name] == nil {
			if _, err := tx.consumer(l, who); err != nil {
				return created, err
			}
			created = true
		}
	}
	return created, err
}

// DeleteConsumer removes a consumer, and counts its pending entries, which go
// with it as if they had been acknowledged. A group with options releases them instead.
func (tx *Tx) DeleteConsumer(key Key, who Consumer) (dropped int, err error) {
	lanes, err := tx.openLanes(key, who.Group)
	for _, l := range lanes {
		if c := l.consumers[who.Name]; c != nil && l.group.managed {
			dropped += c.pending
			tx.endConsumer(l, c)
		} else if c != nil {
			dropped += tx.ack(l, l.idsOf(c))
			tx.emit(l.partition.stream, &consumerDeleted{l, c.owner})
		}
	}
	return dropped, err
}

// HasPending reports whether a consumer exists and holds any message.
func (tx *Tx) HasPending(key Key, who Consumer) bool {
	lanes, _ := tx.openLanes(key, who.Group) // what is missing holds nothing
	for _, l := range lanes {
		if c := l.consumers[who.Name]; c != nil && c.pending > 0 {
			return true
		}
	}
	return false
}

// EndConsumer removes a consumer, and releases its pending entries to the others.
func (tx *Tx) EndConsumer(key Key, who Consumer) error {
	lanes, err := tx.openLanes(key, who.Group)
	for _, l := range lanes {
		if c := l.consumers[who.Name]; c != nil {
			tx.endConsumer(l, c)
		}
	}
	return err
}

func (tx *Tx) endConsumer(l *lane, c *consumer) {
	tx.release(l, l.idsOf(c), nil, &ReleaseOptions{failure: failedAbandoned})
	tx.emit(l.partition.stream, &consumerDeleted{l, c.owner})
}
