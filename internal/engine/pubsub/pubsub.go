// Package pubsub passes messages to whoever is subscribed at that moment. It
// stores nothing, imports only package glob, and is guarded by the engine's lock.
package pubsub

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/glob"
)

// Kind is a sort of subscription.
type Kind uint8

// Patterns match channels. Shard channels have names of their own.
const (
	Channel Kind = iota
	Pattern
	Shard
	kinds
)

// MaxBehind is the size of the messages that a subscriber may leave untaken.
const MaxBehind = 32 << 20

// A publish matches every pattern under the engine's lock, and may go through what follows a
// pattern's first star once for each byte of the channel's name. These two bound that product.
const (
	MaxChannel   = 1 << 10
	MaxAfterStar = 128 << 10
)

// ErrPatterns means that one more would be over MaxAfterStar.
var ErrPatterns = errors.New("the subscribed patterns would have over 128 KiB between them after their first *")

// ErrNoMemory means that subscribers have left too much untaken between them.
var ErrNoMemory = errors.New("subscribers are too far behind for the memory budget")

// Budget is the memory that untaken messages are charged to.
type Budget interface {
	TryCharge(bytes int64) bool
	Release(bytes int64)
}

// Hub is all subscriptions.
type Hub struct {
	budget Budget
	topics [kinds]map[string]*topic
	// afterStar is the sum for all distinct patterns.
	afterStar int
	// Evicted counts the subscribers that fell too far behind.
	Evicted int64
}

type topic struct {
	kind        Kind
	name        string
	subscribers []*Subscriber
}

// Message is shared by its subscribers.
type Message struct {
	// Contents is in whatever form the publisher gave it, and must not be changed.
	Contents []byte
	holders  int
}

func (m *Message) cost() int64 { return 128 + int64(len(m.Contents)) }

// deliveryCost allows for the spare room of a growing queue.
const deliveryCost = 32

// Delivery is a message for one subscription.
type Delivery struct {
	*Message
	topic *topic
}

// Subscription is the kind and name that brought the message.
func (d Delivery) Subscription() (Kind, string) { return d.topic.kind, d.topic.name }

// Subscriber is one client. Its functions are called under the lock, and must not block.
type Subscriber struct {
	// Wake says that there is something to take, where there was nothing.
	Wake func()
	// Evict says that it fell too far behind, and has lost its subscriptions.
	Evict func()

	// places has its index among each topic's subscribers.
	places [kinds]map[string]int
	queue  []Delivery
	behind int64
}

// New returns an empty hub.
func New(budget Budget) *Hub { return &Hub{budget: budget} }

// Count is the number of subscriptions of a kind. A nil subscriber has none.
func (s *Subscriber) Count(kind Kind) int {
	if s == nil {
		return 0
	}
	return len(s.places[kind])
}

// Behind is the size of what waits for it, with the patterns that matched and some overhead.
func (s *Subscriber) Behind() int64 { return s.behind }

// Has reports whether it has a subscription.
func (s *Subscriber) Has(kind Kind, name string) bool {
	_, has := s.places[kind][name]
	return has
}

// Names lists its subscriptions of a kind, in order.
func (s *Subscriber) Names(kind Kind) []string { return slices.Sorted(maps.Keys(s.places[kind])) }

func afterStar(kind Kind, name string) int {
	if kind != Pattern {
		return 0
	}
	_, rest, _ := strings.Cut(name, "*")
	return len(rest)
}

// CheckRoom fails if a subscription would make publishing too slow.
func (h *Hub) CheckRoom(kind Kind, name string) error {
	if h.topics[kind][name] == nil && h.afterStar+afterStar(kind, name) > MaxAfterStar {
		return ErrPatterns
	}
	return nil
}

// Subscribe adds a subscription, which must be new and have passed CheckRoom.
func (h *Hub) Subscribe(s *Subscriber, kind Kind, name string) {
	if h.topics[kind] == nil {
		h.topics[kind] = make(map[string]*topic)
	}
	if s.places[kind] == nil {
		s.places[kind] = make(map[string]int)
	}
	t := h.topics[kind][name]
	if t == nil {
		t = &topic{kind: kind, name: name}
		h.topics[kind][name] = t
		h.afterStar += afterStar(kind, name)
	}
	s.places[kind][t.name], t.subscribers = len(t.subscribers), append(t.subscribers, s)
}

