package engine

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/message"
)

// stepper makes random operations. Each changes the model, and returns the same
// change for an engine.
type stepper struct {
	*rand.Rand
	model model
	// last is the greatest ID so far.
	last uint64
}

type step func(*Tx) error

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func (s *stepper) next() step {
	if s.IntN(10) > 0 {
		return s.single()
	}
	steps := []step{s.single(), s.single(), s.single()}
	return func(tx *Tx) (failure error) {
		run := func() {
			failure = nil
			for _, step := range steps {
				failure = errors.Join(failure, step(tx))
			}
		}
		if err := tx.Atomically(run, run); err != nil {
			return err
		}
		return failure
	}
}

func (s *stepper) single() step {
	name, group := pick(s.Rand, "a", "a", "a", "b", "c"), pick(s.Rand, "g", "g", "h")
	var next step
	switch roll := s.IntN(100); {
	case roll < 45 || s.model[name] == nil:
		next = s.add(name)
	case roll < 55:
		next = s.changeStream(name)
	case s.model.group(name, group) == nil:
		s.model[name].groups[group] = &modelGroup{pending: map[uint64]modelPending{}}
		next = func(tx *Tx) error { return tx.CreateGroup(named(name), group, GroupPosition{}, false) }
	default:
		next = s.useGroup(name, Consumer{Group: group, Name: pick(s.Rand, "x", "y")})
	}
	for _, stream := range s.model {
		stream.retain()
	}
	return next
}

func (s *stepper) add(name string) step {
	s.last++
	text := fmt.Sprint(s.last, strings.Repeat(".", pick(s.Rand, 0, 10, 10, 100, 100, 700, 9000)))
	s.model.stream(name).add(s.last, text)
	options := AppendOptions{Choice: GivenID, ID: message.ID{Ms: s.last}}
	return func(tx *Tx) error { return errorOf(tx.Append(named(name), body(text), &options)) }
}

func errorOf[T any](_ T, err error) error { return err }

func (s *stepper) changeStream(name string) step {
	stream, key := s.model[name], named(name)
	switch roll := s.IntN(20); {
	case roll < 10:
		n := s.last - s.Uint64N(min(s.last, 60))
		stream.messages = slices.DeleteFunc(stream.messages, func(m modelMessage) bool { return m.n == n })
		return func(tx *Tx) error { return errorOf(tx.DeleteMessages(key, []message.ID{{Ms: n}}, KeepReferences)) }
	case roll < 13:
		length := s.IntN(len(stream.messages) + 1)
		stream.trim(length)
		return func(tx *Tx) error { return errorOf(tx.Trim(key, Trim{By: TrimToLength, MaxLen: int64(length)})) }
	case roll < 16:
		stream.unacked = !stream.unacked
		retain := map[bool]string{false: "retain all", true: "retain unacked"}[stream.unacked]
		return func(tx *Tx) error { return tx.Configure(key, settings(retain)) }
	case roll < 18:
		stream.maxLen = pick(s.Rand, 5, 40, 1000)
		maxLen := fmt.Sprint("max-len ", stream.maxLen)
		return func(tx *Tx) error { return tx.Configure(key, settings(maxLen)) }
	case roll < 19:
		to := pick(s.Rand, "b", "c")
		delete(s.model, name)
		s.model[to] = stream
		return func(tx *Tx) error { return tx.Rename(key, named(to)) }
	}
	delete(s.model, name)
	return func(tx *Tx) error { return tx.Delete(key) }
}

func (s *stepper) useGroup(name string, who Consumer) step {
	stream, g, key := s.model[name], s.model.group(name, who.Group), named(name)
	var ids []message.ID
	for _, n := range slices.Sorted(maps.Keys(g.pending)) {
		if s.IntN(3) > 0 {
			ids = append(ids, message.ID{Ms: n})
		}
	}
	switch roll := s.IntN(40); {
	case roll < 18:
		return s.deliver(name, who)
	case roll < 30:
		for _, id := range ids {
			delete(g.pending, id.Ms)
		}
		return func(tx *Tx) error { return errorOf(tx.Ack(key, who.Group, ids)) }
	case roll < 34:
		for _, id := range ids {
			if g.pending[id.Ms] = (modelPending{who.Name, g.pending[id.Ms].deliveries + 1}); !stream.has(id.Ms) {
				delete(g.pending, id.Ms)
			}
		}
		return func(tx *Tx) error {
			claimed, err := tx.Claim(key, who, ids, ClaimOptions{})
			claimed.Messages.Release()
			return err
		}
	case roll < 37:
		for _, id := range ids {
			g.pending[id.Ms] = modelPending{"", g.pending[id.Ms].deliveries}
		}
		return func(tx *Tx) error { return errorOf(tx.Release(key, who.Group, ids, ReleaseOptions{})) }
	case roll < 39:
		g.last = s.Uint64N(s.last + 3)
		position := GroupPosition{After: message.ID{Ms: g.last}, Read: UnknownCount}
		return func(tx *Tx) error { return tx.MoveGroup(key, who.Group, position) }
	}
	delete(stream.groups, who.Group)
	return func(tx *Tx) error { return tx.DestroyGroup(key, who.Group) }
}

func (s *stepper) deliver(name string, who Consumer) step {
	g, options := s.model.group(name, who.Group), DeliverOptions{Limit: 1 + s.IntN(8), NoAck: s.IntN(8) == 0}
	waiting := s.model[name].waiting(g)
	waiting = waiting[:min(len(waiting), options.Limit)]
	for _, m := range waiting {
		if g.last = m.n; !options.NoAck {
			g.pending[m.n] = modelPending{who.Name, 1}
		}
	}
	return func(tx *Tx) error {
		d, err := tx.Deliver(named(name), who, options)
		defer d.Messages.Release()
		if err == nil && d.Messages.Len() != len(waiting) {
			return fmt.Errorf("delivered %d messages, want %d", d.Messages.Len(), len(waiting))
		}
		return err
	}
}
