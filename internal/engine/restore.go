package engine

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/sluice/sluice/internal/disk"
)

// Restore fills an empty directory from what Backup wrote, and leaves it open.
// If it fails or is interrupted, Open refuses the directory, and another Restore
// may use it. It first lets amend, if set, bring the checkpoint further.
func Restore(dir disk.Dir, r io.Reader, amend func(disk.Dir) error) error {
	return populate(dir, func() (cp checkpoint, err error) {
		backup, err := ReadBackup(r)
		if err == nil {
			cp, err = backup.extract(dir)
		}
		if err == nil && amend != nil {
			if err = amend(dir); err == nil {
				cp.position, err = Inspect(dir)
			}
		}
		return cp, err
	})
}

// Restore is the function of that name, for a caller that has seen the manifest.
func (b *BackupReader) Restore(dir disk.Dir) error {
	return populate(dir, func() (checkpoint, error) { return b.extract(dir) })
}

func (b *BackupReader) extract(dir disk.Dir) (cp checkpoint, err error) {
	if space, err := dir.Space(); err == nil && space.Free < b.Manifest.Size() {
		return cp, fmt.Errorf("the backup needs %d bytes and %d are free: %w", b.Manifest.Size(), space.Free, disk.ErrNoSpace)
	}
	for _, f := range b.Manifest.Files {
		if err := b.extractFile(dir, f); err != nil {
			return cp, err
		}
	}
	if err := b.finish(); err != nil {
		return cp, err
	}
	// What this release cannot read should fail now, and not at the first start.
	st := newState(Tuning{})
	if _, err := readCheckpoint(dir, &cp, &st); err != nil {
		return cp, err
	}
	if !slices.Equal(b.Manifest.Files, backupFiles(b.Manifest.Files[0].Size, cp.manifest)) {
		return cp, fmt.Errorf("%w: its checkpoint needs other files than it has", ErrBadBackup)
	}
	return cp, nil
}

func (b *BackupReader) extractFile(dir disk.Dir, f BackupFile) error {
	file, err := dir.Create(f.Name)
	if err != nil {
		return err
	}
	if err = b.copyFile(io.NewOffsetWriter(file, 0), f); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
