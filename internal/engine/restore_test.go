package engine

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/disk/disktest"
)

// smallBackup has several segments, and the bodies that it returns in the stream "jobs".
func smallBackup(t *testing.T) (archive []byte, want string) {
	b := start(t, disktest.New(1), tiny())
	for i := range 3 {
		b.addNumbered("jobs", 5*i, 5*i+5, 40)
		archive = b.backup()
	}
	return archive, bodies(b.all("jobs"))
}

func TestPowerCutDuringRestore(t *testing.T) {
	archive, want := smallBackup(t)
	whole := disktest.New(0)
	must(t, Restore(whole, bytes.NewReader(archive), nil))
	for cut := 1; cut <= whole.Calls(); cut++ {
		for seed := range uint64(6) {
			d := disktest.New(seed)
			d.CutPowerAfter(cut)
			wantError(t, Restore(d, bytes.NewReader(archive), nil), disktest.ErrPowerCut)
			if seed%2 == 0 {
				d = d.AfterKill()
			}
			d = d.AfterPowerCut()
			if len(filesEnding(t, d, unfinishedName)) > 0 {
				_, err := Open(d, tiny())
				wantError(t, err, ErrUnfinished)
				d = d.AfterKill()
				must(t, Restore(d, bytes.NewReader(archive), nil))
			} else if len(filesEnding(t, d, "")) == 0 {
				continue // it had not begun
			}
			b := start(t, d, tiny())
			wantEqual(t, bodies(b.all("jobs")), want)
			must(t, b.Close())
		}
	}
}

func TestRestoreRefusesACutArchive(t *testing.T) {
	archive, _ := smallBackup(t)
	for size := len(archive) - 1; size >= 0; size -= 73 {
		d := disktest.New(1)
		wantError(t, Restore(d, bytes.NewReader(archive[:size]), nil), ErrBadBackup)
		wantEqual(t, strings.Join(filesEnding(t, d, ""), " "), unfinishedName)
		_, err := Open(d, tiny())
		wantError(t, err, ErrUnfinished)
	}
}

func TestRestoreRefusesDamageToAnythingButPadding(t *testing.T) {
	archive, want := smallBackup(t)
	for at := 0; at < len(archive); at += 29 {
		damaged, d := bytes.Clone(archive), disktest.New(1)
		damaged[at] ^= 4
		if err := Restore(d, bytes.NewReader(damaged), nil); err != nil || archive[at] != 0 {
			wantError(t, err, ErrBadBackup)
			continue
		}
		b := start(t, d, tiny())
		wantEqual(t, bodies(b.all("jobs")), want)
		must(t, b.Close())
	}
}

func TestRestoreRefusesAManifestThatItCannotFollow(t *testing.T) {
	for says, manifest := range map[string]BackupManifest{
		"format 2":            {Format: 2},
		"manifest is damaged": {Format: 1, Files: []BackupFile{{Name: checkpointName}, {Name: "../outside"}}},
	} {
		var archive bytes.Buffer
		w, err := newArchiveWriter(&archive, manifest)
		must(t, err)
		must(t, w.finish())
		if err := Restore(disktest.New(1), &archive, nil); !errors.Is(err, ErrBadBackup) || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}

func TestRestoreLeavesOtherFilesAlone(t *testing.T) {
	archive, _ := smallBackup(t)
	d := disktest.New(1)
	b := start(t, d, tiny())
	b.add("mine", "kept")
	must(t, b.Close())
	d = d.AfterKill()
	wantError(t, Restore(d, bytes.NewReader(archive), nil), ErrNotEmpty)
	wantEqual(t, d.Calls(), 0)
}

func TestRestoreNeedsRoom(t *testing.T) {
	archive, _ := smallBackup(t)
	d := disktest.New(1)
	d.SetCapacity(100)
	wantError(t, Restore(d, bytes.NewReader(archive), nil), disk.ErrNoSpace)
}

func FuzzReadBackup(f *testing.F) {
	var archive bytes.Buffer
	must(f, start(f, disktest.New(1), tiny()).Backup(f.Context(), &archive))
	f.Add(archive.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		backup, err := ReadBackup(bytes.NewReader(data))
		if err == nil {
			err = backup.Verify()
		}
		if errors.Is(err, io.EOF) || err == nil && backup.Manifest.Size() > int64(len(data)) {
			t.Fatalf("%d bytes gave %v", len(data), err)
		}
	})
}
