package journal

import (
	"errors"
	"hash/crc32"
	"maps"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/disk/disktest"
)

// sample is a cleanly closed journal. By block after the header, it holds:
//
//	file 1: record 1, record 2
//	file 2: record 3, the start of 4
//	file 3: the rest of 4, record 5
//	file 4: record 6, a witness
//	file 5: nothing
func sample(t *testing.T) (*disktest.Disk, model) {
	d, m := disktest.New(1), model{}
	j := must(m.open(d, small, 0))
	m.commit(t, j, 100, 100, 100, 6000, 100, 100)
	check(j.Close())
	return d, m
}

type harm func(d *disktest.Disk)

func flip(g generation, at int64) harm {
	return func(d *disktest.Disk) { d.FlipBit(fileName(g), at) }
}

func flipFrame(g generation, block int64) harm { return flip(g, block*blockSize+10) }

func remove(g generation) harm { return func(d *disktest.Disk) { check(d.Remove(fileName(g))) } }

func rewrite(g generation, edit func([]byte) []byte) harm {
	return func(d *disktest.Disk) { writeFile(d, fileName(g), edit(readFile(d, fileName(g)))) }
}

func resize(g generation, size int) harm {
	return rewrite(g, func(b []byte) []byte { return append(b, make([]byte, size)...)[:size] })
}

// forge writes a frame with a valid checksum, unless saltError is set.
func forge(g generation, block int, f frame, saltError uint32) harm {
	return rewrite(g, func(b []byte) []byte {
		header := must(decodeFileHeader(b, g))
		header.salt ^= saltError
		f.encode(b[block*blockSize:][:f.size()], header)
		return b
	})
}

func restart(d *disktest.Disk) {
	check(must(Open(d, small, 0, func(Position, []byte) error { return nil })).Close())
}

