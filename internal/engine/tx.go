package engine

import (
	"context"
	"errors"
	"runtime"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/journal"
	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/segment"
)

const (
	// maxHeld bounds the cold blocks that one call of Do pins.
	maxHeld   = 64 << 20
	maxUnpins = 16
	// maxKeptRecord bounds the encoding buffer that is kept between transactions.
	maxKeptRecord = 8 << 20
	// maxRecord makes a long pipeline go on in a new record.
	maxRecord = 64 << 20
	// An atomic step is refused if its rehearsal shows more than maxPlannedRecord. One that
	// grows past maxAtomicRecord all the same goes on in a new record, or it would stop the journal.
	maxPlannedRecord = journal.MaxRecordSize * 5 / 8
	maxAtomicRecord  = journal.MaxRecordSize * 3 / 4
)

// Tx is the engine while its lock is held. It is valid only inside the function
// that was given it. Operations are not undone when that function fails.
type Tx struct {
	// Patience is for the caller to set, before an operation that may find no room.
	Patience Patience

	engine  *Engine
	now     message.Millis
	loader  segment.Loader
	mode    mode
	planned plan
	// direct lets every operation read files under the lock.
	direct bool

	record  coder
	emitted bool
	// depends is what replies have to wait for.
	depends journal.Position

	signalled []*partition
	ready     []*waitList
	served    []*Waiter
	burying   []*lane
	queues    []*queue
	told      []*Session
	// short is what the last operation has to wait for, and ticket that of the waiter being tried.
	short  shortage
	ticket uint64
	// retry is when the operations that found nothing would find something, or 0.
	retry message.Millis

	// The commonest effects and their slices are reused, so that they allocate nothing.
	scratch struct {
		appended  appended
		payload   [1]message.Payload
		delivered delivered
		dropped   pendingDropped
		removed   removed
		spliced   listSpliced
		choice    choice
		spans     []segment.Span
		ids       []message.ID
		router    router
		targets   []target
		warmth    byte
	}
}

type mode uint8

const (
	separate   mode = iota // each operation succeeds, fails or retries by itself
	rehearsing             // operations decide, and their effects are dropped
	atomically             // operations were admitted as a whole, and never retry
)

// Do runs decide under the engine's lock. All that it changes commits as one.
// Its results may be shown once the returned position is committed; that holds
// when it returns an error too.
//
// If decide returns an error for which IsRetry holds, what it has done so far
// stands, and it is called again later to go on from there.
func (e *Engine) Do(ctx context.Context, decide func(*Tx) error) (journal.Position, error) {
	var depends journal.Position
	loader := segment.Loader{Store: e.store}
	for unpins := 0; ; {
		result := e.attempt(&loader, decide)
		depends = max(depends, result.depends)
		switch {
		case result.err == ErrNotLeader && depends != 0:
			return depends, ErrOutcomeUnknown // an earlier attempt may have done a part
		case !IsRetry(result.err):
			return depends, result.err
		case ctx.Err() != nil:
			return depends, ctx.Err()
		case isChore(result.err):
			result.err.(*chore).do()
		case errors.Is(result.err, errAgain):
			loader.Unpin()
			runtime.Gosched() // or else the lock would be ours again before anyone woke
		case errors.Is(result.err, errThrottled):
			select {
			case <-result.relief:
			case <-ctx.Done():
				return depends, ctx.Err()
			}
		case loader.Held()+loader.Missing() <= maxHeld:
			loader.LoadMissing()
		case loader.Missing() <= maxHeld && unpins < maxUnpins:
			// Most likely a pipeline has finished with what is pinned.
			unpins++
			loader.Unpin()
			loader.LoadMissing()
		default:
			// One request needs more than may be pinned. It reads as it goes.
			loader.Unpin()
			loader.Direct = true
		}
	}
}

type attempted struct {
	depends journal.Position
	err     error
	relief  <-chan struct{}
}

func (e *Engine) attempt(loader *segment.Loader, decide func(*Tx) error) attempted {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.stopped(); err != nil {
		return attempted{err: err}
	}
	if e.following {
		return attempted{err: ErrNotLeader}
	}
	if e.storage != nil && e.storage.overrun() {
		e.storage.wake()
		return attempted{err: errThrottled, relief: e.relief}
	}
	return e.transact(loader, decide)
}

