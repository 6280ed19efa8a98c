package disktest

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"testing"

	"github.com/sluice/sluice/internal/disk"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// sectors makes one sector of each letter.
func sectors(letters string) []byte {
	b := disk.AlignedBuffer(len(letters) * sectorSize)
	for i := range b {
		b[i] = letters[i/sectorSize]
	}
	return b
}

// durable makes a synced file and leaves it open.
func durable(d *Disk, name, letters string) disk.File {
	f := must(d.Create(name))
	must(f.WriteAt(sectors(letters), 0))
	check(errors.Join(f.Sync(), d.Sync()))
	return f
}

// picture shows every file, with a letter per sector and a dot for zeros.
func picture(d *Disk) (s string) {
	for _, name := range must(d.List()) {
		f := must(d.Open(name))
		b := make([]byte, must(f.Size()))
		must(f.ReadAt(b, 0))
		check(f.Close())
		s += name + "="
		for sector := range slices.Chunk(bytes.ReplaceAll(b, []byte{0}, []byte(".")), sectorSize) {
			s += string(sector[0])
		}
		s += ";"
	}
	return s
}

func TestWhatSurvivesAPowerCut(t *testing.T) {
	cases := []struct {
		name   string
		before func(d *Disk) *Disk
		want   []string // every possible outcome, sorted
	}{
		{"an unsynced write is dropped, kept or torn", func(d *Disk) *Disk {
			must(durable(d, "f", "aa").WriteAt(sectors("bb"), 0))
			return d
		}, []string{"f=aa;", "f=ab;", "f=ba;", "f=bb;"}},
		{"a size survives apart from the data", func(d *Disk) *Disk {
			must(durable(d, "f", "a").WriteAt(sectors("b"), sectorSize))
			return d
		}, []string{"f=a.;", "f=a;", "f=ab;"}},
		{"a file's sync does not cover its name", func(d *Disk) *Disk {
			f := must(d.Create("f"))
			must(f.WriteAt(sectors("a"), 0))
			check(f.Sync())
			return d
		}, []string{"", "f=a;"}},
		{"a rename is atomic", func(d *Disk) *Disk {
			check(errors.Join(durable(d, "f", "a").Close(), durable(d, "g", "b").Close(), d.Rename("g", "f")))
			return d
		}, []string{"f=a;g=b;", "f=b;"}},
		{"reusing a name does not lose the renamed file", func(d *Disk) *Disk {
			check(errors.Join(durable(d, "f", "a").Close(), d.Rename("f", "g")))
			must(d.Create("f"))
			return d
		}, []string{"f=;g=a;", "f=a;", "g=a;"}},
		{"removals are independent", func(d *Disk) *Disk {
			check(errors.Join(durable(d, "f", "a").Close(), durable(d, "g", "b").Close(), d.Remove("f"), d.Remove("g")))
			return d
		}, []string{"", "f=a;", "f=a;g=b;", "g=b;"}},
		{"a write-through write outlasts older ones", func(d *Disk) *Disk {
			must(durable(d, "f", "a").WriteAt(sectors("b"), 0))
			must(must(d.OpenWriteThrough("f")).WriteAt(sectors("cccccccc"), 0))
			return d
		}, []string{"f=cccccccc;"}},
		{"a write-through write in flight is torn", func(d *Disk) *Disk {
			durable(d, "f", "aacccccc")
			d.CutPowerAfter(1)
			_, _ = must(d.OpenWriteThrough("f")).WriteAt(sectors("bbcccccc"), 0)
			return d
		}, []string{"f=aacccccc;", "f=abcccccc;", "f=bacccccc;", "f=bbcccccc;"}},
		{"a sync in flight promises nothing", func(d *Disk) *Disk {
			f := durable(d, "f", "a")
			d.CutPowerAfter(2)
			must(f.WriteAt(sectors("b"), 0))
			_ = f.Sync()
			return d
		}, []string{"f=a;", "f=b;"}},
		{"a failed sync drops the data for good", func(d *Disk) *Disk {
			f := durable(d, "f", "a")
			must(f.WriteAt(sectors("b"), 0))
			d.SetFault(func(Op, string) error { return fs.ErrInvalid })
			_ = f.Sync()
			d.SetFault(nil)
			check(f.Sync())
			return d
		}, []string{"f=a;"}},
		{"a kill syncs nothing", func(d *Disk) *Disk {
			f := durable(d, "f", "a")
			must(f.WriteAt(sectors("b"), 0))
			check(errors.Join(f.Close(), d.Rename("f", "g")))
			return d.AfterKill()
		}, []string{"f=a;", "f=b;", "g=a;", "g=b;"}},
		{"a kill loses nothing", func(d *Disk) *Disk {
			must(must(d.Create("f")).WriteAt(sectors("a"), 0))
			check(d.Close())
			d = d.AfterKill()
			check(errors.Join(must(d.Open("f")).Sync(), d.Sync()))
			return d
		}, []string{"f=a;"}},
		{"a flipped bit stays", func(d *Disk) *Disk {
			durable(d, "f", "bb")
			d.FlipBit("f", sectorSize)
			return d
		}, []string{"f=bc;"}},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			seen := map[string]bool{}
			for seed := range uint64(200) {
				got := picture(c.before(New(seed)).AfterPowerCut())
				if again := picture(c.before(New(seed)).AfterPowerCut()); again != got {
					t.Fatalf("seed %d gave %q, then %q", seed, got, again)
				}
				seen[got] = true
			}
			if got := slices.Sorted(maps.Keys(seen)); !slices.Equal(got, c.want) {
				t.Errorf("outcomes = %q, want %q", got, c.want)
			}
		})
	}
}

