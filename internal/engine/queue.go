package engine

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/sluice/sluice/internal/auth"
	"github.com/sluice/sluice/internal/message"
)

// QueueGroup is the group that a queue's subscribers share.
const QueueGroup = "amqp"

// QueueKind says how a queue hands out its stream. The numbers are stored.
type QueueKind uint8

// The kinds of queue.
const (
	QueueClassic QueueKind = iota // a message that comes back takes its old place
	QueueQuorum                   // those that come back go out in that order
	QueueLog                      // it has no group, and each subscriber reads all
)

// QueueOverflow says what a queue at its maximum length does. The numbers are stored.
type QueueOverflow uint8

// The ways to keep to a maximum length.
const (
	DropHead QueueOverflow = iota
	RefuseNew
	RefuseAndDeadLetter
)

// Bound is a limit for which 0 is a value like any other.
type Bound struct {
	N   int64
	Set bool
}

func (b Bound) exceededBy(n int64) bool { return b.Set && n > b.N }

// QueueOptions never change once a queue is declared.
type QueueOptions struct {
	Kind QueueKind
	// A queue that is not Durable ends with the process, an Exclusive one with its
	// session, and an AutoDelete one with its last subscriber.
	Durable, Exclusive, AutoDelete bool
	// SingleActive gives messages to one subscriber at a time.
	SingleActive bool
	// TTL is how many milliseconds a message may wait, and Expires how many the queue may go unused.
	TTL, Expires Bound
	// MaxLength and MaxBytes bound the messages that are ready, and their bodies.
	MaxLength, MaxBytes Bound
	Overflow            QueueOverflow
	// DeliveryLimit is how often a message may come back.
	DeliveryLimit Bound
	// MaxPriority, if set, gives the stream a partition for each priority up to it.
	MaxPriority uint8
	// DeadExchange takes dead letters if DeadLetters is set, under DeadKey if Rerouted is.
	DeadLetters, Rerouted bool
	DeadExchange, DeadKey string
	// Arguments is kept for whoever declared it.
	Arguments string
}

// queueRecord is what is stored of a queue.
type queueRecord struct {
	QueueOptions
	// attached means that the stream was there first, and outlives the queue. An
	// implicit queue was attached by its use, and may yet be declared.
	attached, implicit bool
	// expiring means that some message may have an expiration of its own.
	expiring bool
	// declarer is the rights that its dead letters move with.
	declarer auth.Grants
}

// queue pushes a stream's messages to subscribers.
type queue struct {
	queueRecord
	stream *stream
	// group is nil for a QueueLog.
	group *group

	// owner is set if it is Exclusive, or was declared Private.
	owner *Session
	// users has what each channel that may hold messages uses to take them.
	users map[*Channel]*Subscription
	// subscribers is oldest first. line is those of them that may have credit.
	subscribers []*Subscription
	line        subscriberHeap
	turns       uint64
	// active is the one subscriber that gets messages under SingleActive, and elect who should.
	active, elect *Subscription
	// nextLane spreads deliveries over the partitions.
	nextLane        int
	usedAt          message.Millis
	timer           timer
	signalled, gone bool
}

const queueCost = 512

// Declaration describes a queue to make.
type Declaration struct {
	QueueOptions
	// Settings are stream and group options, and Retention is those for a new stream only.
	Settings, Retention []Setting
	// Private is for a queue whose name the broker has made up, on which nobody could have been given rights.
	Private bool
}

// QueueInfo describes a queue, or a stream that has none yet.
type QueueInfo struct {
	QueueOptions
	// Declared is false if nobody has said what its options are.
	Declared bool
	// Ready is the messages that wait for a subscriber.
	Ready       int64
	Subscribers int
}

// openQueue begins an operation on a stream that may have a queue, which counts as a use of that.
func (tx *Tx) openQueue(session *Session, name string) (*stream, error) {
	s, err := tx.openStream(Key{Namespace: session.Namespace, Name: name})
	switch {
	case err != nil:
		return nil, err
	case s.list != nil:
		return nil, ErrWrongType
	case s.queue != nil && s.queue.Exclusive && s.queue.owner != session:
		return nil, ErrLocked
	case s.queue != nil:
		s.queue.usedAt = tx.now
	}
	return s, nil
}

