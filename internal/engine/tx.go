package engine

import (
	"context"
	"errors"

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
)

// Tx is the engine while its lock is held. It is valid only inside the function
// that was given it. Operations are not undone when that function fails.
type Tx struct {
	engine *Engine
	now    message.Millis
	loader segment.Loader
	mode   mode
	// planned adds up what a rehearsal would have needed.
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
	// retry is when the operations that found nothing would find something, or 0.
	retry message.Millis

	// The commonest effects and their slices are reused, so that they allocate nothing.
	scratch struct {
		appended  appended
		payload   [1]message.Payload
		delivered delivered
		dropped   pendingDropped
		removed   removed
		spans     []segment.Span
	}
}

type mode uint8

const (
	separate   mode = iota // each operation succeeds, fails or retries by itself
	rehearsing             // operations decide, and their effects are dropped
	atomically             // operations were admitted as a whole, and never retry
)

type plan struct {
	memory, disk int64
	share        share
}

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
		case !IsRetry(result.err):
			return depends, result.err
		case ctx.Err() != nil:
			return depends, ctx.Err()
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
	if e.storage != nil && e.storage.overrun() {
		e.storage.wake()
		return attempted{err: errThrottled, relief: e.relief}
	}
	tx := &e.tx
	tx.now, tx.loader, tx.mode, tx.direct, tx.retry = clock(), *loader, separate, loader.Direct, 0
	tx.loader.ForgetMissing()
	err := decide(tx)
	*loader, tx.loader = tx.loader, segment.Loader{Store: e.store}
	loader.Direct, tx.direct = false, false
	tx.serveWaiters()
	return attempted{tx.commit(), err, e.relief}
}

func (tx *Tx) commit() journal.Position {
	e, depends := tx.engine, tx.depends
	tx.endRecord()
	if footprint := e.footprint(); footprint != e.charged {
		e.memory.used.Add(footprint - e.charged)
		e.charged = footprint
	}
	tx.depends = 0
	tx.wakeServed(depends)
	return depends
}

func (tx *Tx) endRecord() {
	e := tx.engine
	if !tx.emitted {
		return
	}
	record := tx.record.Buffer()
	e.last = e.journal.Append(record)
	if cap(record) > maxKeptRecord {
		record = nil
	}
	tx.record.Codec, tx.emitted = codec.Encoder(record[:0]), false
	e.storage.noteGrowth()
}

// Atomically runs operations so that none of them retries, or is refused for
// lack of room, after another has taken effect.
//
// rehearse must call the same operations as run, and do nothing else. There they
// change nothing and their results mean nothing; they only show what to load and
// how much room to find. If Atomically returns an error, run was not called.
func (tx *Tx) Atomically(rehearse, run func()) error {
	tx.begin()
	tx.mode, tx.planned = rehearsing, plan{share: shareConsumers}
	rehearse()
	tx.mode = separate
	if tx.loader.Missing() > 0 {
		return segment.ErrCold
	}
	if tx.planned.disk > 0 {
		if err := tx.needDisk(tx.planned.disk); err != nil {
			return err
		}
	}
	if tx.planned.memory > 0 {
		if err := tx.needMemory(tx.planned.share, tx.planned.memory); err != nil {
			return err
		}
	}
	// An operation can need a block that the rehearsal could not foresee, because
	// of an earlier one. That rare read is made under the lock.
	tx.mode, tx.loader.Direct = atomically, true
	run()
	tx.mode = separate
	return nil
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
		return
	}
	tx.loader.Direct = tx.direct
	tx.loader.ForgetMissing()
	if len(tx.record.Buffer()) > maxRecord {
		tx.endRecord()
	}
}

// emit records and applies a change to a stream.
func (tx *Tx) emit(s *stream, e effect) {
	if tx.apply(e) {
		s.frozen = nil
		if s.options.Durability == DurabilitySync {
			tx.awaitSync(s)
		}
	}
}

// emitSynced is emit for a change that replies wait for even on an async stream.
func (tx *Tx) emitSynced(s *stream, e effect) {
	if tx.apply(e) {
		s.frozen = nil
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
		kind := e.kind()
		codec.Number(&tx.record.Codec, &kind)
		e.code(&tx.record)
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
		into.Select(&p.log, tx.engine.store, span, limit)
	}
}
