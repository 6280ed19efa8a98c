package engine

import (
	"container/list"
	"context"
	"errors"
	"slices"

	"github.com/sluice/sluice/internal/journal"
	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/segment"
)

// Waiter is a request that cannot be answered yet: it found nothing to read, or
// no room. Waiters are tried oldest first, whenever something could help them.
type Waiter struct {
	// Try repeats the request, under the lock and on any goroutine. It is over once
	// it reports done, or fails with an error that is neither a retry nor
	// ErrMustWait. It must not call Wait or Cancel.
	Try func(tx *Tx) (done bool, err error)
	// Wake says that the wait is over. It is called once, under the lock, and must not block.
	Wake func()
	// Class, if set, is shared by readers that want the same thing from a key. Once
	// one has found nothing, the others are not tried.
	Class string
	// Name says who is waiting for room. It is called under the lock.
	Name func() string

	// Position and Err are set before Wake: what the reply has to wait for, and
	// Try's error or the one that stopped the engine.
	Position journal.Position
	Err      error

	keys     []Key
	patience Patience
	places   []waitPlace
	since    message.Millis
}

type waitPlace struct {
	list    *waitList
	element *list.Element
}

type waitList struct {
	key Key
	// full is the stream whose producers these are, or nil for a key's readers.
	full    *stream
	waiters list.List // of *Waiter
	classes map[string]int
	ready   bool
	timer   timer
}

// Wait queues w. Call it in the transaction whose last operation failed with
// ErrMustWait, or else found nothing in keys, which need not exist. The keys must
// stay valid until the wait is over. After that w may be queued again.
func (tx *Tx) Wait(keys []Key, w *Waiter) {
	w.Position, w.Err, w.keys, w.patience = 0, nil, keys, tx.Patience
	tx.enqueue(w)
}

func (tx *Tx) enqueue(w *Waiter) {
	if s := tx.full; s != nil {
		s.producers = tx.join(Key{partition: -int(s.id)}, w)
		s.producers.full, tx.full = s, nil
		s.flow.waits++
		if w.patience.Since == 0 {
			w.patience.Since = tx.now
		}
	} else {
		for _, key := range w.keys {
			tx.join(key.stream(), w)
		}
	}
	if w.since = tx.now; len(w.places) > 0 {
		tx.scheduleRetry(w.places[0].list)
	}
}

func (tx *Tx) join(key Key, w *Waiter) *waitList {
	l := tx.engine.waitLists[key]
	if l == nil {
		l = &waitList{key: key.clone(), classes: make(map[string]int, 1)}
		l.key.partition, l.timer.fire = key.partition, func(tx *Tx) error { return tx.serve(l, true) }
		tx.engine.waitLists[l.key] = l
	}
	if last := l.waiters.Back(); last == nil || last.Value.(*Waiter) != w {
		w.places = append(w.places, waitPlace{l, l.waiters.PushBack(w)})
		l.classes[w.Class]++
	}
	return l
}

// Until is Do for a request that may have to wait: it repeats w.Try until that is
// done or ctx ends. It sets w.Wake, and has no limit on waiting for room.
func (e *Engine) Until(ctx context.Context, w Waiter, keys ...Key) (journal.Position, error) {
	var waiting *Waiter
	var woken chan struct{}
	position, err := e.Do(ctx, func(tx *Tx) error {
		tx.Patience.Forever = true
		if done, err := w.Try(tx); !undecided(done, err) {
			return err
		}
		wake := make(chan struct{})
		woken, waiting = wake, &Waiter{Try: w.Try, Class: w.Class, Name: w.Name, Wake: func() { close(wake) }}
		tx.Wait(keys, waiting)
		return nil
	})
	if waiting == nil {
		return position, err
	}
	select {
	case <-woken:
	case <-ctx.Done():
		if e.Cancel(waiting) {
			return position, ctx.Err()
		}
	}
	return max(position, waiting.Position), waiting.Err
}

func undecided(done bool, err error) bool {
	if err != nil {
		return errors.Is(err, ErrMustWait)
	}
	return !done
}

// Cancel ends a wait. It reports false if the wait was already over, in which
// case Wake has been called and the result stands.
func (e *Engine) Cancel(w *Waiter) (queued bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.transact(&segment.Loader{Store: e.store}, func(tx *Tx) error {
		queued = tx.Cancel(w)
		return nil
	})
	return queued
}

// Cancel is Engine.Cancel inside a transaction.
func (tx *Tx) Cancel(w *Waiter) bool {
	for _, place := range w.places {
		if l := place.list; l.full != nil && l.waiters.Len() > 1 {
			tx.signalList(l) // the next in line may need less room
		}
	}
	return tx.dequeue(w)
}

