package segment

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/disk/disktest"
	"github.com/sluice/sluice/internal/message"
)

// modelled is a log and the plain slices that it must agree with.
type modelled struct {
	log       Log
	blockSize int
	live      []message.Stored
	marks     []Mark // by offset, up to and with the end
	lastID    message.ID
	now       message.Millis
}

func newModelled(blockSize int) *modelled { return &modelled{blockSize: blockSize, marks: []Mark{{}}} }

func (m *modelled) end() int { return len(m.marks) - 1 }

func (m *modelled) span(from, to int) Span { return Span{m.marks[from], m.marks[to]} }

func (m *modelled) append(count, size int) {
	for range count {
		at := m.marks[m.end()]
		m.lastID.Seq++
		payload := bytes.Repeat([]byte{byte(at.Offset)}, size)
		m.log.Append(m.lastID, m.now, payload, m.blockSize)
		m.live = append(m.live, message.Stored{Offset: at.Offset, ID: m.lastID, Time: m.now, Payload: payload})
		m.marks = append(m.marks, Mark{at.Offset + 1, at.Bytes + int64(size)})
	}
}

func (m *modelled) skip(count int) {
	for range count {
		m.marks = append(m.marks, Mark{message.Offset(len(m.marks)), m.marks[m.end()].Bytes})
	}
	m.log.SkipTo(message.Offset(m.end()))
}

// before counts the live messages before an offset.
func (m *modelled) before(offset int) int {
	return m.countUntil(func(s message.Stored) bool { return int(s.Offset) >= offset })
}

func (m *modelled) countUntil(reached func(message.Stored) bool) int {
	if i := slices.IndexFunc(m.live, reached); i >= 0 {
		return i
	}
	return len(m.live)
}

func (m *modelled) remove(t testing.TB, from, to int) {
	t.Helper()
	i, j := m.before(from), m.before(to)
	if got, want := m.log.Remove(m.span(from, to)), amountOf(m.live[i:j]); got != want {
		t.Fatalf("removing [%d, %d) took %v, want %v", from, to, got, want)
	}
	m.live = slices.Concat(m.live[:i], m.live[j:])
}

// rewind goes back as far as the live messages allow.
func (m *modelled) rewind() {
	m.lastID = message.ID{}
	if n := len(m.live); n > 0 {
		m.lastID = m.live[n-1].ID
	}
	m.log.Rewind(m.lastID)
}

func (m *modelled) snapshot() *modelled {
	frozen := *m
	frozen.log, frozen.live, frozen.marks = m.log.Snapshot(), slices.Clip(m.live), slices.Clip(m.marks)
	return &frozen
}

func amountOf(messages []message.Stored) (total Amount) {
	for _, s := range messages {
		total = total.Plus(Amount{1, int64(len(s.Payload))})
	}
	return total
}

func sameMessage(a, b message.Stored) bool {
	return a.Offset == b.Offset && a.ID == b.ID && a.Time == b.Time && bytes.Equal(a.Payload, b.Payload)
}