// useQueue is openQueue that attaches a queue if there is none.
func (tx *Tx) useQueue(session *Session, name string) (*queue, error) {
	s, err := tx.openQueue(session, name)
	if err == nil && s.queue == nil {
		err = tx.attach(s, queueRecord{QueueOptions: QueueOptions{Durable: true}, attached: true, implicit: true}, nil)
	}
	if err != nil {
		return nil, err
	}
	return s.queue, nil
}

// Queue describes one.
func (tx *Tx) Queue(session *Session, name string) (QueueInfo, error) {
	s, err := tx.openQueue(session, name)
	if err != nil {
		return QueueInfo{}, err
	}
	q := s.queue
	if q == nil {
		return QueueInfo{Ready: s.contents().Messages}, nil
	}
	return QueueInfo{q.QueueOptions, !q.implicit, q.ready().Messages, len(q.subscribers)}, nil
}

// DeclareQueue makes a queue that has not been declared, on a new stream or on the one of that name.
func (tx *Tx) DeclareQueue(session *Session, name string, d *Declaration) error {
	s, err := tx.openQueue(session, name)
	if err != nil && !errors.Is(err, ErrNoStream) {
		return err
	}
	forStream, forGroup, err := d.settings(s)
	if err != nil {
		return err
	}
	key, record := Key{Namespace: session.Namespace, Name: name}, queueRecord{QueueOptions: d.QueueOptions, attached: s != nil}
	if d.DeadLetters {
		record.declarer = session.user.Grants
	}
	if !d.DeliveryLimit.Set || len(forGroup) > 1 {
		if err := tx.CheckGroupSettings(session.user, key, QueueGroup, forGroup); err != nil {
			return err
		}
	}
	if err := tx.Configure(key, forStream); err != nil {
		return err
	}
	s, _ = tx.wholeStream(key)
	if err := tx.attach(s, record, forGroup); err != nil {
		if !record.attached {
			tx.deleteStream(s, RemovedDeleted)
		}
		return err
	}
	if d.Exclusive || d.Private {
		s.queue.owner = session
	}
	if d.Exclusive {
		session.exclusive[s.queue] = struct{}{}
	}
	return nil
}

// settings checks a declaration against its stream, which is nil if it is new.
func (d *Declaration) settings(s *stream) (forStream, forGroup []Setting, err error) {
	if s == nil {
		forStream = d.newStream()
	}
	if d.DeliveryLimit.Set {
		forGroup = []Setting{{"max-deliveries", strconv.FormatInt(oneMore(d.DeliveryLimit.N), 10)}}
	}
	for _, setting := range d.Settings {
		if groupOptionTable.has(setting.Name) {
			forGroup = append(forGroup, setting)
		} else {
			forStream = append(forStream, setting)
		}
	}
	ofStream, wrongForStream := DefaultStreamOptions().With(forStream)
	ofGroup, wrongForGroup := groupOptionTable.with(GroupOptions{}, forGroup)
	var conflict string
	switch {
	case wrongForStream != nil || wrongForGroup != nil:
		return nil, nil, errors.Join(wrongForStream, wrongForGroup)
	case ofStream.Type != TypeStream:
		conflict = "a queue cannot be a list"
	case d.MaxPriority > 0 && (s != nil || ofStream.Partitions != int(d.MaxPriority)+1):
		conflict = "priorities need a new stream, whose partitions they take"
	case d.Kind == QueueLog && (len(forGroup) > 0 || s != nil && s.queue != nil):
		conflict = "a stream queue has no group"
	case ofGroup.Order == OrderKey && (d.TTL.Set || d.dropsHead() || d.MaxPriority > 0):
		conflict = "order key does not go with a TTL, priorities or dropping the head"
	default:
		return forStream, forGroup, nil
	}
	return nil, nil, fmt.Errorf("%w: %s", ErrOption, conflict)
}

func (d *Declaration) newStream() []Setting {
	settings := append(slices.Clone(d.Retention), Setting{"partitions", strconv.Itoa(int(d.MaxPriority) + 1)})
	if d.Kind != QueueLog {
		settings = append(settings, Setting{"retain", RetainUnacked.String()})
	}
	// No restart will see its messages, so a sync would protect nothing.
	if !d.Durable || d.Exclusive {
		settings = append(settings, Setting{"durability", DurabilityAsync.String()})
	}
	return settings
}

