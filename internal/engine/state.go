package engine

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/btree"

	"github.com/sluice/sluice/internal/auth"
	"github.com/sluice/sluice/internal/journal"
	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/segment"
)

// state is everything that effects change.
type state struct {
	namespaces   map[string]*namespace
	streams      map[streamID]*stream
	lastStream   streamID
	removed      Removals
	textExpiries *btree.BTreeG[*text]
	// delaying is the streams that have delayed messages, and buffered what their buffers cost.
	delaying map[*stream]struct{}
	buffered int64

	identity     uint64
	lastProducer int64
	transactors  map[string]*transactor
	// heldCommits counts the open transactions that would move each group.
	heldCommits map[commitPlace]int

	exchanges map[Key]*exchange
	users     map[string]*auth.User
	// usersChanged is for a follower to pass on.
	usersChanged bool
	traffic      Traffic

	// epoch counts the views that have been begun.
	epoch uint64

	blockSize  int
	spillEvery int64
	diskless   bool

	// footprint is what the state costs in the budget, apart from hot.
	footprint int64
	// hot is the memory of messages that are not in a segment yet.
	hot int64
	// freed estimates what removals have left dead in segments since the last
	// checkpoint or, with no disk, in blocks since the last compaction.
	freed int64
}

// namespace lasts only while it has keys.
type namespace struct {
	byName map[string]*stream
	// byID gives scans an order that survives changes.
	byID      btree.Map[streamID, *stream]
	texts     map[string]*text
	textsByID btree.Map[streamID, *text]
	expiring  int
	// textsSize adds up the names and values of its strings.
	textsSize int64
}

// streamID numbers keys. It is never reused, and a stream keeps it through a rename.
type streamID uint64

// stream is a key that holds messages: in partitions, or else in a list.
type stream struct {
	id         streamID
	key        Key
	options    StreamOptions
	partitions []*partition
	groups     []*group // by name
	expiresAt  message.Millis
	removed    Removals
	idempotent idempotency
	dedup      dedup
	delays     *delays
	list       *listContents
	flow       flow
	queue      *queue
	// bindings is those that lead to it.
	bindings bindingSet

	footprint int64
	// syncedAt is what a reply about this stream has to wait for.
	syncedAt journal.Position
	// frozen is the copy that the last checkpoint took, while it is still true.
	frozen *frozenStream
	// epoch is that of the last view that has its copy, which waits in kept to be collected.
	epoch              uint64
	kept               *frozenStream
	upkeep, delayTimer timer
	// headroom is no more than its capacity still allows.
	headroom amount
	// producers is those that wait for room, or nil.
	producers *waitList
	// nextPartition spreads messages that have no key.
	nextPartition  int
	dirty, deleted bool
	routedIn       uint64
}

type partition struct {
	stream *stream
	index  int
	// name is the partition's own key name, if its stream has several.
	name string
	log  segment.Log
	sequence
	reserved reservation
	// addressed covers the messages that are for one group only.
	addressed offsetRange
	// start is that of its Window, and compacted how far compaction has got.
	start     message.Offset
	compacted segment.Mark
	times     timeIndex
	// writers and open are by producer ID. open is the messages of open transactions.
	writers map[int64]*writer
	open    map[int64][]segment.Span

	sweepWritersAt message.Millis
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

func newState(tuning Tuning) state {
	return state{
		namespaces: make(map[string]*namespace), streams: make(map[streamID]*stream),
		transactors: make(map[string]*transactor), heldCommits: make(map[commitPlace]int),
		exchanges: make(map[Key]*exchange), users: make(map[string]*auth.User),
		textExpiries: newTextExpiries(), delaying: make(map[*stream]struct{}),
		blockSize: cmp.Or(tuning.BlockSize, defaultBlockSize), spillEvery: cmp.Or(tuning.SpillEvery, spillEvery),
	}
}

func (st *state) sortedStreams() []*stream {
	return slices.SortedFunc(maps.Values(st.streams), func(a, b *stream) int { return cmp.Compare(a.id, b.id) })
}

// namespace finds or creates one.
func (st *state) namespace(name string) *namespace {
	ns := st.namespaces[name]
	if ns == nil {
		ns = &namespace{byName: make(map[string]*stream), texts: make(map[string]*text)}
		st.namespaces[name] = ns
	}
	return ns
}

func (st *state) dropIfEmpty(namespace string) {
	if ns := st.namespaces[namespace]; len(ns.byName)+len(ns.texts) == 0 {
		delete(st.namespaces, namespace)
	}
}

func (st *state) named(namespace, name string) *stream {
	if ns := st.namespaces[namespace]; ns != nil {
		return ns.byName[name]
	}
	return nil
}

func (st *state) isFree(key Key) bool {
	return st.named(key.Namespace, key.Name) == nil && st.text(key) == nil
}

// link makes a stream findable under its key.
func (st *state) link(s *stream) {
	ns := st.namespace(s.key.Namespace)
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
	st.dropIfEmpty(s.key.Namespace)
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
	if s.options.Type == TypeList {
		s.list = cmp.Or(s.list, new(listContents))
		return
	}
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

// group is nil if there is none of that name, or no stream.
func (s *stream) group(name string) *group {
	if s != nil {
		if i, ok := s.findGroup(name); ok {
			return s.groups[i]
		}
	}
	return nil
}

// logs yields the partitions, and then the runs of delayed messages.
func (s *stream) logs(yield func(*partition) bool) {
	for _, p := range s.partitions {
		if !yield(p) {
			return
		}
	}
	for _, run := range s.delays.allRuns() {
		if !yield(&run.partition) {
			return
		}
	}
}

func (p *partition) hasLiveFrom(at segment.Mark) bool {
	return !p.log.FirstLive(segment.Span{Start: at, End: p.stable()}).Empty()
}

// markAt is enough of a mark for what goes by offsets alone.
func markAt(offset message.Offset) segment.Mark { return segment.Mark{Offset: offset} }

// lane is a group's state on this partition, or nil.
func (p *partition) lane(group string) *lane {
	if g := p.stream.group(group); g != nil {
		return g.lanes[p.index]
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
