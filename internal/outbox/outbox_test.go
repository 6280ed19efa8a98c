package outbox

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/internal/journal"
)

// manualJournal commits when a test says so. An outbox has one waiter at a time.
type manualJournal struct {
	mu            sync.Mutex
	committed, at journal.Position
	waiter        journal.Waiter
}

func (j *manualJournal) Committed() journal.Position {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.committed
}

func (j *manualJournal) Notify(at journal.Position, w journal.Waiter) {
	j.mu.Lock()
	j.at, j.waiter = at, w
	j.mu.Unlock()
	j.commit(0, nil)
}

func (j *manualJournal) commit(through journal.Position, err error) {
	j.mu.Lock()
	j.committed = max(j.committed, through)
	w := j.waiter
	if w == nil || err == nil && j.at > j.committed {
		j.mu.Unlock()
		return
	}
	j.waiter = nil
	j.mu.Unlock()
	w.Committed(err)
}

type budget struct {
	limit int64
	used  atomic.Int64
}

func (b *budget) TryCharge(n int64) bool {
	if b.used.Add(n) > b.limit {
		b.Release(n)
		return false
	}
	return true
}

func (b *budget) Release(n int64) { b.used.Add(-n) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRepliesWaitForTheirCommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, client := net.Pipe()
		var j manualJournal
		o := New(server, &j, &budget{})
		defer o.Close()
		expect := func(want string, wantErr error) {
			t.Helper()
			_ = client.SetReadDeadline(time.Now().Add(time.Hour))
			if got, err := io.ReadAll(client); string(got) != want || (err == nil) != (wantErr == io.EOF) {
				t.Fatalf("got %q, %v; want %q, %v", got, err, want, wantErr)
			}
		}
		must(t, o.Send([]byte("a"), 1))
		must(t, o.Send([]byte("b"), 2))
		must(t, o.Send([]byte("c"), 0))
		must(t, o.Send([]byte("d"), 3))
		expect("", nil)
		j.commit(1, nil)
		expect("a", nil)
		j.commit(2, nil)
		expect("bc", nil)
		j.commit(0, journal.ErrClosed)
		expect("", io.EOF)
		if err := o.Send([]byte("e"), 0); !errors.Is(err, journal.ErrClosed) {
			t.Fatal(err)
		}
	})
}

func TestClientThatNeverReads(t *testing.T) {
	for limit, want := range map[int64]int{1 << 30: HardLimit, 1 << 20: 1<<20 + SoftLimit, 0: SoftLimit} {
		synctest.Test(t, func(t *testing.T) {
			server, _ := net.Pipe()
			b := &budget{limit: limit}
			o := New(server, &manualJournal{}, b)
			defer o.Close()
			piece, start, taken := make([]byte, 64<<10), time.Now(), 0
			var err error
			for err = o.Send(piece, 0); err == nil; err = o.Send(piece, 0) {
				taken += len(piece)
			}
			if !errors.Is(err, ErrStalled) || time.Since(start) != patience+stallTimeout {
				t.Errorf("%v after %v", err, time.Since(start))
			}
			if taken > want || taken < want-len(piece) || b.used.Load() != 0 {
				t.Errorf("took %d bytes, want %d; %d still charged", taken, want, b.used.Load())
			}
		})
	}
}

func TestSlowJournalIsNotAStalledClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, client := net.Pipe()
		var j manualJournal
		o := New(server, &j, &budget{})
		defer o.Close()
		go func() { _, _ = io.Copy(io.Discard, client) }()
		time.AfterFunc(time.Hour, func() { j.commit(1, nil) })
		must(t, o.Send(make([]byte, 2*SoftLimit), 1))
		must(t, o.Drain())
	})
}

func TestCommitterOutrunsASocket(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { _ = listener.Close() }()
	client, err := net.Dial("tcp", listener.Addr().String())
	must(t, err)
	defer func() { _ = client.Close() }()
	server, err := listener.Accept()
	must(t, err)

	var j manualJournal
	b := &budget{limit: HardLimit}
	o := New(server, &j, b)
	defer o.Close()
	want := make([]byte, 16<<20) // more than the kernel buffers
	_, _ = rand.NewChaCha8([32]byte{}).Read(want)
	sizes := rand.New(rand.NewPCG(1, 2))
	for rest, at := want, journal.Position(1); len(rest) > 0; at++ {
		n := min(len(rest), 1+sizes.IntN(100_000))
		if o.Backlog() > SoftLimit/2 {
			j.commit(at, nil)
		}
		must(t, o.Send(rest[:n], at))
		j.commit(at, nil)
		rest = rest[n:]
	}
	got := make([]byte, len(want))
	_, err = io.ReadFull(client, got)
	must(t, err)
	must(t, o.Drain())
	if !bytes.Equal(got, want) || b.used.Load() != 0 {
		t.Fatalf("bytes changed, or %d are still charged", b.used.Load())
	}
}

func TestPassKeepsOrderAndWaitsForItsCommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		j, large := new(manualJournal), bytes.Repeat([]byte("ab"), SoftLimit)
		o := New(far, j, new(budget))
		defer o.Close()
		var arrived atomic.Int64
		read := make(chan []byte)
		go func() {
			var got []byte
			for buf := make([]byte, 4096); len(got) < 1+len(large); arrived.Store(int64(len(got))) {
				n, _ := near.Read(buf)
				got = append(got, buf[:n]...)
			}
			read <- got
		}()
		passed := make(chan error)
		go func() { passed <- errors.Join(o.Send([]byte("x"), 0), o.Pass(large, 1)) }()
		if synctest.Wait(); arrived.Load() != 1 {
			t.Errorf("%d bytes arrived before the commit", arrived.Load())
		}
		j.commit(1, nil)
		if must(t, <-passed); string(<-read) != "x"+string(large) {
			t.Error("the bytes changed")
		}
		go func() { _, _ = near.Read(make([]byte, 1)) }()
		if err := o.Pass(large, 1); !errors.Is(err, ErrStalled) {
			t.Errorf("to a client that stops reading: %v", err)
		}
	})
}
