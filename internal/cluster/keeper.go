package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/journal"
)

// keepEngine opens the engine, has it follow and perhaps lead, and opens it again when its state is no longer the cluster's.
func (r *replica) keepEngine() {
	var broken *generation
	for r.ctx.Err() == nil {
		r.mu.Lock()
		g, empty := r.generation, r.log.base.Index == 0
		r.applied = r.log.base.Index
		r.mu.Unlock()
		if empty || broken != nil && *broken == g {
			r.awaitNews()
			continue
		}
		if err := r.runEngine(g); errors.Is(err, disk.ErrDamaged) {
			r.noteDamage(err)
			if broken = &g; r.isAlone() {
				r.end(fmt.Errorf("%w: %s, and there is no other copy", engine.ErrFailed, err.Error()))
			}
		} else if err != nil {
			r.end(err)
		}
	}
}

func (r *replica) isAlone() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.hard.commit <= r.committed && len(r.roster.Members) == 1
}

func (r *replica) awaitNews() {
	select {
	case <-r.news:
	case <-r.ctx.Done():
	}
}

func (r *replica) runEngine(g generation) error {
	l := &ledger{work: r.work, release: func(through journal.Position) { r.compact(g, through) }, syncs: r.syncs}
	options := r.Engine
	options.Replica = &engine.Replica{
		Directory: r.directory,
		Journal:   l.startAfter,
		OnDamage: func(err error) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.spawn(func() { r.noteDamage(err) })
		},
	}
	e, err := engine.Open(g.in(r.Dir), options)
	if err != nil {
		return err
	}
	r.setEngine(e)
	ctx, stop := context.WithCancel(r.ctx)
	scrubbed := make(chan struct{})
	go func() {
		defer close(scrubbed)
		r.keepScrubbing(ctx, e)
	}()
	leads, err := r.follow(e, l, g)
	if leads {
		err = r.lead(e, l)
	}
	// A follower that is stopping may as well checkpoint. Any other state is to be forgotten.
	if leads || err != nil || r.ctx.Err() == nil {
		l.Fail(engine.ErrOutcomeUnknown)
		l.Finish() // or a checkpoint would wait for ever for its records to commit
	}
	stop()
	<-scrubbed
	r.setEngine(nil)
	if closed := e.Close(); err == nil && !errors.Is(closed, engine.ErrNotLeader) && !errors.Is(closed, engine.ErrOutcomeUnknown) {
		err = closed
	}
	return err
}

func (r *replica) setEngine(e *engine.Engine) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.engine = e
	r.announce()
}

func (r *replica) syncs() journal.Latency {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.files.Syncs()
}

// follow applies committed entries until the engine is to lead, or its generation is over.
func (r *replica) follow(e *engine.Engine, l *ledger, g generation) (leads bool, err error) {
	for swept := false; r.ctx.Err() == nil; {
		r.mu.Lock()
		batches, through := r.unapplied()
		over, votes := r.generation != g, r.votes()
		leads = !over && len(batches) == 0 && r.beginLeading(l)
		r.mu.Unlock()
		if over || leads {
			return leads, nil
		}
		if votes && !swept {
			swept = true
			r.sweep(g)
		}
		for _, b := range batches {
			if err := applyBatch(r.ctx, e, l, b); err != nil {
				return false, unlessEnded(r.ctx, err)
			}
		}
		if len(batches) > 0 {
			r.mu.Lock()
			r.applied, r.advancedAt = max(r.applied, through), time.Now()
			r.mu.Unlock()
			continue
		}
		select {
		case <-r.news:
		case <-r.ctx.Done():
		case <-e.Failed():
			return false, nil // closing it says why
		}
	}
	return false, nil
}

func unlessEnded(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// votes reports that the node has a whole copy, and counts in the majority.
func (r *replica) votes() bool {
	m := r.roster.withID(r.id)
	return m != nil && m.Voter && !r.damaged
}

// sweep deletes the copies before the current one, which have been kept in case they were the last.
func (r *replica) sweep(current generation) {
	if err := removeGenerations(r.Dir, func(g generation) bool { return g < current }); err != nil {
		r.Logger.Warn("cannot delete an old copy of the cluster's data", "error", err)
	}
}

// unapplied needs the lock. It passes over the entries that have no records.
func (r *replica) unapplied() (batches []batch, through uint64) {
	const perRound = 64
	for through = max(r.applied, r.log.base.Index); through < r.committed && len(batches) < perRound; {
		through++
		if b := r.log.at(through).batch(); len(b) > 0 {
			batches = append(batches, b)
		}
	}
	if len(batches) == 0 {
		r.applied = through
	}
	return batches, through
}

func applyBatch(ctx context.Context, e *engine.Engine, l *ledger, b batch) error {
	switch has := l.Committed(); {
	case !b.known():
		return errors.New("an entry of the cluster's log has an unknown format; a later release may have written it")
	case b.last() <= has:
		return nil
	case b.previous() > has:
		return fmt.Errorf("%w: the state ends at record %d, and the cluster's log goes on after %d", disk.ErrDamaged, has, b.previous())
	}
	l.follow(b.last(), len(b)+entryShare)
	return e.Follow(ctx, b.records)
}

// beginLeading needs the lock. A leader decides nothing until it has applied its whole log, with an entry of its own term.
func (r *replica) beginLeading(l *ledger) bool {
	if r.leader != r.id || r.committed != r.log.last() || r.roster.Forming || r.unfit() || r.handover != nil {
		return false
	}
	last := r.log.markAt(r.committed)
	if last.Term != r.log.hard.term || last.Position != l.Committed() {
		return false
	}
	r.leading, r.leadingTerm, r.proposed = l, last.Term, 0
	return true
}

// lead serves clients until the term ends, or the lead is to be handed over.
func (r *replica) lead(e *engine.Engine, l *ledger) error {
	defer func() {
		r.mu.Lock()
		defer r.unlock()
		if r.stopLeading(); r.leader == r.id {
			r.govern()
		}
	}()
	if e.Lead() != nil {
		return nil // closing it says why
	}
	stopServing := r.Host.Lead(e)
	for r.keepsServing(l, e) {
		select {
		case <-r.news:
		case <-r.ctx.Done():
		case <-e.Failed():
		}
	}
	if l.Err() != nil {
		l.Finish()
	}
	// Otherwise the replies that have been decided still commit, and no client is left in doubt.
	stopServing()
	return nil
}

func (r *replica) keepsServing(l *ledger, e *engine.Engine) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	serves := r.leading == l && r.ctx.Err() == nil && r.handover == nil && !r.unfit()
	select {
	case <-e.Failed():
		serves = false
	default:
	}
	if serves != r.serving {
		r.serving = serves
		r.announce()
	}
	return serves
}
