package engine

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/sluice/sluice/internal/auth"
	"github.com/sluice/sluice/internal/message"
)

// Redrive is the progress of sending dead letters back. Set Limit, and pass the
// same value again after a retry.
type Redrive struct {
	Limit, Moved int64
	// By, if set, needs the right to write to each letter's origin.
	By *auth.User
	// left is what remains to look at in each partition.
	left []offsetRange
	// obstacle is why the first letter that stayed did so.
	obstacle error
}

type offsetRange struct{ next, end message.Offset }

// Redrive moves the dead letters of a stream to the ends of the streams that they
// came from, each for only the group that gave up on it. A letter stays if its origin is gone
// or full, or sends no dead letters here; that is an error only if no other could be moved.
func (tx *Tx) Redrive(key Key, r *Redrive) error {
	const perRound = 1024
	partitions, err := tx.openPartitions(key)
	if err != nil {
		return err
	}
	if r.left == nil {
		for _, p := range partitions {
			r.left = append(r.left, offsetRange{0, p.log.Span().End.Offset})
		}
	}
	budget := perRound
	for i, p := range partitions[:min(len(partitions), len(r.left))] {
		for left := &r.left[i]; left.next < left.end && r.Moved < r.Limit; budget-- {
			if budget == 0 {
				return errAgain
			}
			if err := tx.redriveNext(p, left, r); err != nil {
				return err
			}
		}
	}
	if r.Moved == 0 {
		return r.obstacle
	}
	return nil
}

func (tx *Tx) redriveNext(dead *partition, left *offsetRange, r *Redrive) error {
	tx.begin()
	m, span, err := dead.log.Get(&tx.loader, markAt(left.next))
	if err != nil {
		return err
	}
	if span.Empty() || m.Offset >= left.end {
		left.next = left.end
		return nil
	}
	if err = tx.sendBack(dead.stream, m.Payload, r.By); IsRetry(err) {
		return err
	}
	if left.next = m.Offset + 1; err == nil {
		tx.dropReferences(dead, m.ID)
		tx.remove(dead, RemovedRedriven, m.ID, span)
		r.Moved++
	} else if r.obstacle == nil {
		r.obstacle = fmt.Errorf("%w %v: %w", ErrRedrive, m.ID, err)
	}
	return nil
}

// originOf says where a dead letter is from, and takes off the headers that say so. One
// that came through an exchange keeps its history, and goes back to its queue's first partition.
func originOf(namespace string, letter message.Payload) (key Key, group string, payload message.Payload, err error) {
	payload, origin := letter.CutAt(headerStream)
	if len(origin) >= 3 && origin[1].Name == headerPartition && origin[2].Name == headerGroup {
		index, err := strconv.Atoi(string(origin[1].Value))
		return Key{Namespace: namespace, Name: string(origin[0].Value)}.Partition(index), string(origin[2].Value), payload, err
	}
	if queue, died := new(letter.Letter("")).LastDeath(); died {
		return Key{Namespace: namespace, Name: queue}.Partition(0), QueueGroup, letter, nil
	}
	return key, "", nil, errors.New("it is not a dead letter")
}

func (tx *Tx) sendBack(dead *stream, letter message.Payload, by *auth.User) error {
	key, group, payload, err := originOf(dead.key.Namespace, letter)
	if err == nil && by != nil {
		err = tx.Check(by, auth.Write, key)
	}
	if err != nil {
		return err
	}
	l, missing := tx.openLane(key, group)
	if missing != nil || l.partition.stream == dead {
		return fmt.Errorf("its origin, group %.128q of stream %.128q, is gone", group, key.Name)
	}
	// Whoever may write to the dead letters can make up their headers.
	if !tx.buriesIn(l, dead, letter) {
		return fmt.Errorf("the origin that it names, group %.128q of stream %.128q, does not send its dead letters here", group, key.Name)
	}
	p := l.partition
	// No other group has it to read, or ever will.
	private := p.isQueue() && len(p.stream.groups) == 1
	if !private {
		payload = payload.With(header(headerAddressee, group), header(headerOffset, fmt.Sprint(p.log.Span().End.Offset)))
	}
	added, err := tx.Append(key, payload, &AppendOptions{internal: true})
	if err == nil && !private {
		tx.emit(p.stream, &addressed{p, added.Offset})
	}
	return err
}

// buriesIn reports whether a letter that died in a lane now would go to dead.
func (tx *Tx) buriesIn(l *lane, dead *stream, payload message.Payload) bool {
	origin, q := l.partition.stream.key, l.group.queue
	if q == nil || !q.buriesItself() {
		to, _, _ := tx.find(Key{Namespace: origin.Namespace, Name: l.group.options.deadLetter(origin.Name)})
		return to == dead
	}
	letter := payload.Letter(origin.Name)
	if letter.Exchange = []byte(q.DeadExchange); q.Rerouted {
		letter.RoutingKey = []byte(q.DeadKey)
	}
	return q.DeadLetters && slices.Contains(tx.route(origin.Namespace, &letter, !q.Rerouted, nil), dead)
}

// addressee is the only group that should get a message, or nil for all. r covers those that have one.
func (r offsetRange) addressee(offset message.Offset, payload message.Payload) []byte {
	if offset < r.next || offset >= r.end {
		return nil
	}
	var before, name, value []byte
	for fields := payload.Fields(); fields.Len() > 0; {
		before = value
		name, value = fields.Next()
	}
	if string(name) != headerOffset || string(value) != strconv.FormatUint(uint64(offset), 10) {
		return nil
	}
	return before
}

// addressed widens the range of offsets in which deliveries look for addressees.
type addressed struct {
	partition *partition
	offset    message.Offset
}

func (*addressed) kind() effectKind { return kindAddressed }

func (e *addressed) code(c *coder) {
	c.partition(&e.partition)
	number(c, &e.offset)
}

func (e *addressed) apply(*state) {
	r := &e.partition.addressed
	if r.end <= e.partition.log.Span().Start.Offset {
		r.next = e.offset
	}
	r.end = e.offset + 1
}
