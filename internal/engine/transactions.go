package engine

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/message"
)

// Producer is who writes a batch. A later epoch fences off the earlier ones.
type Producer struct {
	ID    int64
	Epoch int16
}

// NoProducer is one that has no ID yet.
func NoProducer() Producer { return Producer{-1, -1} }

// Transactor is a producer with a name that outlives it, and so can have transactions.
type Transactor struct {
	Name string
	Producer
}

const transactorLife = 7 * 24 * 60 * 60 * 1000

// NewProducer returns an ID that has never been used.
func (tx *Tx) NewProducer() Producer {
	st := &tx.engine.state
	tx.emitShared(&producerIssued{st.lastProducer + 1})
	return Producer{ID: st.lastProducer}
}

// emitShared is emit for a change that belongs to no one stream.
func (tx *Tx) emitShared(e effect) {
	if tx.apply(e) {
		tx.depends = tx.Position()
	}
}

// InitTransactor fences off whoever had a name before, and aborts their
// transaction. A caller that has been it already passes its Producer.
func (tx *Tx) InitTransactor(who Transactor, timeout time.Duration) (Producer, error) {
	tx.begin()
	tx.depends = tx.Position()
	t := tx.engine.state.transactors[who.Name]
	if t == nil {
		if err := tx.needMemory(shareGrowth, transactorCost+int64(len(who.Name))); err != nil {
			return Producer{}, err
		}
		next := transactorState{current: tx.NewProducer(), previous: NoProducer(), timeout: millis(timeout)}
		return tx.setTransactor(strings.Clone(who.Name), next), nil
	}
	if who.ID >= 0 && who.Producer != t.current && who.Producer != t.previous {
		return Producer{}, fmt.Errorf("%w: another producer has taken the name", ErrFenced)
	}
	tx.abort(t)
	next := transactorState{current: tx.successor(t.current), previous: who.Producer, timeout: millis(timeout)}
	return tx.setTransactor(t.name, next), nil
}

func (tx *Tx) successor(p Producer) Producer {
	if p.Epoch >= math.MaxInt16-1 {
		return tx.NewProducer()
	}
	return Producer{p.ID, p.Epoch + 1}
}

func (tx *Tx) setTransactor(name string, next transactorState) Producer {
	next.usedAt = tx.now
	tx.emitShared(&transactorSet{name, next})
	tx.watchTransactor(tx.engine.state.transactors[name])
	return next.current
}

func (tx *Tx) openTransactor(who Transactor) (*transactor, error) {
	// What it has been told before may not have been committed yet.
	tx.depends = tx.Position()
	switch t := tx.engine.state.transactors[who.Name]; {
	case t == nil || t.current.ID != who.ID && t.previous.ID != who.ID:
		return nil, ErrUnknownProducer
	case t.current != who.Producer:
		return t, fmt.Errorf("%w: its transaction timed out, or another producer has taken its name", ErrFenced)
	default:
		return t, nil
	}
}

func (tx *Tx) transactorFor(b *Batch, p *partition) (*transactor, error) {
	t, err := tx.openTransactor(Transactor{b.Transactor, Producer{b.Producer(), b.Epoch()}})
	if err != nil {
		return nil, err
	}
	if _, enlisted := t.partitions[refTo(p)]; !enlisted && !b.Enlist {
		return nil, fmt.Errorf("%w: the partition has not been added to it", ErrNoTransaction)
	}
	return t, nil
}

// Enlist begins a transaction, unless one is open, and adds partitions to it. With
// none, it allows the transaction to hold commits.
func (tx *Tx) Enlist(who Transactor, keys ...Key) error {
	tx.begin()
	t, err := tx.openTransactor(who)
	if err != nil {
		return err
	}
	partitions := make([]*partition, len(keys))
	for i, key := range keys {
		if partitions[i], err = tx.openPartition(key); err != nil {
			return err
		}
	}
	if len(partitions) == 0 {
		tx.enlist(t, commitsRef())
	}
	for _, p := range partitions {
		tx.enlist(t, refTo(p))
	}
	return nil
}

func (tx *Tx) ensureOpen(t *transactor) {
	if t.phase != phaseOpen {
		tx.setTransactor(t.name, transactorState{current: t.current, previous: NoProducer(), timeout: t.timeout, phase: phaseOpen})
	}
}

