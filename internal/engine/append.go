package engine

import (
	"fmt"
	"math"

	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/segment"
	"github.com/sluice/sluice/internal/units"
)

type amount = segment.Amount

// IDChoice says who picks a new message's ID.
type IDChoice uint8

// The ways to pick an ID.
const (
	AutoID  IDChoice = iota // from the broker's clock
	AutoSeq                 // the caller gives the milliseconds
	GivenID
)

// AppendOptions are the extras of one append. The zero value is a plain one.
type AppendOptions struct {
	Choice IDChoice
	ID     message.ID
	// NoCreate fails with ErrNoStream where a stream would have been created.
	NoCreate bool
	// Trim follows the append.
	Trim Trim
	// Producer, if set, makes the append idempotent under IdempotentID or, if that
	// is empty, under a digest of the fields.
	Producer, IdempotentID string
}

// Appended says where a message is.
type Appended struct {
	Partition int
	Offset    message.Offset
	ID        message.ID
	// Duplicate means that nothing was added, and only ID is set: the earlier message's.
	Duplicate bool
}

// Append adds a message to a stream, creating it if it is missing. If key names
// a stream with several partitions, the message's key picks one.
func (tx *Tx) Append(key Key, payload message.Payload, options *AppendOptions) (Appended, error) {
	tx.begin()
	if err := tx.checkSize(payload); err != nil {
		return Appended{}, err
	}
	s, p := tx.find(key)
	if s == nil && options.NoCreate {
		return Appended{}, ErrNoStream
	}
	var idempotentID string
	if options.Producer != "" {
		idempotentID = options.idempotentID(payload)
		if id, repeated := tx.repeatOf(s, options.Producer, idempotentID); repeated {
			return Appended{ID: id, Duplicate: true}, nil
		}
		if err := tx.needIdempotent(options.Producer, idempotentID); err != nil {
			return Appended{}, err
		}
	}
	var last message.ID
	if s != nil {
		if p == nil {
			p = s.pick(payload)
		}
		last = p.lastID
	}
	id, err := nextID(last, tx.now, options)
	if err != nil {
		return Appended{}, err
	}
	adding := amount{Messages: 1, Bytes: int64(len(payload))}
	if err := tx.admit(adding); err != nil {
		return Appended{}, err
	}
	if s == nil {
		if s, err = tx.createStream(key); err != nil {
			return Appended{}, err
		}
		p = s.partitions[0]
	}
	if err := tx.loadForTrims(p, &options.Trim, adding); err != nil {
		return Appended{}, err
	}
	ahead := p.lanesAhead
	one := &tx.scratch.payload
	one[0] = payload
	result := tx.append(p, id, one[:])
	one[0] = nil
	if options.Producer != "" {
		tx.recordIdempotent(s, options.Producer, idempotentID, id)
	}
	if options.Trim.By != TrimNothing {
		if _, err := tx.trim(p, &options.Trim); err != nil {
			return result, err
		}
	}
	return result, tx.afterAppend(p, ahead)
}

// AppendAll adds all the messages, with IDs from the broker's clock, or none of
// them. It fills results, which must be as long as payloads.
func (tx *Tx) AppendAll(key Key, payloads []message.Payload, results []Appended) error {
	tx.begin()
	adding := amount{Messages: int64(len(payloads))}
	for _, payload := range payloads {
		if err := tx.checkSize(payload); err != nil {
			return err
		}
		adding.Bytes += int64(len(payload))
	}
	if err := tx.admit(adding); err != nil || len(payloads) == 0 {
		return err
	}
	s, only := tx.find(key)
	if s == nil {
		var err error
		if s, err = tx.createStream(key); err != nil {
			return err
		}
		only = s.partitions[0]
	}
	shares := s.shareOut(only, payloads, results, adding)
	for _, share := range shares {
		if last := share.partition.lastID; last.Ms == math.MaxUint64 && last.Seq > math.MaxUint64-uint64(share.Messages) {
			return ErrIDsExhausted
		}
		if err := tx.loadForTrims(share.partition, &Trim{}, share.amount); err != nil {
			return err
		}
	}
	for from, to := 0, 0; from < len(payloads); from = to {
		p := s.partitions[results[from].Partition]
		id, _ := clockID(p.lastID, tx.now) // there are enough, as checked above
		// Cursors that are ahead have to pass messages one at a time.
		for to++; to < len(payloads) && results[to].Partition == p.index && !p.lanesAhead && id.Seq < math.MaxInt64; {
			to++
		}
		first := tx.append(p, id, payloads[from:to])
		for i := range to - from {
			r := &results[from+i]
			r.Offset, r.ID.Ms, r.ID.Seq = first.Offset+message.Offset(i), id.Ms, id.Seq+uint64(i)
		}
	}
	for _, share := range shares {
		if err := tx.afterAppend(share.partition, share.lanesAhead); err != nil {
			return err
		}
	}
	return nil
}

// partitionShare is what a batch brings to one partition.
type partitionShare struct {
	partition *partition
	amount
	lanesAhead bool
}