func requireMessages(t testing.TB, what string, got, want []message.Stored) {
	t.Helper()
	if !slices.EqualFunc(got, want, sameMessage) {
		t.Fatalf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixture is a store on a test disk, driven as a checkpoint drives it.
type fixture struct {
	t         testing.TB
	disk      *disktest.Disk
	store     *Store
	options   FlushOptions
	cacheSize int64
	manifest  Manifest
	damage    []error
}

func newFixture(t testing.TB, blockSize int, cacheSize int64) *fixture {
	f := &fixture{t: t, disk: disktest.New(1), options: FlushOptions{blockSize, 1 << 20}, cacheSize: cacheSize}
	must(t, f.open())
	return f
}

func (f *fixture) open() (err error) {
	f.store, err = OpenStore(f.disk, f.manifest, f.cacheSize, func(err error) { f.damage = append(f.damage, err) })
	return err
}

// flush runs meanwhile, if given, between taking the snapshots and adopting
// the files. It returns the snapshots as a checkpoint would store them.
func (f *fixture) flush(meanwhile func(), models ...*modelled) (stored []*modelled, result Flushed) {
	f.t.Helper()
	var logs []*Log
	for i, m := range models {
		stored = append(stored, m.snapshot())
		logs = append(logs, &stored[i].log)
	}
	if meanwhile != nil {
		meanwhile()
	}
	result, err := f.store.Flush(logs, f.options)
	must(f.t, err)
	for _, change := range result.Changed {
		change.Apply(&stored[change.Index].log)
		models[change.Index].log.Adopt(&stored[change.Index].log)
	}
	f.manifest = result.Manifest
	f.store.Retire(f.manifest)
	must(f.t, f.store.Sweep())
	return stored, result
}

// restart cuts the power, and keeps only what the logs and the manifest encode.
func (f *fixture) restart(stored ...*modelled) {
	f.t.Helper()
	var encoder codec.Codec
	f.manifest.Code(&encoder)
	for _, m := range stored {
		m.log.Code(&encoder)
	}
	decoder := codec.Decoder(encoder.Buffer())
	f.manifest = make(Manifest)
	f.manifest.Code(&decoder)
	for _, m := range stored {
		m.log = Log{}
		m.log.Code(&decoder)
	}
	must(f.t, decoder.Finish())
	f.disk = f.disk.AfterPowerCut()
	must(f.t, f.open())
}

// load retries as the engine does, and fails the test if a try reads the disk.
func (f *fixture) load(try func(*Loader) error) error {
	loader := Loader{Store: f.store}
	for {
		f.disk.SetFault(func(op disktest.Op, name string) error {
			f.t.Errorf("%s of %s under the owner's lock", op, name)
			return nil
		})
		err := try(&loader)
		f.disk.SetFault(nil)
		if !errors.Is(err, ErrCold) {
			return err
		}
		held := loader.Held()
		if loader.LoadMissing(); loader.Held() == held {
			f.t.Fatal("still cold, with nothing more to load")
		}
	}
}

func (f *fixture) scan(l *Log, start Mark, limit Amount) (got []message.Stored, err error) {
	err = f.load(func(loader *Loader) error {
		got = nil
		return l.Scan(loader, start, limit, func(b *Block, from, to int) bool {
			for i := from; i < to; i++ {
				m := b.stored(i)
				m.Payload = b.payload(i)
				got = append(got, m)
			}
			return true
		})
	})
	return got, err
}

var everything = Amount{math.MaxInt64, math.MaxInt64}

func (f *fixture) requireAll(m *modelled) {
	f.t.Helper()
	got, err := f.scan(&m.log, Mark{}, everything)
	must(f.t, err)
	requireMessages(f.t, "the whole log", got, m.live)
}

// requireSeek wants a true mark with exactly so many live messages before it.
func (f *fixture) requireSeek(m *modelled, goal any, before int, seek func(*Loader) (Mark, error)) {
	f.t.Helper()
	var mark Mark
	must(f.t, f.load(func(loader *Loader) (err error) {
		mark, err = seek(loader)
		return err
	}))
	if got := m.before(int(mark.Offset)); got != before || mark != m.marks[mark.Offset] {
		f.t.Fatalf("seeking %T %v found %v, after %d live messages, want %d", goal, goal, mark, got, before)
	}
}

func (f *fixture) requireSeekID(m *modelled, id message.ID) {
	f.t.Helper()
	before := m.countUntil(func(s message.Stored) bool { return !s.ID.Less(id) })
	f.requireSeek(m, id, before, func(loader *Loader) (Mark, error) { return m.log.SeekID(loader, id) })
}

func drain(s *Selection) (got []message.Stored, err error) {
	for s.Len() > 0 {
		m, err := s.Next()
		if err != nil {
			return got, err
		}
		got = append(got, m)
	}
	return got, nil
}
