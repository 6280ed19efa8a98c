package engine

import (
	"context"
	"errors"
	"hash/maphash"
	"time"

	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/segment"
)

const (
	compactEvery = 5 * time.Second
	// TombstoneLife is how long a reader has to see that a key was deleted.
	TombstoneLife = 24 * time.Hour
)

// noteDirty has a stream looked at by the next round of compaction, if it keeps only the latest.
func (tx *Tx) noteDirty(s *stream) {
	if e := tx.engine; s.options.Retain == RetainLatest && !s.dirty && tx.mode != rehearsing {
		s.dirty, e.dirty = true, append(e.dirty, s)
		select {
		case e.dirtied <- struct{}{}:
		default:
		}
	}
}

func (e *Engine) runCompaction(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-e.dirtied:
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(compactEvery):
		}
		var partitions []*partition
		_, err := e.Do(ctx, func(*Tx) error {
			for _, s := range e.dirty {
				s.dirty, partitions = false, append(partitions, s.partitions...)
			}
			e.dirty = nil
			return nil
		})
		for i := 0; i < len(partitions) && err == nil; i++ {
			if failure := e.compact(ctx, partitions[i]); failure != nil && ctx.Err() == nil && !errors.Is(failure, ErrNoStream) && !errors.Is(failure, ErrClosed) {
				e.options.Logger.Error("compaction failed", "error", failure)
			}
		}
	}
}

// compaction removes the messages of one partition that have a later one with the
// same key. It reads outside the lock, and each removal stands by itself, so a
// crash only leaves some for next time.
type compaction struct {
	addressed offsetRange
	engine    *Engine
	partition *partition
	seeds     [2]maphash.Seed
	// clean is where earlier rounds ended.
	clean  message.Offset
	latest map[[2]uint64]message.Offset
}

// compact waits until a partition has as much new as it has compacted, so that
// the work stays in proportion to what is written.
func (e *Engine) compact(ctx context.Context, p *partition) error {
	c := compaction{engine: e, partition: p, seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}}
	var dirty segment.Span
	err := c.do(ctx, func(*Tx) error {
		dirty = p.visible(segment.Span{Start: p.compacted, End: p.log.Span().End}).Within(p.log.Span())
		if c.addressed = p.addressed; dirty.Amount().Bytes*2 < p.log.Live().Bytes {
			dirty = segment.Span{}
		}
		return nil
	})
	for c.clean = dirty.Start.Offset; err == nil && !dirty.Empty(); {
		dirty.Start, err = c.pass(ctx, dirty)
	}
	return err
}

func (c *compaction) do(ctx context.Context, decide func(*Tx) error) error {
	_, err := c.engine.Do(ctx, func(tx *Tx) error {
		if s := c.partition.stream; s.deleted || s.options.Retain != RetainLatest {
			return ErrNoStream
		}
		return decide(tx)
	})
	return err
}

// pass deals with as many of the dirty messages as its map of keys can hold, and says where they end.
func (c *compaction) pass(ctx context.Context, dirty segment.Span) (end segment.Mark, err error) {
	const bytesPerKey = 64
	maxKeys := int(min(32<<20, c.engine.memory.limit/16) / bytesPerKey)
	if tuned := c.engine.options.Tuning.CompactionKeys; tuned > 0 {
		maxKeys = tuned
	}
	c.latest, end = make(map[[2]uint64]message.Offset), dirty.End
	err = c.read(ctx, dirty, nil, func(m *message.Stored, span segment.Span) bool {
		if len(c.latest) == maxKeys {
			end = span.Start
			return false
		}
		// A redriven message is an old one, for one group, and so replaces nothing.
		if key := m.Payload.Key(); key != nil && c.addressed.addressee(m.Offset, m.Payload) == nil {
			c.latest[c.hash(key)] = m.Offset
		}
		return true
	})
	if err != nil {
		return end, err
	}
	var dead []segment.Span
	remove := func(tx *Tx) {
		tx.remove(c.partition, RemovedCompacted, message.ID{}, dead...)
		dead = dead[:0]
	}
	oldest := c.engine.clock() - millis(TombstoneLife)
	err = c.read(ctx, segment.Span{End: end}, remove, func(m *message.Stored, span segment.Span) bool {
		key := m.Payload.Key()
		// A tombstone must outlast the round that removes what it deletes.
		if key != nil && (c.latest[c.hash(key)] > m.Offset || m.Offset < c.clean && m.Time < oldest && m.Record().Body == nil) {
			dead = segment.AppendSpan(dead, span)
		}
		return true
	})
	if err != nil {
		return end, err
	}
	return end, c.do(ctx, func(tx *Tx) error {
		tx.emit(c.partition.stream, &compactedTo{c.partition, end})
		return nil
	})
}

func (c *compaction) hash(key []byte) [2]uint64 {
	return [2]uint64{maphash.Bytes(c.seeds[0], key), maphash.Bytes(c.seeds[1], key)}
}

// read visits the live messages of a span, a page at a time. It calls between, if
// set, under the lock before each page and after the last.
func (c *compaction) read(ctx context.Context, span segment.Span, between func(*Tx), visit func(*message.Stored, segment.Span) bool) error {
	const pageSize = 4096
	var page Selection
	defer page.Release()
	for {
		page.Release()
		if err := c.do(ctx, func(tx *Tx) error {
			if between != nil {
				between(tx)
			}
			tx.selectMessages(&page, c.partition, span, pageSize)
			return ctx.Err()
		}); err != nil || page.Len() == 0 {
			return err
		}
		for page.Len() > 0 {
			run, err := page.NextRun(1)
			if err != nil {
				return err
			}
			m, err := page.Message(run, run.From)
			if err != nil || !visit(&m, run.Span(run.From)) {
				return err
			}
			span.Start = run.Mark(run.To)
		}
	}
}

type compactedTo struct {
	partition *partition
	end       segment.Mark
}

func (*compactedTo) kind() effectKind { return kindCompactedTo }

func (e *compactedTo) code(c *coder) {
	c.partition(&e.partition)
	e.end.Code(&c.Codec, segment.Mark{})
}

func (e *compactedTo) apply(*state) { e.partition.compacted = e.end }