func TestRecovery(t *testing.T) {
	type place struct {
		file generation
		at   int64
	}
	noWitness, oneRecord := flipFrame(4, 2), []byte{1, 0, 0, 0, 'x'}
	cases := []struct {
		name    string
		harm    []harm
		after   Position
		through int   // the last record that comes back
		damage  place // or where the damage is
	}{
		{name: "intact", through: 6},
		{name: "checkpoint before a split record", after: 3, through: 6},
		{name: "checkpoint at a split record", after: 4, through: 6},
		{name: "checkpoint at the end", after: 6, through: 6},
		{name: "bad witness", harm: []harm{noWitness}, through: 6},
		{name: "torn tail", harm: []harm{noWitness, flipFrame(4, 1)}, through: 5},
		{name: "torn tail before the checkpoint", harm: []harm{noWitness, flipFrame(4, 1)}, after: 6, through: 6},
		{name: "torn fragment", harm: []harm{remove(5), remove(4), flipFrame(3, 2), flipFrame(3, 1)}, through: 3},
		{name: "frame with another salt", harm: []harm{forge(4, 2, frame{cursor{7, 0}, oneRecord}, 1)}, through: 6},
		{name: "bad last record, witnessed", harm: []harm{flipFrame(4, 1)}, damage: place{4, blockSize}},
		{name: "bad last record, witnessed by a restart", harm: []harm{noWitness, restart, flipFrame(4, 1)}, damage: place{4, blockSize}},
		{name: "bad first frame", harm: []harm{flipFrame(1, 1)}, damage: place{1, blockSize}},
		{name: "bad last frame of a file", harm: []harm{flipFrame(1, 2)}, damage: place{1, 2 * blockSize}},
		{name: "bad first fragment", harm: []harm{flipFrame(2, 2)}, damage: place{2, 2 * blockSize}},
		{name: "bad last fragment", harm: []harm{flipFrame(3, 1)}, damage: place{3, blockSize}},
		{name: "bad frame just after the checkpoint", harm: []harm{remove(1), flipFrame(2, 1)}, after: 2, damage: place{2, blockSize}},
		{name: "bad frame at the checkpoint", harm: []harm{flipFrame(2, 1)}, after: 3, through: 6},
		{name: "bad fragment at the checkpoint", harm: []harm{flipFrame(2, 2)}, after: 4, through: 6},
		{name: "bad header", harm: []harm{flip(2, 48)}, damage: place{2, 0}},
		{name: "bad version bit", harm: []harm{flip(2, 12)}, damage: place{2, 0}},
		{name: "bad header of the last file", harm: []harm{remove(5), flip(4, 0)}, damage: place{4, 0}},
		{name: "bad header before the checkpoint", harm: []harm{flip(1, 48)}, after: 2, through: 6},
		{name: "file under another name", harm: []harm{func(d *disktest.Disk) { check(d.Rename(fileName(5), fileName(4))) }}, damage: place{4, 0}},
		{name: "emptied file", harm: []harm{resize(4, 0)}, damage: place{4, 0}},
		{name: "shortened file", harm: []harm{resize(1, 2*blockSize)}, damage: place{1, 2 * blockSize}},
		{name: "shortened last file", harm: []harm{resize(4, blockSize+50)}, damage: place{4, blockSize + 50}},
		{name: "shortened file before the checkpoint", harm: []harm{resize(1, 5000)}, after: 2, through: 6},
		{name: "lengthened file that lost nothing", harm: []harm{resize(2, 2*smallFile)}, through: 6},
		{name: "missing first file", harm: []harm{remove(1)}, damage: place{1, 0}},
		{name: "missing middle file", harm: []harm{remove(3)}, damage: place{3, 0}},
		{name: "missing last file with records", harm: []harm{remove(4)}, damage: place{4, 0}},
		{name: "missing last file with records, after a restart", harm: []harm{restart, remove(4)}, damage: place{4, 0}},
		{name: "only the empty file left", harm: []harm{remove(1), remove(2), remove(3), remove(4)}, after: 5, damage: place{4, 0}},
		{name: "missing file before the checkpoint", harm: []harm{remove(2)}, after: 4, through: 6},
		{name: "missing empty file", harm: []harm{remove(5)}, through: 6},
		{name: "repeated record", harm: []harm{forge(4, 2, frame{cursor{6, 0}, oneRecord}, 0)}, damage: place{4, 2 * blockSize}},
		{name: "malformed records", harm: []harm{forge(4, 2, frame{cursor{7, 0}, append(oneRecord, 9)}, 0)}, damage: place{4, 2 * blockSize}},
		{name: "record over the limit", harm: []harm{forge(4, 2, frame{cursor{7, 0}, []byte{1, 0, 0, 0x40}}, 0)}, damage: place{4, 2 * blockSize}},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d, m := sample(t)
				for _, harm := range c.harm {
					harm(d)
				}
				before := contents(d)
				j, err := m.open(d, small, c.after)
				if c.damage.file != 0 {
					damage, ok := errors.AsType[*disk.DamageError](err)
					if !ok || damage.Path != d.Path(fileName(c.damage.file)) || damage.Position != c.damage.at {
						t.Fatalf("Open = %v, want damage at %+v", err, c.damage)
					}
					if !maps.Equal(before, contents(d)) || d.OpenFiles() != 0 {
						t.Fatal("a failed recovery changed files or left them open")
					}
					return
				}
				if err != nil || len(m) != c.through {
					t.Fatalf("recovered through %d with error %v, want %d", len(m), err, c.through)
				}
				m.commit(t, j, 7000, 0)
				check(j.Close())
				m.requireAll(t, d.AfterPowerCut(), small, c.after)
			})
		})
	}
}

func TestNoFlippedBitLosesOrChangesARecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		original, records := sample(t)
		detected := 0
		for g := generation(1); g <= 5; g++ {
			for at := int64(0); at < smallFile; at++ {
				if at%blockSize > 56 && at%509 != 0 {
					continue // Every byte of every header, and a sample of the rest.
				}
				d, m := original.AfterKill(), records
				d.FlipBit(fileName(g), at)
				j, err := m.open(d, small, 0)
				if damage, ok := errors.AsType[*disk.DamageError](err); ok {
					if damage.Path != d.Path(fileName(g)) || damage.Position != at-at%blockSize {
						t.Fatalf("a flip at byte %d of file %d was reported as: %v", at, g, err)
					}
					detected++
					continue
				}
				if err != nil || len(m) != len(records) {
					t.Fatalf("a flip at byte %d of file %d left %d records and error %v", at, g, len(m), err)
				}
				check(j.Close())
			}
		}
		if detected == 0 {
			t.Fatal("no flip was detected")
		}
	})
}

