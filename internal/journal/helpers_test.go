package journal

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/disk/disktest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// smallFile has a header, two blocks for records, and one for a witness.
const smallFile = 16 << 10

var small = Options{FileSize: smallFile}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func requireIs(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

func noise(seed uint64, size int) []byte {
	var key [32]byte
	le.PutUint64(key[:], seed)
	b := make([]byte, size)
	must(rand.NewChaCha8(key).Read(b))
	return b
}

// model is what the journal should hold: record n is at index n-1.
type model [][]byte

// open checks that replay gives the model's records in order, and forgets the
// rest. Callers check that enough came back.
func (m *model) open(dir disk.Dir, opts Options, after Position) (Journal, error) {
	next := after + 1
	j, err := Open(dir, opts, after, func(at Position, record []byte) error {
		if at != next || int(at) > len(*m) || !bytes.Equal(record, (*m)[at-1]) {
			panic(fmt.Sprintf("replayed a wrong record %d of %d bytes when %d of %d was due", at, len(record), next, len(*m)))
		}
		next++
		return nil
	})
	if err != nil {
		return nil, err
	}
	if j.Committed() != next-1 {
		panic(fmt.Sprintf("opened at %d after replaying through %d", j.Committed(), next-1))
	}
	*m = (*m)[:next-1]
	return j, nil
}

// requireAll reopens the journal and requires every record after after.
func (m *model) requireAll(t *testing.T, dir disk.Dir, opts Options, after Position) {
	t.Helper()
	want := len(*m)
	check(must(m.open(dir, opts, after)).Close())
	if len(*m) != want {
		t.Fatalf("recovered through record %d, want %d", len(*m), want)
	}
}

func (m *model) append(j Journal, size int) Position {
	record := noise(uint64(len(*m))<<32|uint64(size), size)
	*m = append(*m, record)
	at := j.Append(record)
	if int(at) != len(*m) {
		panic(fmt.Sprintf("Append = %d, want %d", at, len(*m)))
	}
	return at
}

// commit gives each record a frame of its own.
func (m *model) commit(t testing.TB, j Journal, sizes ...int) {
	t.Helper()
	for _, size := range sizes {
		if err := Wait(t.Context(), j, m.append(j, size)); err != nil {
			t.Fatal(err)
		}
	}
}

type waiterFunc func(error)

func (f waiterFunc) Committed(err error) { f(err) }

func notify(j Journal, at Position) channelWaiter {
	outcome := make(channelWaiter, 2) // A second call would show.
	j.Notify(at, outcome)
	return outcome
}

func fileName(g generation) string { return g.name(journalSuffix) }

func countFiles(d disk.Dir, suffix string) (count int) {
	for _, name := range must(d.List()) {
		if strings.HasSuffix(name, suffix) {
			count++
		}
	}
	return count
}

func readFile(d disk.Dir, name string) []byte {
	f := must(d.Open(name))
	b := make([]byte, must(f.Size()))
	must(f.ReadAt(b, 0))
	check(f.Close())
	return b
}

func writeFile(d disk.Dir, name string, b []byte) {
	f := must(d.Create(name))
	must(f.WriteAt(b, 0))
	check(errors.Join(f.Sync(), f.Close(), d.Sync()))
}

func contents(d disk.Dir) map[string]string {
	all := map[string]string{}
	for _, name := range must(d.List()) {
		all[name] = string(readFile(d, name))
	}
	return all
}

// failOn makes one kind of call fail on files with the given suffix.
func failOn(d *disktest.Disk, failing disktest.Op, suffix string, err error) {
	d.SetFault(func(op disktest.Op, name string) error {
		if op == failing && strings.HasSuffix(name, suffix) {
			return err
		}
		return nil
	})
}
