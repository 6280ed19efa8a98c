package engine

import (
	"cmp"
	"math"
	"time"

	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/segment"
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
	// Delay keeps the message from everyone for that long. It gets its ID when due.
	Delay time.Duration
	// Dedup, if set, makes a repeat with the same value within the dedup-window do nothing.
	Dedup string

	// internal marks a message that the engine moves: it is never dropped and never waits.
	internal bool
	// routed marks one that has been checked against its queue's maximum length.
	routed bool
	// replaces marks one that takes the place of another in the backlog.
	replaces bool
}

// Appended says where a message is.
type Appended struct {
	Partition int
	Offset    message.Offset
	ID        message.ID
	// Duplicate means that nothing was added, and the rest describes the earlier message.
	Duplicate bool
	// Dropped and Delayed mean that the message has no place, or none yet.
	Dropped, Delayed bool
}

// Append adds a message to a stream, creating it if it is missing. If key names
// a stream with several partitions, the message's key picks one.
func (tx *Tx) Append(key Key, payload message.Payload, options *AppendOptions) (result Appended, err error) {
	tx.begin()
	s, p, err := tx.find(key)
	if err != nil && (options.NoCreate || err != ErrNoStream) {
		return result, err
	}
	err = tx.appendFound(key, s, p, payload, options, &result)
	return result, err
}

// appendFound is Append for a stream, which is nil if it is missing, and its partition, which is nil if it is to be picked.
// It fills in result, since copying that just after writing it stalls the processor.
func (tx *Tx) appendFound(key Key, s *stream, p *partition, payload message.Payload, options *AppendOptions, result *Appended) error {
	if err := tx.checkSize(payload); err != nil && !options.internal && !options.routed {
		return err
	}
	var idempotentID string
	if options.Producer != "" {
		idempotentID = options.idempotentID(payload)
		if id, repeated := tx.repeatOf(s, options.Producer, idempotentID); repeated {
			result.ID, result.Duplicate = id, true
			return nil
		}
		if err := tx.needIdempotent(options.Producer, idempotentID); err != nil {
			return err
		}
	}
	var last message.ID
	if s != nil && options.Delay == 0 {
		if p == nil {
			p = s.pick(payload, 0)
		}
		last = p.lastID
	}
	id, err := nextID(last, tx.now, options)
	if err != nil {
		return err
	}
	one, adding := tx.scratch.payload[:], sized(len(payload))
	if s == nil || s.options.bounded() || s.queue != nil && !options.routed || options.Delay != 0 || options.Dedup != "" || options.internal {
		missing := s == nil
		if s, err = tx.admitTo(key, s, adding, options, result); s == nil {
			return err
		} else if missing {
			p = s.partitions[0]
		}
	} else if err := tx.admit(adding); err != nil {
		return err
	}
	one[0] = payload
	if options.Delay != 0 {
		*result = tx.delayAll(s, p, one, options)
		return nil
	}
	if err := tx.loadForTrims(p, &options.Trim, adding); err != nil {
		return err
	}
	ahead := p.lanesAhead
	result.Partition, result.ID = p.index, id
	result.Offset, one[0] = tx.append(p, id, one), nil
	if tx.recordDedup(s, options.Dedup, result); options.Producer != "" {
		tx.recordIdempotent(s, options.Producer, idempotentID, id)
	}
	if options.Trim.By != TrimNothing {
		_, err = tx.trim(p, &options.Trim)
	}
	if limited := tx.afterAppend(p, ahead); err == nil {
		err = limited
	}
	tx.shed(s)
	return err
}

// admitTo decides whether new messages go into a stream, and returns it, created
// if need be. If they do not, it returns nil, with an error or a verdict.
func (tx *Tx) admitTo(key Key, s *stream, adding amount, options *AppendOptions, verdict *Appended) (*stream, error) {
	var memory int64
	if options.Dedup != "" {
		if first, repeated := tx.duplicateOf(s, options.Dedup); repeated {
			*verdict = first
			return nil, nil
		}
		memory += dedupCost(options.Dedup)
	}
	if options.Delay != 0 {
		memory += adding.Bytes + adding.Messages*bufferedCost
	}
	err := cmp.Or(checkName("dedup ID", options.Dedup), checkDelay(options.Delay))
	if err == nil && memory > 0 {
		err = tx.needMemory(shareGrowth, memory)
	}
	if options.internal && tx.engine.storage == nil {
		err = tx.needMemory(shareConsumers, adding.Bytes)
	} else if err == nil {
		err = tx.admit(adding)
	}
	if err != nil {
		return nil, err
	}
	if s == nil && options.internal {
		return tx.create(key, TypeStream, shareConsumers)
	} else if s == nil {
		return tx.create(key, TypeStream, shareGrowth)
	}
	if options.replaces {
		return s, nil
	}
	request := roomRequest{adding: adding, delayed: options.Delay != 0, precious: options.internal, internal: options.internal, routed: options.routed}
	if verdict.Dropped, err = tx.needRoom(s, request); verdict.Dropped || err != nil {
		return nil, err
	}
	return s, nil
}

