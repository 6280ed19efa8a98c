package engine

import (
	"container/list"
	"context"

	"github.com/sluice/sluice/internal/journal"
	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/segment"
)

// Waiter is a request that cannot be answered yet. Waiters on a key are tried
// oldest first, whenever something happens there that could help them.
type Waiter struct {
	// Try repeats the request, under the lock and on any goroutine. It is over once
	// it reports done or fails with an error that is not a retry. It must not call
	// Wait or Cancel.
	Try func(tx *Tx) (done bool, err error)
	// Wake says that the wait is over. It is called once, under the lock, and must not block.
	Wake func()

	// Position and Err are set before Wake: what the reply has to wait for, and
	// Try's error or the one that stopped the engine.
	Position journal.Position
	Err      error

	places []waitPlace
}

type waitPlace struct {
	list    *waitList
	element *list.Element
}

type waitList struct {
	key     Key
	waiters list.List // of *Waiter
	ready   bool
	timer   timer
}

// Wait queues w on keys, which need not exist. Call it in the transaction whose
// last operations found nothing. A waiter that is over may be queued again.
func (tx *Tx) Wait(keys []Key, w *Waiter) {
	e := tx.engine
	w.Position, w.Err = 0, nil
	for _, key := range keys {
		l := e.waitLists[key.stream()]
		if l == nil {
			l = &waitList{key: key.clone()}
			l.timer.fire = func(tx *Tx) error { return tx.serve(l) }
			e.waitLists[l.key] = l
		}
		if last := l.waiters.Back(); last == nil || last.Value.(*Waiter) != w {
			w.places = append(w.places, waitPlace{l, l.waiters.PushBack(w)})
		}
	}
	tx.scheduleRetry(w)
}

// Until is Do for a request that may have to wait: it repeats try, as a Waiter
// on keys, until that is done or ctx ends.
func (e *Engine) Until(ctx context.Context, keys []Key, try func(*Tx) (done bool, err error)) (journal.Position, error) {
	var w *Waiter
	var woken chan struct{}
	position, err := e.Do(ctx, func(tx *Tx) error {
		done, err := try(tx)
		if !done && err == nil {
			woken = make(chan struct{})
			w = &Waiter{Try: try, Wake: func() { close(woken) }}
			tx.Wait(keys, w)
		}
		return err
	})
	if w == nil {
		return position, err
	}
	select {
	case <-woken:
	case <-ctx.Done():
		if e.Cancel(w) {
			return position, ctx.Err()
		}
	}
	return max(position, w.Position), w.Err
}

// Cancel ends a wait. It reports false if the wait was already over, in which
// case Wake has been called and the result stands.
func (e *Engine) Cancel(w *Waiter) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.dequeue(w)
}

// Cancel is Engine.Cancel inside a transaction.
func (tx *Tx) Cancel(w *Waiter) bool { return tx.engine.dequeue(w) }

func (e *Engine) dequeue(w *Waiter) bool {
	queued := len(w.places) > 0
	for _, place := range w.places {
		l := place.list
		if l.waiters.Remove(place.element); l.waiters.Len() == 0 {
			delete(e.waitLists, l.key)
			e.timers.cancel(&l.timer)
		}
	}
	clear(w.places)
	w.places = w.places[:0]
	return queued
}

// retryAt is how an operation that found nothing says that time alone will change that.
func (tx *Tx) retryAt(at message.Millis) {
	if tx.retry == 0 || at < tx.retry {
		tx.retry = at
	}
}

func (tx *Tx) scheduleRetry(w *Waiter) {
	if tx.retry != 0 && len(w.places) > 0 {
		tx.schedule(&w.places[0].list.timer, tx.retry)
	}
	tx.retry = 0
}

// signal has a partition's waiters tried at the end of the transaction.
func (tx *Tx) signal(p *partition) {
	if !p.signalled && tx.mode != rehearsing && len(tx.engine.waitLists) > 0 {
		p.signalled, tx.signalled = true, append(tx.signalled, p)
	}
}

func (tx *Tx) signalKey(key Key) {
	if l := tx.engine.waitLists[key]; l != nil && !l.ready {
		l.ready, tx.ready = true, append(tx.ready, l)
	}
}

// ServeWaiters lets waiters act on what has happened so far, ahead of the next
// operation. Otherwise they do so when the transaction ends.
func (tx *Tx) ServeWaiters() {
	if len(tx.signalled)+len(tx.ready) > 0 {
		loader, direct := tx.loader, tx.direct
		tx.direct = false
		tx.serveWaiters()
		tx.loader, tx.direct = loader, direct
	}
}

// serveWaiters goes on until waiters stop making each other ready.
func (tx *Tx) serveWaiters() {
	for len(tx.signalled)+len(tx.ready) > 0 {
		for _, p := range tx.signalled {
			p.signalled = false
			p.stream.keys(p.stream.only(p), tx.signalKey)
		}
		clear(tx.signalled)
		tx.signalled = tx.signalled[:0]
		for i := 0; i < len(tx.ready); i++ {
			l := tx.ready[i]
			l.ready, tx.loader = false, segment.Loader{Store: tx.engine.store}
			if tx.serve(l) != nil {
				// The timers' goroutine does the loading, so that this request is not held up.
				tx.schedule(&l.timer, tx.now)
			}
		}
		clear(tx.ready)
		tx.ready = tx.ready[:0]
	}
}

// serve stops at a waiter that has to retry, which thus keeps its turn.
func (tx *Tx) serve(l *waitList) error {
	for element := l.waiters.Front(); element != nil; {
		w, next := element.Value.(*Waiter), element.Next()
		tx.retry = 0
		switch done, err := w.Try(tx); {
		case IsRetry(err):
			return err
		case done || err != nil:
			tx.engine.dequeue(w)
			w.Err, tx.served = err, append(tx.served, w)
		default:
			tx.scheduleRetry(w)
		}
		element = next
	}
	return nil
}

func (tx *Tx) wakeServed(depends journal.Position) {
	for _, w := range tx.served {
		w.Position = depends
		w.Wake()
	}
	clear(tx.served)
	tx.served = tx.served[:0]
}

func (e *Engine) failWaiters(err error) {
	for _, l := range e.waitLists {
		for l.waiters.Len() > 0 {
			w := l.waiters.Front().Value.(*Waiter)
			e.dequeue(w)
			w.Err = err
			w.Wake()
		}
	}
}
