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
		m[name] = &modelStream{groups: map[string]*modelGroup{}}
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

// picture is a state as text, so that a model and an engine can be compared.
type picture struct{ strings.Builder }

func (p *picture) stream(name string, maxLen int64, unacked bool) {
	fmt.Fprintf(&p.Builder, "\nstream %s max-len %d unacked %t:", name, maxLen, unacked)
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
		p.stream(name, int64(s.maxLen), s.unacked)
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
	names := ask(b, func(tx *Tx) ([]string, error) { return tx.Streams(""), nil })
	slices.Sort(names)
	for _, name := range names {
		options := b.info(name).Options
		p.stream(name, options.MaxLen, options.Retain == RetainUnacked)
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
