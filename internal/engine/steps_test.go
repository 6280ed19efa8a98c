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
	switch roll := s.IntN(20); {
	case roll < 6:
		return s.on(bounded)
	case roll < 18:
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

// bounded is the stream that has a capacity. Atomic steps leave it alone.
const bounded = "d"

func (s *stepper) single() step {
	if s.IntN(6) == 0 {
		return pick(s.Rand, s.changeList, s.changeList, s.changeText)()
	}
	return s.on(pick(s.Rand, "a", "a", "a", "b", "c"))
}

func (s *stepper) on(name string) step {
	group := pick(s.Rand, "g", "g", "h")
	var next step
	switch roll := s.IntN(100); {
	case name == bounded && (roll > 96 || s.model[name] == nil):
		stream := s.model.stream(name)
		stream.capacity, stream.overflow = pick(s.Rand, 3, 10, 30), pick(s.Rand, Reject, DropNew, DropOldest)
		options := settings(fmt.Sprint("dedup-window 300d capacity ", stream.capacity, " overflow ", stream.overflow))
		next = func(tx *Tx) error { return tx.Configure(named(name), options) }
	case name == bounded && roll < 45:
		next = s.addBounded()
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

func (s *stepper) addBounded() step {
	s.last++
	stream, text := s.model[bounded], fmt.Sprint(s.last, strings.Repeat(".", 300))
	options := AppendOptions{Choice: GivenID, ID: message.ID{Ms: s.last}}
	if s.IntN(3) == 0 {
		options.Dedup = fmt.Sprint(s.IntN(100))
	}
	if s.IntN(30) == 0 {
		options.Delay = MaxDelay
	}
	full, want := stream.backlog(false) >= stream.capacity, error(nil)
	if stream.overflow == DropOldest {
		full = options.Delay != 0 && stream.backlog(true) >= stream.capacity
	}
	switch {
	case stream.dedup[options.Dedup]:
	case full && stream.overflow == Reject:
		want = ErrFull
	case full:
		stream.dropped++
	default:
		if options.Dedup != "" {
			stream.dedup[options.Dedup] = true
		}
		if options.Delay != 0 {
			stream.delayed++
		} else {
			stream.add(s.last, text)
		}
		if stream.retain(); stream.overflow == DropOldest {
			stream.shed()
		}
	}
	return func(tx *Tx) error {
		_, err := tx.Append(named(bounded), body(text), &options)
		if want != nil && err == nil {
			return errors.New("a full stream took a message")
		} else if errors.Is(err, want) {
			return nil
		}
		return err
	}
}

func (s *stepper) changeList() step {
	from, to := pick(s.Rand, "l", "m"), pick(s.Rand, "l", "m")
	list, end, element := s.model.stream(from), pick(s.Rand, Left, Right), fmt.Sprint(s.Uint32())
	defer maps.DeleteFunc(s.model, func(name string, list *modelStream) bool {
		return (name == "l" || name == "m") && len(list.elements) == 0
	})
	length := len(list.elements)
	switch roll := s.IntN(10); {
	case roll < 6 || length == 0:
		list.elements = slices.Insert(list.elements, end.index(length, 0), element)
		return func(tx *Tx) error { return errorOf(tx.Push(named(from), end, []string{element}, true)) }
	case roll < 8:
		i := end.index(length, 1)
		element, list.elements = list.elements[i], slices.Concat(list.elements[:i], list.elements[i+1:])
		s.model.stream(to).elements = append(s.model.stream(to).elements, element)
		return func(tx *Tx) error {
			_, _, err := tx.Move(named(from), end, named(to), Right)
			return err
		}
	case roll < 9:
		i := s.IntN(length)
		list.elements = slices.Delete(list.elements, i, i+1)
		return func(tx *Tx) error { return tx.DeleteElements(named(from), []int{i}) }
	}
	i := end.index(length, min(2, length))
	list.elements = slices.Delete(list.elements, i, min(i+2, length))
	return func(tx *Tx) error { return errorOf(tx.Pop(named(from), end, 2, nil)) }
}

func (s *stepper) changeText() step {
	name, value := pick(s.Rand, "t", "u", "v"), fmt.Sprint(s.Uint32())
	if s.model[name] != nil && s.IntN(3) == 0 {
		delete(s.model, name)
		return func(tx *Tx) error { return tx.Delete(named(name)) }
	}
	s.model.stream(name).value = value
	return func(tx *Tx) error { return tx.SetText(named(name), Text{Value: value}) }
}

func errorOf[T any](_ T, err error) error { return err }

func (s *stepper) changeStream(name string) step {
	stream, key := s.model[name], named(name)
	switch roll := s.IntN(20); {
	case roll < 10:
		n := s.last - s.Uint64N(min(s.last, 60)+1)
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
	case roll < 19 && name != bounded:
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
