package segment

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sluice/sluice/internal/message"
)

// history is random use of several logs that share a store.
type history struct {
	*fixture
	random     *rand.Rand
	models     []*modelled
	selections []heldSelection
}

type heldSelection struct {
	*Selection
	want []message.Stored
}

func TestLogsMatchSlices(t *testing.T) {
	for seed := range uint64(12) {
		blockSize, cacheSize := []int{1, 150, 600, 4096}[seed%4], []int64{0, 2000, 1 << 20}[seed%3]
		t.Run(fmt.Sprintf("seed %d block %d cache %d", seed, blockSize, cacheSize), func(t *testing.T) {
			h := history{fixture: newFixture(t, blockSize, cacheSize), random: rand.New(rand.NewPCG(seed, 0))}
			h.models = []*modelled{newModelled(blockSize), newModelled(blockSize)}
			for range 15 {
				h.round()
			}
			h.readSelections(0)
			for _, m := range h.models {
				m.remove(t, 0, m.end())
			}
			h.flush(nil, h.models...)
			if h.disk.Used() > 0 || h.disk.OpenFiles() > 0 || len(h.damage) > 0 {
				t.Errorf("left %d bytes, %d open files and damage %v", h.disk.Used(), h.disk.OpenFiles(), h.damage)
			}
		})
	}
}

func (h *history) round() {
	h.changeSome()
	stored, _ := h.flush(h.changeSome, h.models...)
	if h.random.IntN(5) == 0 {
		h.readSelections(0)
		h.restart(stored...)
		h.models = stored
	}
	for _, m := range h.models {
		h.requireAll(m)
		h.check(m)
	}
	h.readSelections(h.random.IntN(8))
}

func (h *history) changeSome() {
	for range h.random.IntN(16) {
		m := h.models[h.random.IntN(len(h.models))]
		h.change(m)
		if h.random.IntN(3) == 0 {
			h.check(m)
			h.selectSome(m)
		}
	}
}

func (h *history) offsets(m *modelled) (from, to int) {
	from = max(0, int(m.log.Span().Start.Offset)-2)
	from += h.random.IntN(m.end() - from + 1)
	return from, from + h.random.IntN(m.end()-from+1)
}

func (h *history) change(m *modelled) {
	switch from, to := h.offsets(m); h.random.IntN(12) {
	case 0:
		m.remove(h.t, 0, from)
	case 1:
		m.remove(h.t, from, to)
	case 2, 3, 4:
		m.remove(h.t, from, min(to, from+2))
	case 5:
		m.skip(h.random.IntN(4))
	case 6:
		// Removed IDs far ahead of those that follow them would mislead a search.
		end := m.end()
		m.lastID.Ms += 100
		m.append(h.random.IntN(10), 1)
		m.remove(h.t, max(to, end-3), m.end())
		m.rewind()
	default:
		if step := h.random.IntN(3); step > 0 {
			m.lastID = message.ID{Ms: m.lastID.Ms + uint64(step)}
		}
		m.now += message.Millis(h.random.IntN(3))
		m.append(1+h.random.IntN(10), h.random.IntN(4)*h.random.IntN(30))
	}
}

func (h *history) check(m *modelled) {
	l := &m.log
	from, to := h.offsets(m)
	span, i, j := m.span(from, to), m.before(from), m.before(to)
	start := m.end()
	if len(m.live) > 0 {
		start = int(m.live[0].Offset)
	}
	if l.Span() != m.span(start, m.end()) || l.Live() != amountOf(m.live) || l.LiveIn(span) != amountOf(m.live[i:j]) {
		h.t.Fatalf("%v has %v live, %v of it in %v; want %v", l.Span(), l.Live(), l.LiveIn(span), span, m.live)
	}
	if got := l.IsLive(span.Start.Offset); got != (m.before(from+1) > i) {
		h.t.Fatalf("IsLive(%d) = %t", from, got)
	}
	var footprint int64
	for i := range l.hot {
		footprint += l.hot[i].footprint()
	}
	if l.HotFootprint() != footprint {
		h.t.Fatalf("hot blocks take %d bytes, counted as %d", footprint, l.HotFootprint())
	}
	h.checkReads(m, span.Start, m.live[i:])
	h.checkSeeks(m, from)
}

