package engine

import (
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/message"
)

// model is the broker at its simplest: slices and maps, searched from end to end.
type model map[string]*modelStream

type modelStream struct {
	messages []modelMessage
	next     message.Offset
	maxLen   int
	unacked  bool
	groups   map[string]*modelGroup

	// A key is a list if it has elements, and a string if it has a value.
	elements []string
	value    string

	capacity, delayed, dropped int
	overflow                   Overflow
	dedup                      map[string]bool
}

// modelMessage has the ID n-0, where n is unique in a whole run.
type modelMessage struct {
	n      uint64
	offset message.Offset
	body   string
}

type modelGroup struct {
	last    uint64
	pending map[uint64]modelPending
}

type modelPending struct {
	owner      string // "" once released
	deliveries int64
}

func (m model) clone() model {
	copied := model{}
	for name, s := range m {
		c := *s
		c.elements, c.dedup = slices.Clone(s.elements), maps.Clone(s.dedup)
		c.messages, c.groups = slices.Clone(s.messages), map[string]*modelGroup{}
		for name, g := range s.groups {
			c.groups[name] = &modelGroup{g.last, maps.Clone(g.pending)}
		}
		copied[name] = &c
	}
	return copied
}

func (m model) stream(name string) *modelStream {
	if m[name] == nil {
		m[name] = &modelStream{groups: map[string]*modelGroup{}, dedup: map[string]bool{}}
	}
	return m[name]
}

func (m model) group(stream, group string) *modelGroup {
	if s := m[stream]; s != nil {
		return s.groups[group]
	}
	return nil
}

func (s *modelStream) add(n uint64, body string) {
	s.messages = append(s.messages, modelMessage{n, s.next, body})
	s.next++
}

func (s *modelStream) has(n uint64) bool {
	return slices.ContainsFunc(s.messages, func(m modelMessage) bool { return m.n == n })
}

func (s *modelStream) trim(length int) { s.messages = s.messages[max(0, len(s.messages)-length):] }

func (g *modelGroup) holds(n uint64) bool {
	_, pending := g.pending[n]
	return pending || n > g.last
}

// retain applies the stream's options, after any change.
func (s *modelStream) retain() {
	if s.unacked && len(s.groups) > 0 {
		s.messages = slices.DeleteFunc(s.messages, func(m modelMessage) bool {
			return !slices.ContainsFunc(slices.Collect(maps.Values(s.groups)), func(g *modelGroup) bool { return g.holds(m.n) })
		})
	}
	if s.maxLen > 0 {
		s.trim(s.maxLen)
	}
}

func (s *modelStream) waiting(g *modelGroup) []modelMessage {
	return slices.DeleteFunc(slices.Clone(s.messages), func(m modelMessage) bool { return m.n <= g.last })
}

// backlog is of the messages that cannot be skipped, or else of all.
func (s *modelStream) backlog(onlyCommitted bool) int {
	most := 0
	if len(s.groups) == 0 && !onlyCommitted {
		most = len(s.messages)
	}
	for _, g := range s.groups {
		if most = max(most, len(g.pending)); !onlyCommitted {
			most = max(most, len(g.pending)+len(s.waiting(g)))
		}
	}
	return most + s.delayed
}

func (s *modelStream) shed() {
	most := 0
	if len(s.groups) == 0 {
		most = min(len(s.messages), max(0, s.backlog(false)-s.capacity))
		s.messages = s.messages[most:]
	}
	for _, g := range s.groups {
		waiting := s.waiting(g)
		if skipped := min(len(waiting), len(waiting)+len(g.pending)+s.delayed-s.capacity); skipped > 0 {
			g.last, most = waiting[skipped-1].n, max(most, skipped)
		}
	}
	s.dropped += most
}

// picture is a state as text, so that a model and an engine can be compared.
type picture struct{ strings.Builder }

func (p *picture) stream(name string, maxLen int64, unacked bool) {
	fmt.Fprintf(&p.Builder, "\nstream %s max-len %d unacked %t:", name, maxLen, unacked)
}

func (p *picture) flow(overflow Overflow, counts ...int) {
	fmt.Fprintf(&p.Builder, " %v; capacity, added, backlog, delayed, dropped, dedup %v:", overflow, counts)
}

func (p *picture) other(name string, elements []string, value string) {
	fmt.Fprintf(&p.Builder, "\n%s %q %q", name, elements, value)
}

func (p *picture) message(n uint64, offset message.Offset, body []byte) {
	fmt.Fprintf(&p.Builder, " %d@%d/%x", n, offset, crc32.ChecksumIEEE(body))
}

func (p *picture) group(name string, last uint64, waiting int64) {
	fmt.Fprintf(&p.Builder, "\n  group %s after %d waiting %d:", name, last, waiting)
}

func (p *picture) pending(n uint64, entry modelPending) { fmt.Fprintf(&p.Builder, " %d%v", n, entry) }

func (m model) picture() string {
	var p picture
	for _, name := range slices.Sorted(maps.Keys(m)) {
		s := m[name]
		if len(s.elements) > 0 || s.value != "" {
			p.other(name, s.elements, s.value)
			continue
		}
		p.stream(name, int64(s.maxLen), s.unacked)
		p.flow(s.overflow, s.capacity, int(s.next), s.backlog(false), s.delayed, s.dropped, len(s.dedup))
		for _, message := range s.messages {
			p.message(message.n, message.offset, []byte(message.body))
		}
		for _, name := range slices.Sorted(maps.Keys(s.groups)) {
			g := s.groups[name]
			p.group(name, g.last, int64(len(s.waiting(g))))
			for _, n := range slices.Sorted(maps.Keys(g.pending)) {
				p.pending(n, g.pending[n])
			}
		}
	}
	return p.String()
}

func (b broker) picture() string {
	b.t.Helper()
	var p picture
	names := ask(b, func(tx *Tx) ([]string, error) {
		names, _ := tx.Scan("", 0, NoLimit, func(Type) bool { return true })
		return names, nil
	})
	slices.Sort(names)
	for _, name := range names {
		kind, dedup := TypeStream, 0
		b.do(func(tx *Tx) error {
			if kind, _ = tx.Type(named(name)); kind == TypeStream {
				dedup = len(tx.findStream("", name).dedup.byID)
			} else if list, err := tx.List(named(name)); err == nil {
				p.other(name, list.Slice(0, list.Len()), "")
			} else if text, err := tx.Text(named(name)); err == nil {
				p.other(name, nil, text.Value)
			}
			return nil
		})
		if kind != TypeStream {
			continue
		}
		info := b.info(name)
		p.stream(name, info.Options.MaxLen, info.Options.Retain == RetainUnacked)
		p.flow(info.Options.Overflow, int(info.Options.Capacity), int(info.Added), int(info.Backlog), int(info.Delayed), int(info.Dropped), dedup)
		for _, m := range b.all(name) {
			p.message(m.ID.Ms, m.Offset, m.Payload.Parts().Body)
		}
		for _, g := range ask(b, func(tx *Tx) ([]GroupInfo, error) { return tx.Groups(named(name)) }) {
			p.group(g.Name, g.LastID.Ms, g.Lag)
			everything := PendingFilter{Last: message.MaxID(), Limit: NoLimit}
			for _, e := range ask(b, func(tx *Tx) ([]Pending, error) { return tx.Pending(named(name), g.Name, everything) }) {
				p.pending(e.ID.Ms, modelPending{e.Consumer, e.Deliveries})
			}
		}
	}
	return p.String()
}