func (tx *Tx) attach(s *stream, record queueRecord, forGroup []Setting) error {
	if err := tx.needMemory(shareGrowth, record.cost()); err != nil {
		return err
	}
	if record.Kind != QueueLog {
		if err := tx.ConfigureGroup(s.key, QueueGroup, forGroup); err != nil {
			return err
		}
	}
	record.expiring = s.queue != nil && s.queue.expiring || s.contents().Messages+s.delays.amount().Messages > 0
	tx.emitSynced(s, &queueSet{s, record})
	tx.startQueue(s.queue)
	return nil
}

func (tx *Tx) startQueue(q *queue) {
	q.usedAt, q.timer.fire = tx.now, func(tx *Tx) error { return tx.tendQueue(q) }
	tx.electActive(q)
	tx.signalQueue(q)
	tx.watchUnused(q)
}

// resumeQueue follows a restart, which only durable queues outlast.
func (tx *Tx) resumeQueue(q *queue) {
	if q.Durable && !q.Exclusive {
		tx.startQueue(q)
	} else {
		tx.deleteQueue(q, RemovedDeleted)
	}
}

func (tx *Tx) watchUnused(q *queue) {
	if q.Expires.Set && len(q.subscribers) == 0 {
		tx.schedule(&q.timer, q.usedAt+message.Millis(q.Expires.N))
	}
}

func (tx *Tx) tendQueue(q *queue) error {
	if q.Expires.Set && len(q.subscribers) == 0 && q.usedAt+message.Millis(q.Expires.N) <= tx.now {
		tx.deleteQueue(q, RemovedExpired)
		return nil
	}
	tx.watchUnused(q)
	return tx.dispatch(q)
}

// DeleteQueue deletes a queue with its bindings and, unless it was attached, its stream.
func (tx *Tx) DeleteQueue(session *Session, name string) error {
	s, err := tx.openQueue(session, name)
	if err == nil && s.queue == nil {
		tx.unbindAll(s.bindings)
		return ErrNoStream
	}
	if err == nil {
		tx.deleteQueue(s.queue, RemovedDeleted)
	}
	return err
}

func (tx *Tx) deleteQueue(q *queue, reason Removal) {
	switch s := q.stream; {
	case !q.attached:
		tx.deleteStream(s, reason)
	case q.group == nil:
		tx.dropQueue(s)
	default:
		tx.destroyLanes(q.group.lanes)
	}
}

// dropQueue takes a stream's queue and bindings away, if it has any, and tells the subscribers.
func (tx *Tx) dropQueue(s *stream) {
	if tx.mode == rehearsing {
		return
	}
	tx.unbindAll(s.bindings)
	q := s.queue
	if q == nil {
		return
	}
	tx.emitSynced(s, &queueDropped{s})
	q.gone = true
	tx.engine.timers.cancel(&q.timer)
	for _, sub := range q.subscribers {
		delete(sub.channel.subscriptions, sub)
		tx.engine.state.charge(s, -subscriptionCost)
		tx.tell(sub.channel.session, Event{Subscription: sub, Cancelled: true})
	}
	for ch := range q.users {
		delete(ch.queues, q)
	}
	if q.owner != nil {
		delete(q.owner.exclusive, q)
	}
	q.subscribers, q.line, q.users = nil, nil, nil
}

// Purge makes a queue pass over all that is ready, and counts that.
func (tx *Tx) Purge(session *Session, name string) (int64, error) {
	q, err := tx.useQueue(session, name)
	if err != nil {
		return 0, err
	}
	if q.group == nil {
		return 0, ErrLogQueue
	}
	ends, err := tx.cursorsAt(q.stream.partitions, GroupPosition{AtEnd: true, Read: UnknownCount})
	if err != nil {
		return 0, err
	}
	before := q.ready().Messages
	for i, l := range q.group.lanes {
		tx.settle(l, l.returnedIDs(), RemovedTrimmed)
		tx.forgetDeferrals(l)
		tx.emit(q.stream, &laneMoved{l, ends[i]})
		tx.removeSettledAs(l.partition, place{}, RemovedTrimmed)
	}
	purged := before - q.ready().Messages
	tx.emit(q.stream, &groupCounted{stream: q.stream, group: q.group, skipped: purged})
	return purged, nil
}