func TestUnknownVersionIsRefused(t *testing.T) {
	d, m := sample(t)
	rewrite(1, func(b []byte) []byte {
		le.PutUint32(b[12:], 7)
		le.PutUint32(b[8:], crc32.Checksum(b[12:blockSize], castagnoli))
		return b
	})(d)
	_, err := m.open(d, small, 6)
	if !errors.Is(err, errUnknownVersion) || errors.Is(err, disk.ErrDamaged) || !strings.Contains(err.Error(), "version 7") {
		t.Fatalf("Open = %v", err)
	}
}

func TestMustExist(t *testing.T) {
	d, m := disktest.New(1), model{}
	existing := Options{FileSize: smallFile, MustExist: true}
	_, err := m.open(d, existing, 0)
	requireIs(t, err, disk.ErrDamaged)
	j := must(m.open(d, small, 0))
	m.requireAll(t, d.AfterPowerCut(), existing, 0)
	_ = j.Close()
}

func TestReplayErrorStopsOpen(t *testing.T) {
	d, _ := sample(t)
	refused := errors.New("refused")
	_, err := Open(d, small, 0, func(Position, []byte) error { return refused })
	requireIs(t, err, refused)
}

func TestBadOptionsAreRefused(t *testing.T) {
	for _, opts := range []Options{{FileSize: blockSize}, {FileSize: smallFile + 1}, {FileSize: 2 << 30}, {Spares: -1}} {
		if _, err := new(model).open(disktest.New(1), opts, 0); err == nil {
			t.Errorf("%+v was accepted", opts)
		}
	}
}

func TestOtherFilesAreLeftAlone(t *testing.T) {
	d, m := sample(t)
	others := []string{"checkpoint", "0000000000000001.segment", "copy.journal"}
	for _, name := range others {
		writeFile(d, name, []byte(name))
	}
	m.requireAll(t, d, small, 0)
	for _, name := range others {
		if string(readFile(d, name)) != name {
			t.Errorf("%s changed", name)
		}
	}
}

func TestFileSizeMayChangeBetweenRuns(t *testing.T) {
	d, m := sample(t)
	larger := Options{FileSize: 2 * smallFile}
	j := must(m.open(d, larger, 2))
	j.Release(2)
	m.commit(t, j, 100_000)
	check(j.Close())
	m.requireAll(t, d, small, 2)
}

// FuzzRecovery gives hostile frames valid checksums, or they would never get
// past the first check, and then overwrites part of the file with raw bytes.
func FuzzRecovery(f *testing.F) {
	f.Add([]byte{1, 0, 5, 1, 0, 0, 0, 'a', 2, 0, 0}, []byte{}, uint16(0), uint8(0))
	f.Add([]byte{1, 0, 5, 3, 0, 0, 0, 'a', 1, 5, 2, 'b', 'c'}, []byte{}, uint16(0), uint8(0))
	f.Add([]byte{1, 0, 5, 3, 0, 0, 0, 'a', 1, 0, 4, 0, 0, 0, 0}, []byte{0xff, 0xff}, uint16(blockSize+6), uint8(1))
	f.Add([]byte{}, []byte(magic), uint16(4), uint8(3))
	f.Fuzz(func(t *testing.T, frames, raw []byte, rawAt uint16, after uint8) {
		header := fileHeader{generation: 1, resume: 1, size: 8 * blockSize, salt: 7}
		file := append(header.encode(), make([]byte, header.size-blockSize)...)
		for rest := file[blockSize:]; len(frames) >= 3 && len(rest) > 0; rest = rest[blockSize:] {
			end := min(3+int(frames[2]), len(frames))
			frame{cursor{Position(frames[0]), uint32(frames[1])}, frames[3:end]}.encode(rest[:blockSize], header)
			frames = frames[end:]
		}
		copy(file[int(rawAt)%len(file):], raw)
		d := disktest.New(1)
		writeFile(d, fileName(1), file)

		m := make(model, after)
		j, err := Open(d, small, Position(after), func(at Position, record []byte) error {
			if m = append(m, []byte(string(record))); int(at) != len(m) {
				t.Fatalf("replayed %d when %d was due", at, len(m))
			}
			return nil
		})
		if err != nil {
			if !errors.Is(err, errUnknownVersion) {
				requireIs(t, err, disk.ErrDamaged)
			}
			return
		}
		m.commit(t, j, 10)
		check(j.Close())
		m.requireAll(t, d, small, Position(after))
	})
}
