package engine

import (
	"maps"
	"runtime"
	"slices"

	"github.com/tidwall/btree"

	"github.com/sluice/sluice/internal/segment"
)

// view is the state at one position, to be read without the lock.
type view struct {
	checkpoint
	streams []*stream
	texts   []*btree.Map[streamID, *text]
	// shared would make again what belongs to no stream.
	shared []effect
	// partitions are the live ones, and logs their frozen logs, in the same order.
	partitions []*partition
	logs       []*segment.Log
	written    int64
	freed      int64
	footprint  int64
}

// frozenStream is what a checkpoint stores of a stream.
type frozenStream struct {
	stream
	// live is the partitions that its logs were copied from.
	live      []*partition
	queueKept *queueRecord
}

// freezing is a view whose position is fixed, and whose streams are yet to be copied.
// Whoever changes one of them first copies it, so no one pause grows with their number.
type freezing struct {
	*view
	count      int
	namespaces []*btree.Map[streamID, *stream]
	// routes follows the queues in the view's shared effects, since it refers to them.
	routes []effect
}

func (e *Engine) freeze() *view { return e.finishFreezing(e.beginFreezing()) }

// beginFreezing must be followed by finishFreezing before it is called again.
func (e *Engine) beginFreezing() freezing {
	e.mu.Lock()
	defer e.mu.Unlock()
	st := &e.state
	st.epoch++
	f := freezing{view: &view{written: e.journal.Written(), freed: st.freed, footprint: st.footprint}, count: len(st.streams), routes: st.sharedEffects(nil)}
	f.position, f.lastStream, f.removed = e.recorded, st.lastStream, st.removed
	f.shared = []effect{&identitySet{st.identity}, &producerIssued{st.lastProducer}}
	for _, t := range st.transactors {
		f.shared = append(f.shared, t.effects()...)
	}
	for _, name := range slices.Sorted(maps.Keys(st.namespaces)) {
		ns := st.namespaces[name]
		f.namespaces, f.texts = append(f.namespaces, ns.byID.Copy()), append(f.texts, ns.textsByID.Copy())
	}
	return f
}

func (e *Engine) finishFreezing(f freezing) *view {
	live := make([]*stream, 0, f.count)
	for _, byID := range f.namespaces {
		live = append(live, byID.Values()...)
	}
	copies := make([]*frozenStream, len(live))
	e.inTurns(len(live), func(i int) {
		s := live[i]
		e.state.keep(s)
		copies[i], s.kept = s.kept, nil
	})
	v := f.view
	v.streams, v.partitions, v.logs = make([]*stream, len(copies)), make([]*partition, 0, len(copies)), make([]*segment.Log, 0, len(copies))
	for i, frozen := range copies {
		v.streams[i], v.partitions = &frozen.stream, append(v.partitions, frozen.live...)
		for p := range frozen.logs {
			v.logs = append(v.logs, &p.log)
		}
		if frozen.queueKept != nil {
			v.shared = append(v.shared, &queueSet{&frozen.stream, *frozen.queueKept})
		}
	}
	v.shared = append(v.shared, f.routes...)
	return v
}

// sharedEffects adds those that would make the users, the exchanges and the bindings again.
func (st *state) sharedEffects(all []effect) []effect {
	for name, u := range st.users {
		all = append(all, &userSet{name, u})
	}
	return st.routeEffects(all)
}

// inTurns calls do for each index below n, under the lock, and lets requests in between.
func (e *Engine) inTurns(n int, do func(i int)) {
	const perTurn = 256
	for from := 0; from < n; from += perTurn {
		e.mu.Lock()
		for i := from; i < min(n, from+perTurn); i++ {
			do(i)
		}
		e.mu.Unlock()
		runtime.Gosched() // or else the lock would be ours again before anyone woke
	}
}

// willChange must come before any change to what a checkpoint stores of a stream.
func (st *state) willChange(s *stream) {
	st.keep(s)
	s.frozen = nil
}

// keep sets a stream aside for the view that is being taken, if that still needs it.
func (st *state) keep(s *stream) {
	if s.epoch != st.epoch {
		if s.frozen == nil {
			s.frozen = s.snapshot()
		}
		s.kept, s.epoch = s.frozen, st.epoch
	}
}

func (s *stream) snapshot() *frozenStream {
	frozen := &frozenStream{live: s.partitions, stream: stream{
		id: s.id, key: s.key, options: s.options, expiresAt: s.expiresAt, removed: s.removed,
		idempotent: s.idempotent.snapshot(), partitions: make([]*partition, len(s.partitions)),
		dedup: dedup{records: s.dedup.records.Snapshot()}, delays: s.delays.snapshot(), flow: s.flow,
	}}
	if s.delays != nil {
		frozen.live = slices.Collect(s.logs)
	}
	if s.queue != nil {
		frozen.queueKept = new(s.queue.queueRecord)
	}
	if s.list != nil {
		frozen.list = &listContents{Deque: s.list.Snapshot()}
	}
	for i, p := range s.partitions {
		frozen.partitions[i] = &partition{
			log: p.log.Snapshot(), sequence: p.sequence, reserved: p.reserved, addressed: p.addressed,
			start: p.start, compacted: p.compacted, times: p.times, writers: cloneWriters(p.writers), open: cloneOpen(p.open),
		}
	}
	for _, g := range s.groups {
		copied := &group{name: g.name, lanes: make([]*lane, len(g.lanes)), options: g.options, skipped: g.skipped, deadLettered: g.deadLettered}
		for i, l := range g.lanes {
			if l != nil {
				copied.lanes[i] = l.snapshot()
			}
		}
		frozen.groups = append(frozen.groups, copied)
	}
	return frozen
}

func (l *lane) snapshot() *lane {
	frozen := &lane{cursor: l.cursor, pending: l.pending.Snapshot(), turns: l.turns, commit: l.commit, frozenDeferrals: l.order.deferrals()}
	for _, c := range l.owners {
		if c != nil {
			frozen.owners = append(frozen.owners, new(*c))
		}
	}
	return frozen
}