// commitsRef stands among a transaction's partitions for the place where commits are kept.
func commitsRef() partitionRef { return partitionRef{} }

func (tx *Tx) enlist(t *transactor, ref partitionRef) {
	tx.ensureOpen(t)
	if _, enlisted := t.partitions[ref]; !enlisted {
		tx.emitShared(&partitionEnlisted{t, ref})
	}
}

// HoldCommit makes a CommitOffset part of a transaction, which it begins if begin is set.
func (tx *Tx) HoldCommit(who Transactor, begin bool, key Key, group string, commit Commit) error {
	p, err := tx.openPartition(key)
	if err != nil {
		return err
	}
	t, err := tx.openTransactor(who)
	if err != nil {
		return err
	}
	if _, enlisted := t.partitions[commitsRef()]; !enlisted && !begin {
		return ErrNoTransaction
	}
	if err := tx.admitCommit(p, group, commit); err != nil {
		return err
	}
	tx.ensureOpen(t)
	tx.emitShared(&commitHeld{t, commitPlace{refTo(p), strings.Clone(group)}, commit})
	return nil
}

// EndTransaction commits or aborts in one step. With renew it also moves the
// producer to its next epoch, so that no late request can get into the next one.
func (tx *Tx) EndTransaction(who Transactor, commit, renew bool) (Producer, error) {
	tx.begin()
	outcome := phaseAborted
	if commit {
		outcome = phaseCommitted
	}
	t, err := tx.openTransactor(who)
	switch {
	case t != nil && t.phase == outcome && (renew && who.Producer == t.previous || !renew && err == nil):
		return t.current, nil // it did not hear the answer
	case err != nil:
		return who.Producer, err
	case t.phase != phaseOpen && (commit || !renew):
		return who.Producer, ErrNoTransaction
	case !commit:
		tx.abort(t)
	default:
		if err := tx.commitTransaction(t); err != nil {
			return who.Producer, err
		}
	}
	next := transactorState{current: t.current, previous: NoProducer(), timeout: t.timeout, phase: outcome}
	if renew {
		next.current, next.previous = tx.successor(t.current), t.current
	}
	return tx.setTransactor(t.name, next), nil
}

func (tx *Tx) commitTransaction(t *transactor) (err error) {
	st := &tx.engine.state
	cursors := make(map[commitPlace]cursor, len(t.commits))
	for at, commit := range t.commits {
		if p := st.partitionAt(at.partitionRef); p != nil {
			if cursors[at], err = tx.cursorOf(p, commit); err != nil {
				return err
			}
		}
	}
	for at, to := range cursors {
		tx.commitOffset(st.partitionAt(at.partitionRef), at.group, t.commits[at], to)
	}
	tx.closeTransaction(t)
	return nil
}

// abort removes what the open transaction wrote, if there is one. No reader then has to filter it.
func (tx *Tx) abort(t *transactor) {
	for ref := range t.partitions {
		if p := tx.engine.state.partitionAt(ref); p != nil {
			tx.remove(p, RemovedAborted, message.ID{}, p.open[t.current.ID]...)
		}
	}
	tx.closeTransaction(t)
}

func (tx *Tx) closeTransaction(t *transactor) {
	for ref := range t.partitions {
		if p := tx.engine.state.partitionAt(ref); p != nil && p.open[t.current.ID] != nil {
			tx.emitSynced(p.stream, &writesClosed{p, t.current.ID})
			// A limit that cannot be enforced now will be at the next append.
			_ = tx.afterAppend(p, false)
		}
	}
}

func (tx *Tx) watchTransactor(t *transactor) {
	if t.timer.fire == nil {
		t.timer.fire = func(tx *Tx) error {
			tx.begin()
			switch {
			case tx.now < t.deadline():
				tx.watchTransactor(t)
			case t.phase == phaseOpen:
				tx.abort(t)
				tx.setTransactor(t.name, transactorState{current: tx.successor(t.current), previous: t.current, timeout: t.timeout, phase: phaseAborted})
			default:
				tx.emitShared(&transactorForgotten{t})
			}
			return nil
		}
	}
	tx.schedule(&t.timer, t.deadline())
}

func (t *transactor) deadline() message.Millis {
	if t.phase == phaseOpen {
		return t.usedAt + t.timeout
	}
	return t.usedAt + transactorLife
}