func (h *history) checkReads(m *modelled, from Mark, want []message.Stored) {
	must(h.t, h.load(func(loader *Loader) error {
		got, span, err := m.log.Get(loader, from)
		if err == nil && (span.Empty() != (len(want) == 0) ||
			len(want) > 0 && (!sameMessage(got, want[0]) || span != m.span(int(got.Offset), int(got.Offset)+1))) {
			h.t.Fatalf("Get(%v) = %v, %v; want the first of %v", from, got, span, want)
		}
		return err
	}))
	limit := h.random.IntN(20)
	got, err := h.scan(&m.log, from, Amount{int64(limit), everything.Bytes})
	must(h.t, err)
	requireMessages(h.t, "a scan", got, want[:min(limit, len(want))])
}

func (h *history) checkSeeks(m *modelled, offset int) {
	l := &m.log
	h.requireSeek(m, offset, m.before(offset), func(loader *Loader) (Mark, error) {
		return l.SeekOffset(loader, message.Offset(offset))
	})

	near := message.Stored{ID: m.lastID, Time: m.now}
	if i := m.before(offset); i < len(m.live) {
		near = m.live[i]
	}
	h.requireSeekID(m, near.ID)
	h.requireSeekID(m, message.ID{Ms: near.ID.Ms + h.random.Uint64N(2), Seq: h.random.Uint64N(12)})

	time := near.Time + message.Millis(h.random.IntN(3)-1)
	before := m.countUntil(func(s message.Stored) bool { return s.Time >= time })
	h.requireSeek(m, time, before, func(loader *Loader) (Mark, error) { return l.SeekTime(loader, time) })

	skip := Amount{h.random.Int64N(l.Live().Messages+4) - 2, h.random.Int64N(l.Live().Bytes+40) - 20}
	left := skip
	for before = 0; before < len(m.live) && (left.Messages > 0 || left.Bytes > 0); before++ {
		left = left.Minus(amountOf(m.live[before : before+1]))
	}
	h.requireSeek(m, skip, before, func(loader *Loader) (Mark, error) { return l.SeekPast(loader, Mark{}, skip) })
}

func (h *history) selectSome(m *modelled) {
	from, to := h.offsets(m)
	limit := h.random.IntN(30)
	s, want := new(Selection), slices.Clone(m.live[m.before(from):m.before(to)])
	if h.random.IntN(2) == 0 {
		s.Select(&m.log, h.store, m.span(from, to), limit)
	} else {
		s.SelectBackward(&m.log, h.store, m.span(from, to), limit)
		slices.Reverse(want)
	}
	h.selections = append(h.selections, heldSelection{s, want[:min(limit, len(want))]})
}

// readSelections leaves the newest few to outlive further flushes.
func (h *history) readSelections(keep int) {
	for ; len(h.selections) > keep; h.selections = h.selections[1:] {
		s := h.selections[0]
		got, err := drain(s.Selection)
		must(h.t, err)
		s.Release()
		requireMessages(h.t, "a selection", got, s.want)
	}
}

func TestSeekIDIgnoresRewoundIDsBeforeTheStart(t *testing.T) {
	f, m := newFixture(t, 4096, 0), newModelled(4096)
	m.append(20, 1)
	m.remove(t, 1, 20)
	m.rewind()
	m.append(3, 1)
	// The block keeps the old, higher IDs, now before the oldest live message.
	m.remove(t, 0, 1)
	m.remove(t, 22, 23)
	m.rewind()
	for seq := range uint64(6) {
		f.requireSeekID(m, message.ID{Seq: seq})
	}
}

func TestScanLoadsAllItsBlocksInOneRound(t *testing.T) {
	f, m := newFixture(t, 1, 0), newModelled(1)
	m.append(30, 10)
	f.flush(nil, m)
	tries, seen := 0, 0
	must(t, f.load(func(loader *Loader) error {
		tries, seen = tries+1, 0
		return m.log.Scan(loader, Mark{}, Amount{100, 195}, func(_ *Block, from, to int) bool {
			seen += to - from
			return true
		})
	}))
	// One try misses the index, and one the blocks.
	if tries != 3 || seen != 20 {
		t.Errorf("saw %d messages in %d tries, want 20 in 3", seen, tries)
	}
}