func (tx *Tx) dequeue(w *Waiter) bool {
	e, queued := tx.engine, len(w.places) > 0
	for _, place := range w.places {
		l := place.list
		if l.full != nil {
			l.full.flow.waited += max(0, tx.now-w.since)
		}
		if l.classes[w.Class]--; l.classes[w.Class] == 0 {
			delete(l.classes, w.Class)
		}
		if l.waiters.Remove(place.element); l.waiters.Len() == 0 {
			delete(e.waitLists, l.key)
			e.timers.cancel(&l.timer)
			if l.full != nil {
				l.full.producers = nil
			}
		}
	}
	clear(w.places)
	w.places = w.places[:0]
	return queued
}

// retryAt is how an operation that has to wait says that time alone will change that.
func (tx *Tx) retryAt(at message.Millis) {
	if tx.retry == 0 || at < tx.retry {
		tx.retry = at
	}
}

func (tx *Tx) scheduleRetry(l *waitList) {
	if tx.retry != 0 {
		tx.schedule(&l.timer, tx.retry)
	}
	tx.retry = 0
}

// signal has a partition's readers tried after the operation.
func (tx *Tx) signal(p *partition) {
	if !p.signalled && tx.mode != rehearsing && len(tx.engine.waitLists) > 0 {
		p.signalled, tx.signalled = true, append(tx.signalled, p)
	}
}

func (tx *Tx) signalKey(key Key) {
	if tx.mode != rehearsing {
		tx.signalList(tx.engine.waitLists[key])
	}
}

func (tx *Tx) signalList(l *waitList) {
	if l != nil && !l.ready {
		l.ready, tx.ready = true, append(tx.ready, l)
	}
}

// FollowUp does what the operations so far have made possible, ahead of the next
// one: it serves waiters and moves dead letters. The end of a transaction does so too.
func (tx *Tx) FollowUp() {
	if len(tx.signalled)+len(tx.ready)+len(tx.burying) > 0 {
		loader, direct := tx.loader, tx.direct
		tx.direct = false
		tx.followUp()
		tx.loader, tx.direct = loader, direct
	}
}

// followUp leaves whatever has to retry to the timers' goroutine, so that this
// request is not held up by the loading.
func (tx *Tx) followUp() {
	for len(tx.signalled)+len(tx.ready)+len(tx.burying) > 0 {
		for _, l := range tx.burying {
			if l.burying, tx.loader = false, (segment.Loader{Store: tx.engine.store}); tx.bury(l) != nil {
				tx.scheduleTending(l, tx.now)
			}
		}
		clear(tx.burying)
		tx.burying = tx.burying[:0]
		for _, p := range tx.signalled {
			p.signalled = false
			p.stream.keys(p.stream.only(p), tx.signalKey)
		}
		clear(tx.signalled)
		tx.signalled = tx.signalled[:0]
		for i := 0; i < len(tx.ready); i++ {
			l := tx.ready[i]
			if l.ready, tx.loader = false, (segment.Loader{Store: tx.engine.store}); tx.serve(l, false) != nil {
				tx.schedule(&l.timer, tx.now)
			}
		}
		clear(tx.ready)
		tx.ready = tx.ready[:0]
	}
}

// serve stops at a waiter that has to retry, which thus keeps its turn. Unless
// it is thorough, as it must be when some waiter's time has come, it also passes
// over those that cannot do better than one before them.
func (tx *Tx) serve(l *waitList, thorough bool) error {
	defer func(patience Patience) { tx.Patience, tx.turn, tx.full = patience, nil, nil }(tx.Patience)
	tx.turn = l.full
	fruitless := make([]string, 0, 8)
	for element := l.waiters.Front(); element != nil && len(fruitless) < len(l.classes); {
		w := element.Value.(*Waiter)
		if element = element.Next(); slices.Contains(fruitless, w.Class) {
			continue
		}
		tx.retry, tx.full, tx.Patience = 0, nil, w.patience
		switch done, err := w.Try(tx); {
		case IsRetry(err):
			return err
		case !undecided(done, err):
			tx.dequeue(w)
			w.Err, tx.served = err, append(tx.served, w)
		case tx.full != l.full: // it now waits for something else
			tx.dequeue(w)
			tx.enqueue(w)
		default:
			if tx.scheduleRetry(l); l.full != nil && !thorough {
				return nil
			}
			if tx.turn = nil; !thorough && w.Class != "" && len(fruitless) < cap(fruitless) {
				fruitless = append(fruitless, w.Class)
			}
		}
	}
	return nil
}

func (tx *Tx) wakeServed(depends journal.Position) {
	for _, w := range tx.served {
		w.Position, w.keys = depends, nil
		w.Wake()
	}
	clear(tx.served)
	tx.served = tx.served[:0]
}

func (e *Engine) failWaiters(err error) {
	for _, l := range e.waitLists {
		for l.waiters.Len() > 0 {
			w := l.waiters.Front().Value.(*Waiter)
			e.tx.dequeue(w)
			w.Err = err
			w.Wake()
		}
	}
}
