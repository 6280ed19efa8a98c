package engine

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/btree"

	"github.com/sluice/sluice/internal/journal"
	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/segment"
)

// state is everything that effects change.
type state struct {
	namespaces map[string]*namespace
	streams    map[streamID]*stream
	lastStream streamID
	removed    Removals
	blockSize  int

	// footprint is what the state costs in the budget, apart from hot.
	footprint int64
	// hot is the memory of messages that are not in a segment yet.
	hot int64
	// freed estimates what removals have made dead in segments since the last checkpoint.
	freed int64
}

// namespace lasts only while it has streams.
type namespace struct {
	byName map[string]*stream
	// byID gives scans an order that survives changes.
	byID     btree.Map[streamID, *stream]
	expiring int
}

// streamID is never reused, and stays the same through a rename.
type streamID uint64

type stream struct {
	id         streamID
	key        Key
	options    StreamOptions
	partitions []*partition
	groups     []*group // by name
	expiresAt  message.Millis
	removed    Removals
	idempotent idempotency

	footprint int64
	// syncedAt is what a reply about this stream has to wait for.
	syncedAt journal.Position
	// frozen is the copy that the last checkpoint took, while it is still true.
	frozen *stream
	upkeep timer
	// nextPartition spreads messages that have no key.
	nextPartition int
}

type partition struct {
	stream *stream
	index  int
	// name is the partition's own key name, if its stream has several.
	name string
	log  segment.Log
	sequence
	reserved reservation

	// lanesAhead means that some cursor may be past lastID, and has to skip new messages.
	lanesAhead bool
	// hot and indexFootprint are what the log has been charged.
	hot, indexFootprint int64
	signalled           bool
}

// sequence is what a partition remembers of its IDs, beyond its messages.
type sequence struct {
	lastID       message.ID
	maxDeletedID message.ID
	added        int64
}

func newState(blockSize int) state {
	return state{
		namespaces: make(map[string]*namespace),
		streams:    make(map[streamID]*stream),
		blockSize:  blockSize,
	}
}

func (st *state) named(namespace, name string) *stream {
	if ns := st.namespaces[namespace]; ns != nil {
		return ns.byName[name]
	}
	return nil
}

// link makes a stream findable under its key.
func (st *state) link(s *stream) {
	ns := st.namespaces[s.key.Namespace]
	if ns == nil {
		ns = &namespace{byName: make(map[string]*stream)}
		st.namespaces[s.key.Namespace] = ns
	}
	ns.byName[s.key.Name] = s
	ns.byID.Set(s.id, s)
	if s.expiresAt != 0 {
		ns.expiring++
	}
	st.streams[s.id] = s
	st.charge(s, streamCost+int64(len(s.key.Name)))
	s.namePartitions()
}

func (st *state) unlink(s *stream) {
	ns := st.namespaces[s.key.Namespace]
	delete(ns.byName, s.key.Name)
	ns.byID.Delete(s.id)
	if s.expiresAt != 0 {
		ns.expiring--
	}
	if len(ns.byName) == 0 {
		delete(st.namespaces, s.key.Namespace)
	}
	delete(st.streams, s.id)
	st.charge(s, -streamCost-int64(len(s.key.Name)))
}

func (st *state) charge(s *stream, size int64) {
	s.footprint += size
	st.footprint += size
}

// chargeLog brings the accounts up to date after a log has changed.
func (st *state) chargeLog(p *partition) {
	hot, index := p.log.HotFootprint(), p.log.IndexFootprint()
	st.hot += hot - p.hot
	st.charge(p.stream, index-p.indexFootprint)
	p.hot, p.indexFootprint = hot, index
}

// growPartitions adds partitions up to the number in the options. Every group
// gets a lane on each, or their messages would go unread.
func (st *state) growPartitions(s *stream) {
	for len(s.partitions) < s.options.Partitions {
		p := &partition{stream: s, index: len(s.partitions)}
		s.partitions = append(s.partitions, p)
		st.charge(s, partitionCost)
		for _, g := range s.groups {
			g.lanes = append(g.lanes, nil)
			st.addLane(g, p, cursor{read: UnknownCount})
		}
	}
	s.namePartitions()
}

func (s *stream) namePartitions() {
	if len(s.partitions) > 1 {
		for _, p := range s.partitions {
			p.name = partitionName(s.key.Name, p.index)
		}
	}
}

func partitionName(stream string, index int) string { return stream + "/" + strconv.Itoa(index) }

func (s *stream) findGroup(name string) (int, bool) {
	return slices.BinarySearchFunc(s.groups, name, func(g *group, name string) int { return strings.Compare(g.name, name) })
}

// lane is a group's state on this partition, or nil.
func (p *partition) lane(group string) *lane {
	if i, ok := p.stream.findGroup(group); ok {
		return p.stream.groups[i].lanes[p.index]
	}
	return nil
}

// lanes yields every group's state on this partition, by group name.
func (p *partition) lanes(yield func(*lane) bool) {
	for _, g := range p.stream.groups {
		if l := g.lanes[p.index]; l != nil && !yield(l) {
			return
		}
	}
}

// Removal is why messages went.
type Removal uint8

// The reasons for removal. Their numbers are stored.
const (
	RemovedDeleted      Removal = iota // by ID, or with their stream
	RemovedTrimmed                     // by a trim that a client sent
	RemovedExpired                     // by max-age, or with a stream that expired
	RemovedOverLimit                   // by max-len or max-bytes
	RemovedAcknowledged                // by retain unacked
	removalKinds
)

func (r Removal) String() string {
	return [...]string{"deleted", "trimmed", "expired", "over-limit", "acknowledged"}[r]
}

// Removals counts removed messages by Removal.
type Removals [removalKinds]int64