// shareOut sets the partition of each result: only, unless that is nil.
func (s *stream) shareOut(only *partition, payloads []message.Payload, results []Appended, total amount) []partitionShare {
	if only != nil {
		for i := range results {
			results[i] = Appended{Partition: only.index}
		}
		return []partitionShare{{only, total, only.lanesAhead}}
	}
	var shares []partitionShare
	indexes := make(map[*partition]int)
	for i, payload := range payloads {
		p := s.pick(payload)
		if _, seen := indexes[p]; !seen {
			indexes[p], shares = len(shares), append(shares, partitionShare{partition: p, lanesAhead: p.lanesAhead})
		}
		share := &shares[indexes[p]]
		share.amount = share.Plus(amount{Messages: 1, Bytes: int64(len(payload))})
		results[i] = Appended{Partition: p.index}
	}
	return shares
}

func (s *stream) pick(payload message.Payload) *partition {
	if key := payload.Key(); key != nil {
		return s.partitions[message.PartitionOf(key, len(s.partitions))]
	}
	s.nextPartition++
	return s.partitions[(s.nextPartition-1)%len(s.partitions)]
}

func (tx *Tx) append(p *partition, id message.ID, payloads []message.Payload) Appended {
	s := p.stream
	result := Appended{Partition: p.index, Offset: p.log.Span().End.Offset, ID: id}
	if s.options.Durability == DurabilityAsync {
		tx.reserve(p, len(payloads), message.ID{Ms: id.Ms, Seq: id.Seq + uint64(len(payloads)-1)})
	}
	e := &tx.scratch.appended
	*e = appended{p, id, max(tx.now, p.log.LastTime()), payloads}
	tx.emit(s, e)
	e.payloads = nil
	return result
}

func (tx *Tx) afterAppend(p *partition, lanesWereAhead bool) error {
	s := p.stream
	tx.report(s, p)
	tx.signal(p)
	if lanesWereAhead {
		tx.removeSettled(p)
	}
	if s.options.MaxAge > 0 {
		tx.scheduleUpkeep(s, tx.now+millis(s.options.MaxAge))
	}
	return tx.enforceLimits(p)
}

// CheckMessageSize refuses a message with more of the user's own bytes than max-message-size.
func (e *Engine) CheckMessageSize(size int64) error {
	if limit := e.options.MaxMessageSize; size > limit {
		return fmt.Errorf("%w: a message of %d bytes is over max-message-size %v", ErrTooLarge, size, units.Size(limit))
	}
	return nil
}

// CheckBatchSize refuses a batch that would hold the lock, or memory, for too long.
func (e *Engine) CheckBatchSize(count int, size int64) error {
	const maxCount, maxSize = 1 << 20, 256 << 20
	if limit := max(e.options.MaxMessageSize, min(maxSize, e.memory.limit/4)); count > maxCount || size > limit {
		return fmt.Errorf("%w: a batch of %d messages and %d bytes is over the limit of %d and %v", ErrTooLarge, count, size, maxCount, units.Size(limit))
	}
	return nil
}

// checkSize allows for a payload's framing and field names, so that a body of
// exactly the limit fits.
func (tx *Tx) checkSize(payload message.Payload) error {
	const overhead = 4 << 10
	if size := int64(len(payload)); size > tx.engine.options.MaxMessageSize+overhead {
		return tx.engine.CheckMessageSize(size)
	}
	return nil
}

// admit finds room for new messages.
func (tx *Tx) admit(adding amount) error {
	const perMessage = 32
	size := adding.Bytes + adding.Messages*perMessage
	if tx.engine.storage == nil {
		return tx.needMemory(shareGrowth, size)
	}
	return tx.needDisk(size)
}

func nextID(last message.ID, now message.Millis, options *AppendOptions) (message.ID, error) {
	id, ok := clockID(last, now)
	if !ok {
		return id, ErrIDsExhausted
	}
	if options.Choice == AutoID {
		return id, nil
	}
	if id = options.ID; options.Choice == AutoSeq {
		if id.Seq = 0; id.Ms == last.Ms {
			id.Seq = last.Seq + 1
		}
	}
	if !last.Less(id) {
		return id, ErrIDTooSmall
	}
	return id, nil
}

func clockID(last message.ID, now message.Millis) (message.ID, bool) {
	if uint64(now) > last.Ms {
		return message.ID{Ms: uint64(now)}, true
	}
	return last.Next()
}

// LastIDOptions are the extras of SetLastID.
type LastIDOptions struct {
	// Added replaces the count of messages ever added, unless it is UnknownCount.
	Added int64
	// MaxDeletedID replaces the greatest deleted ID, unless it is zero.
	MaxDeletedID message.ID
}

// SetLastID sets the ID that new messages have to be above.
func (tx *Tx) SetLastID(key Key, id message.ID, options LastIDOptions) error {
	p, err := tx.openPartition(key)
	if err != nil {
		return err
	}
	if id.Less(p.maxDeletedID) {
		return ErrIDBelowDeleted
	}
	newest, err := tx.newest(p)
	if err != nil {
		return err
	}
	if id.Less(newest.ID) {
		return ErrIDBelowMessage
	}
	next := sequence{id, p.maxDeletedID, p.added}
	if options.Added != UnknownCount {
		if next.added = options.Added; next.added < p.log.Live().Messages {
			return ErrAddedBelowLength
		}
	}
	if options.MaxDeletedID != (message.ID{}) {
		next.maxDeletedID = options.MaxDeletedID
	}
	tx.emitSynced(p.stream, &sequenceSet{p, next})
	tx.releaseReservation(p)
	return nil
}