// Unsubscribe removes a subscription, which must exist.
func (h *Hub) Unsubscribe(s *Subscriber, kind Kind, name string) {
	t, i := h.topics[kind][name], s.places[kind][name]
	last := len(t.subscribers) - 1
	t.subscribers[i], t.subscribers[last].places[kind][t.name] = t.subscribers[last], i
	delete(s.places[kind], name)
	if t.subscribers = slices.Delete(t.subscribers, last, last+1); last == 0 {
		delete(h.topics[kind], name)
		h.afterStar -= afterStar(kind, name)
	}
}

// Leave removes all of a subscriber's subscriptions, and drops what it has not taken.
func (h *Hub) Leave(s *Subscriber) {
	for kind := range kinds {
		for name := range s.places[kind] {
			h.Unsubscribe(s, kind, name)
		}
	}
	h.Take(s, nil)
}

// Take hands over what is waiting for a subscriber, in exchange for an empty slice to reuse.
func (h *Hub) Take(s *Subscriber, empty []Delivery) (taken []Delivery) {
	freed := int64(len(s.queue)) * deliveryCost
	for _, d := range s.queue {
		if d.holders--; d.holders == 0 {
			freed += d.cost()
		}
	}
	h.budget.Release(freed)
	taken, s.queue, s.behind = s.queue, empty, 0
	return taken
}

// Publish queues a message for the subscribers of a Channel or a Shard, and counts
// them. The hub keeps contents.
func (h *Hub) Publish(kind Kind, channel string, contents []byte) (int, error) {
	topics := make([]*topic, 0, 4)
	if t := h.topics[kind][channel]; t != nil {
		topics = append(topics, t)
	}
	if kind == Channel {
		for pattern, t := range h.topics[Pattern] {
			if glob.Match(pattern, channel) {
				topics = append(topics, t)
			}
		}
	}
	if len(topics) == 0 {
		return 0, nil
	}
	m := &Message{Contents: contents}
	for {
		m.holders = 0
		for _, t := range topics {
			m.holders += len(t.subscribers)
		}
		if m.holders == 0 {
			return 0, nil
		} else if h.budget.TryCharge(m.cost() + int64(m.holders)*deliveryCost) {
			break
		} else if !h.evictSlowest() {
			return 0, ErrNoMemory
		}
	}
	var laggards []*Subscriber
	for _, t := range topics {
		cost := m.cost()
		if t.kind == Pattern {
			cost += int64(len(t.name))
		}
		for _, s := range t.subscribers {
			if s.queue, s.behind = append(s.queue, Delivery{m, t}), s.behind+cost; len(s.queue) == 1 {
				s.Wake()
			} else if s.behind > MaxBehind {
				laggards = append(laggards, s)
			}
		}
	}
	count := m.holders
	for _, s := range laggards {
		if s.behind > 0 {
			h.evict(s)
		}
	}
	return count, nil
}

// evictSlowest makes room at the cost of whoever has taken most of it, if that is much.
func (h *Hub) evictSlowest() bool {
	slowest := &Subscriber{behind: MaxBehind / 32}
	for _, topics := range h.topics {
		for _, t := range topics {
			for _, s := range t.subscribers {
				if s.behind > slowest.behind {
					slowest = s
				}
			}
		}
	}
	if slowest.queue != nil {
		h.evict(slowest)
		return true
	}
	return false
}

func (h *Hub) evict(s *Subscriber) {
	h.Leave(s)
	h.Evicted++
	s.Evict()
}

// Names lists the topics of a kind that have subscribers, in no order.
func (h *Hub) Names(kind Kind) []string { return slices.Collect(maps.Keys(h.topics[kind])) }

// Count is the number of topics of a kind that have subscribers.
func (h *Hub) Count(kind Kind) int { return len(h.topics[kind]) }

// Subscribers counts those of a topic.
func (h *Hub) Subscribers(kind Kind, name string) int {
	if t := h.topics[kind][name]; t != nil {
		return len(t.subscribers)
	}
	return 0
}