func (tx *Tx) delayAll(s *stream, only *partition, payloads []message.Payload, options *AppendOptions) Appended {
	result := Appended{Delayed: true}
	tx.delay(s, only, payloads, options.Delay)
	tx.recordDedup(s, options.Dedup, &result)
	tx.shed(s)
	return result
}

// AppendAll adds all the messages, with IDs from the broker's clock, or none of
// them. It fills results, which must be as long as payloads. Of the options it
// takes Delay, and Dedup, which stands for the whole batch.
func (tx *Tx) AppendAll(key Key, payloads []message.Payload, options *AppendOptions, results []Appended) error {
	tx.begin()
	adding := amount{Messages: int64(len(payloads))}
	for _, payload := range payloads {
		if err := tx.checkSize(payload); err != nil {
			return err
		}
		adding.Bytes += int64(len(payload))
	}
	s, only, err := tx.find(key)
	if len(payloads) == 0 || err != nil && err != ErrNoStream {
		return unlessMissing(err)
	}
	var verdict Appended
	if s, err = tx.admitTo(key, s, adding, options, &verdict); s != nil && options.Delay != 0 {
		verdict = tx.delayAll(s, only, payloads, options)
	} else if s != nil {
		return tx.appendBatch(s, only, payloads, adding, options, results)
	}
	for i := range results {
		results[i] = Appended{Duplicate: verdict.Duplicate, Dropped: verdict.Dropped, Delayed: verdict.Delayed}
	}
	results[0] = verdict
	return err
}

func unlessMissing(err error) error {
	if err == ErrNoStream {
		return nil
	}
	return err
}

func (tx *Tx) appendBatch(s *stream, only *partition, payloads []message.Payload, adding amount, options *AppendOptions, results []Appended) (err error) {
	if len(s.partitions) == 1 {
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
			r.Offset, r.ID.Ms, r.ID.Seq = first+message.Offset(i), id.Ms, id.Seq+uint64(i)
		}
	}
	tx.recordDedup(s, options.Dedup, &results[0])
	for _, share := range shares {
		err = cmp.Or(err, tx.afterAppend(share.partition, share.lanesAhead))
	}
	tx.shed(s)
	return err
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
		p := s.pick(payload, i)
		if _, seen := indexes[p]; !seen {
			indexes[p], shares = len(shares), append(shares, partitionShare{partition: p, lanesAhead: p.lanesAhead})
		}
		share := &shares[indexes[p]]
		share.amount = share.Plus(amount{Messages: 1, Bytes: int64(len(payload))})
		results[i] = Appended{Partition: p.index}
	}
	return shares
}

// pick is for the message that will be appended after some others.
func (s *stream) pick(payload message.Payload, after int) *partition {
	if len(s.partitions) == 1 {
		return s.partitions[0]
	}
	if q := s.queue; q != nil && q.MaxPriority > 0 {
		return s.partitions[min(payload.Priority(), int(q.MaxPriority), len(s.partitions)-1)]
	}
	if key := payload.Key(); key != nil {
		return s.partitions[message.PartitionOf(key, len(s.partitions))]
	}
	return s.partitions[(s.nextPartition+after)%len(s.partitions)]
}

// append returns the offset of the first message.
func (tx *Tx) append(p *partition, id message.ID, payloads []message.Payload) message.Offset {
	s, first := p.stream, p.log.Span().End.Offset
	if s.options.Durability == DurabilityAsync {
		tx.reserve(p, len(payloads), message.ID{Ms: id.Ms, Seq: id.Seq + uint64(len(payloads)-1)})
	}
	e := &tx.scratch.appended
	e.partition, e.first, e.time, e.payloads = p, id, max(tx.now, p.log.LastTime()), payloads
	if tx.emitAddition(s, e) && len(s.partitions) > 1 {
		s.nextPartition = (s.nextPartition + len(payloads)) % len(s.partitions)
	}
	e.payloads = nil
	return first
}

func (tx *Tx) afterAppend(p *partition, lanesWereAhead bool) error {
	s := p.stream
	tx.report(s, p)
	tx.signal(p)
	tx.noteDirty(s)
	if lanesWereAhead {
		tx.removeSettled(p)
	}
	if s.options.MaxAge > 0 {
		tx.scheduleUpkeep(s, tx.now+millis(s.options.MaxAge))
	}
	return tx.enforceLimits(p)
}