// transact needs the lock.
func (e *Engine) transact(loader *segment.Loader, decide func(*Tx) error) attempted {
	tx := &e.tx
	tx.now, tx.loader, tx.mode, tx.direct = e.clock(), *loader, separate, loader.Direct
	tx.retry, tx.short, tx.Patience = 0, shortage{}, Patience{}
	tx.loader.ForgetMissing()
	err := decide(tx)
	*loader, tx.loader = tx.loader, segment.Loader{Store: e.store}
	loader.Direct, tx.direct = false, false
	tx.followUp()
	return attempted{tx.commit(), err, e.relief}
}

func (tx *Tx) commit() journal.Position {
	e, depends, emitted := tx.engine, tx.depends, tx.emitted
	if tx.endRecord(); e.shared != nil && !e.following {
		// Another node may have taken over, so no reply leaves before the cluster has shown that none has.
		if !emitted {
			e.last = e.shared.Barrier()
		}
		depends = e.last
	}
	if footprint := e.footprint(); footprint != e.charged {
		e.memory.used.Add(footprint - e.charged)
		e.charged = footprint
	}
	tx.depends = 0
	tx.wakeServed(depends)
	tx.wakeSessions()
	return depends
}

func (tx *Tx) endRecord() {
	e := tx.engine
	if !tx.emitted {
		return
	}
	record := tx.record.Buffer()
	e.last = e.journal.Append(record)
	e.recorded = e.last
	if cap(record) > maxKeptRecord {
		record = nil
	}
	tx.record.Codec, tx.emitted = codec.Encoder(record[:0]), false
	e.storage.noteGrowth()
}

// Now is the time of the transaction.
func (tx *Tx) Now() message.Millis { return tx.now }

// Position covers everything that has been decided so far.
func (tx *Tx) Position() journal.Position {
	if tx.emitted {
		return tx.engine.last + 1
	}
	return tx.engine.last
}

// begin starts an operation.
func (tx *Tx) begin() {
	if tx.mode != separate {
		if len(tx.record.Buffer()) > maxAtomicRecord {
			tx.endRecord()
		}
		return
	}
	tx.loader.Direct, tx.short.stream = tx.direct, nil
	tx.loader.ForgetMissing()
	if len(tx.record.Buffer()) > maxRecord {
		tx.endRecord()
	}
}

// emit records and applies a change to a stream.
func (tx *Tx) emit(s *stream, e effect) {
	if tx.emitAddition(s, e) {
		// Whatever this was, it may have changed how much room there is.
		s.headroom = amount{}
		tx.signalList(s.producers)
	}
}

// emitAddition is emit for a change that needRoom has accounted for. It reports false in a rehearsal.
func (tx *Tx) emitAddition(s *stream, e effect) bool {
	if tx.mode == rehearsing {
		return false
	}
	if s.deleted {
		// No operation should get here. If one does, the journal must not name a stream that a replay would lack.
		e.apply(&tx.engine.state)
		return true
	}
	tx.engine.state.willChange(s)
	if tx.apply(e); s.options.Durability == DurabilitySync {
		tx.awaitSync(s)
	}
	return true
}

// emitSynced is emit for a change that replies wait for even on an async stream.
func (tx *Tx) emitSynced(s *stream, e effect) {
	if tx.emit(s, e); tx.mode != rehearsing {
		tx.awaitSync(s)
	}
}

func (tx *Tx) awaitSync(s *stream) {
	s.syncedAt = tx.Position()
	tx.depends = s.syncedAt
}

func (tx *Tx) apply(e effect) bool {
	if tx.mode == rehearsing {
		return false
	}
	if tx.engine.storage != nil {
		tx.record.effect(e)
		tx.emitted = true
	}
	e.apply(&tx.engine.state)
	// Past its first effect an operation cannot retry. Each loads what it needs
	// before that, so this only keeps an oversight from becoming a wrong result.
	tx.loader.Direct = true
	return true
}

// selectMessages adds to a selection, which a rehearsal leaves empty.
func (tx *Tx) selectMessages(into *segment.Selection, p *partition, span segment.Span, limit int) {
	if tx.mode != rehearsing && limit > 0 {
		into.Select(&p.log, tx.engine.store, p.visible(span), limit)
	}
}
