package engine

import (
	"cmp"
	"container/list"
	"context"
	"errors"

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
	// ticket orders those that wait for room, over all streams.
	ticket   uint64
	shortage shortage
	// hadTurn is for a Try that has got some room and wants more, which sends it to the back.
	hadTurn bool
}

// shortage is the room that an operation has to wait for.
type shortage struct {
	stream *stream
	// whole marks an atomic step, which keeps its place in every stream that it has found full.
	whole bool
	// frees means that it also makes room, and so need not wait for those ahead of it.
	frees bool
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
	// freeing means that some waiter has been one that frees room.
	freeing bool
	ready   bool
	timer   timer
}

// Wait queues w. Call it in the transaction whose last operation failed with
// ErrMustWait, or else found nothing in keys, which need not exist. The keys must
// stay valid until the wait is over. After that w may be queued again.
func (tx *Tx) Wait(keys []Key, w *Waiter) {
	w.Position, w.Err, w.keys, w.patience, w.ticket = 0, nil, keys, tx.Patience, 0
	tx.enqueue(w)
}

func (tx *Tx) enqueue(w *Waiter) {
	if len(w.places) == 0 {
		w.since = tx.now
	}
	if w.shortage, tx.short = tx.short, (shortage{}); w.shortage.stream == nil {
		w.ticket, w.patience.Since = 0, 0
		for _, key := range w.keys {
			tx.join(key.stream(), w)
		}
	} else {
		if w.ticket == 0 {
			tx.engine.tickets++
			w.ticket, w.patience.Since = tx.engine.tickets, cmp.Or(w.patience.Since, tx.now)
		}
		s := w.shortage.stream
		s.producers = tx.join(Key{partition: -int(s.id)}, w)
		s.producers.full, s.producers.freeing = s, s.producers.freeing || w.shortage.frees
		s.flow.waits++
	}
	if len(w.places) > 0 {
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
	before := l.waiters.Back()
	for before != nil && before.Value.(*Waiter).ticket > w.ticket {
		before = before.Prev()
	}
	switch {
	case before == nil:
		w.places = append(w.places, waitPlace{l, l.waiters.PushFront(w)})
	case before.Value.(*Waiter) == w:
		return l
	default:
		w.places = append(w.places, waitPlace{l, l.waiters.InsertAfter(w, before)})
	}
	l.classes[w.Class]++
	return l
}

// waitsAhead reports whether an earlier producer than this one is waiting for room.
func (tx *Tx) waitsAhead(s *stream) bool {
	return s.producers != nil && (tx.ticket == 0 || s.producers.waiters.Front().Value.(*Waiter).ticket < tx.ticket)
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
func (tx *Tx) Cancel(w *Waiter) bool { return tx.leave(w, nil) }

// leave is dequeue that gives the next producers their turn, except in a list that is being served.
func (tx *Tx) leave(w *Waiter, serving *waitList) bool {
	for _, place := range w.places {
		if l := place.list; l.full != nil && l != serving && l.waiters.Len() > 1 {
			tx.signalList(l)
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
	if q := p.stream.queue; q != nil {
		tx.signalQueue(q)
	}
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
// one: it serves waiters and subscribers, and moves dead letters. The end of a transaction does so too.
func (tx *Tx) FollowUp() {
	if tx.hasFollowUp() {
		loader, direct := tx.loader, tx.direct
		tx.direct = false
		tx.followUp()
		tx.loader, tx.direct = loader, direct
	}
}

func (tx *Tx) hasFollowUp() bool {
	return len(tx.signalled)+len(tx.ready)+len(tx.burying)+len(tx.queues) > 0
}

// followUp leaves whatever has to retry to the timers' goroutine, so that this
// request is not held up by the loading.
func (tx *Tx) followUp() {
	for tx.hasFollowUp() {
		for i := 0; i < len(tx.burying); i++ {
			l := tx.burying[i]
			if l.burying, tx.loader = false, (segment.Loader{Store: tx.engine.store}); tx.bury(l) != nil {
				tx.scheduleTending(l, tx.now)
			}
		}
		clear(tx.burying)
		tx.burying = tx.burying[:0]
		tx.dispatchSignalled()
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
	defer func(patience Patience) { tx.Patience, tx.ticket, tx.short = patience, 0, shortage{} }(tx.Patience)
	fruitless, held := make(map[string]bool), false
	for element := l.waiters.Front(); element != nil && len(fruitless) < len(l.classes) && (!held || l.freeing); {
		w := element.Value.(*Waiter)
		if element = element.Next(); fruitless[w.Class] || held && !w.shortage.frees {
			continue
		}
		tx.retry, tx.short, tx.Patience, tx.ticket = 0, shortage{}, w.patience, w.ticket
		switch done, err := w.Try(tx); {
		case IsRetry(err):
			return err
		case !undecided(done, err):
			tx.leave(w, l)
			w.Err, tx.served = err, append(tx.served, w)
		case w.hadTurn:
			tx.leave(w, l)
			w.hadTurn, w.ticket = false, 0
			tx.enqueue(w)
		case tx.short.stream != l.full && !tx.short.whole: // it now waits for something else
			tx.leave(w, l)
			tx.enqueue(w)
		default:
			if tx.short.stream != l.full && tx.short.stream != w.shortage.stream {
				tx.enqueue(w)
			}
			tx.scheduleRetry(l)
			if held = !thorough && l.full != nil; !thorough && w.Class != "" {
				fruitless[w.Class] = true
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