func errorOf[T any](_ T, err error) error { return err }

func requireErrors(t *testing.T, want error, got ...error) {
	t.Helper()
	for i, err := range got {
		if !errors.Is(err, want) {
			t.Errorf("call %d gave %v, want %v", i, err, want)
		}
	}
}

func TestEveryCallFailsAfterAPowerCut(t *testing.T) {
	d := New(1)
	f := durable(d, "f", "a")
	if d.Calls() != 4 {
		t.Errorf("Calls = %d, want 4", d.Calls())
	}
	d.AfterPowerCut()
	b := make([]byte, 1)
	requireErrors(t, ErrPowerCut, errorOf(f.ReadAt(b, 0)), errorOf(f.WriteAt(b, 0)), errorOf(f.Size()), f.Allocate(1), f.Sync(),
		f.Close(), errorOf(d.Create("g")), errorOf(d.Open("f")), errorOf(d.OpenWriteThrough("f")), d.Rename("f", "g"),
		d.Remove("f"), errorOf(d.List()), errorOf(d.Space()), d.Sync(), d.Close())
}

func TestRulesAreEnforced(t *testing.T) {
	d := New(1)
	closed := durable(d, "closed", "a")
	check(closed.Close())
	check(durable(d, "open", "a").Close())
	w := must(d.OpenWriteThrough("open"))
	b := disk.AlignedBuffer(2 * disk.BlockSize)
	requireErrors(t, errUnaligned, errorOf(w.WriteAt(b, 512)), errorOf(w.WriteAt(b[:512], 0)), errorOf(w.WriteAt(b[1:][:disk.BlockSize], 0)))
	requireErrors(t, errOpen, d.Remove("open"), d.Rename("open", "x"), d.Rename("closed", "open"), errorOf(d.Create("open")))
	requireErrors(t, fs.ErrClosed, closed.Sync(), closed.Close())
	if d.OpenFiles() != 1 {
		t.Errorf("OpenFiles = %d, want 1", d.OpenFiles())
	}
}

func TestCapacity(t *testing.T) {
	d := New(1)
	f := must(d.Create("f"))
	check(f.Allocate(1<<40 - 10)) // This could not be held in memory.
	n, err := f.WriteAt(make([]byte, 25), 1<<40-15)
	requireErrors(t, disk.ErrNoSpace, err, f.Allocate(1<<40+1))
	if space := must(d.Space()); n != 15 || space.Free != 0 || d.Used() != space.Total {
		t.Errorf("wrote %d bytes, leaving %+v with %d used", n, space, d.Used())
	}
	d.SetCapacity(100)
	must(f.WriteAt([]byte("takes no new space"), 0))
	check(errors.Join(f.Close(), d.Remove("f")))
	if space := must(d.AfterKill().Space()); space != (disk.Space{Free: 100, Total: 100}) {
		t.Errorf("Space = %+v", space)
	}
}

func TestFaultRunsWithoutTheLock(t *testing.T) {
	d := New(1)
	d.SetFault(func(op Op, name string) error { return fmt.Errorf("%s of %s with %d used", op, name, d.Used()) })
	if _, err := d.Create("f"); errors.Unwrap(err).Error() != "create of f with 0 used" {
		t.Errorf("Create = %v", err)
	}
	if got := picture(d.AfterKill()); got != "" {
		t.Errorf("a failed call left %q", got)
	}
}
