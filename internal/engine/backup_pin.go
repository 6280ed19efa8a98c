package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"strings"

	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/journal"
	"github.com/sluice/sluice/internal/segment"
)

// A spool is one backup's copy of the checkpoint file. The next checkpoint
// replaces the original, which must not wait for a slow reader.
const spoolSuffix = ".spool"

// pinnedCheckpoint is a checkpoint that later ones leave alone.
type pinnedCheckpoint struct {
	storage  *storage
	spool    string
	size     int64
	position journal.Position
	manifest segment.Manifest
	segments *segment.Pinned
}

type pinResult struct {
	pinned *pinnedCheckpoint
	err    error
}

func (s *storage) requestPin(ctx context.Context) (*pinnedCheckpoint, error) {
	reply := make(chan pinResult, 1)
	select {
	case s.backups <- reply:
		// Only this caller can release the pin, so it stays for the one checkpoint.
		result := <-reply
		if stopped := s.engine.interruption(ctx); result.err != nil && stopped != nil {
			return nil, stopped
		}
		return result.pinned, result.err
	case <-ctx.Done():
	case <-s.engine.stopping:
	}
	return nil, s.engine.interruption(ctx)
}

// pinCheckpoint runs on the goroutine that checkpoints.
func (s *storage) pinCheckpoint(ctx context.Context) (*pinnedCheckpoint, error) {
	if err := s.engine.interruption(ctx); err != nil {
		return nil, err
	}
	v := s.engine.freeze()
	if err := s.checkpointAt(ctx, v); err != nil {
		return nil, fmt.Errorf("a backup needs a checkpoint: %w", err)
	}
	p := &pinnedCheckpoint{storage: s, spool: strings.ToLower(rand.Text()) + spoolSuffix, manifest: v.manifest, position: v.position}
	err := readFile(s.dir, checkpointName, func(from *io.SectionReader) error {
		to, err := s.dir.Create(p.spool)
		if err == nil {
			p.size, err = io.CopyBuffer(io.NewOffsetWriter(to, 0), from, make([]byte, copyBufferSize))
			err = errors.Join(err, to.Close())
		}
		return err
	})
	if err != nil {
		s.removeSpool(p.spool)
		return nil, fmt.Errorf("copy the checkpoint for a backup: %w", err)
	}
	p.segments = s.engine.store.Pin(v.manifest, v.logs)
	return p, nil
}

// drainSpool copies the checkpoint, checks what it copied, and gives back its space.
func (p *pinnedCheckpoint) drainSpool(w io.Writer) error {
	dir := p.storage.dir
	defer p.storage.removeSpool(p.spool)
	return readFile(dir, p.spool, func(from *io.SectionReader) error {
		header, sum := make([]byte, checkpointHeaderSize), crc32.New(crc32.MakeTable(crc32.Castagnoli))
		if _, err := io.ReadFull(io.TeeReader(from, w), header); err != nil {
			return err
		}
		if _, err := io.Copy(io.MultiWriter(w, sum), from); err != nil {
			return err
		}
		if string(header) != string(checkpointHeader(sum.Sum32())) {
			return &disk.DamageError{Path: dir.Path(checkpointName), Reason: "checksum mismatch"}
		}
		return nil
	})
}

func (p *pinnedCheckpoint) release() {
	p.storage.removeSpool(p.spool)
	p.segments.Release()
}

func (s *storage) removeSpool(name string) {
	if err := s.dir.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.engine.options.Logger.Warn("cannot delete a backup's copy of the checkpoint; the next start will", "error", err)
	}
}

// removeSpools clears up after backups that a crash interrupted.
func (s *storage) removeSpools() {
	names, _ := s.dir.List() // they are harmless, and the next start tries again
	for _, name := range names {
		if strings.HasSuffix(name, spoolSuffix) {
			s.removeSpool(name)
		}
	}
}

func readFile(dir disk.Dir, name string, read func(*io.SectionReader) error) error {
	file, err := dir.Open(name)
	if err != nil {
		return err
	}
	size, err := file.Size()
	if err == nil {
		err = read(io.NewSectionReader(file, 0, size))
	}
	return errors.Join(err, file.Close())
}
