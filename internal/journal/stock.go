package journal

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"

	"github.com/sluice/sluice/internal/disk"
)

const (
	// unfilledName is a file that is being made. It never outlives a restart, so
	// every other spare is known to have been written in full.
	unfilledName = "new" + spareSuffix
	fillChunk    = 1 << 20
)

// syncError is a failed sync, which is final whatever its cause.
type syncError struct{ error }

func (e syncError) Unwrap() error { return e.error }

// stock turns released files into spares, and spares or free space into
// journal files. Only the preparer uses it.
type stock struct {
	dir    disk.Dir
	opts   Options
	spares []string
	// unsettled means that the directory has changed since its last sync.
	unsettled bool
	full      bool // the last attempt at a new file ran out of space
}

// adopt takes over the spares of an earlier run. It starts with a sync, since
// a killed process may have left names that a power cut could still undo.
func (s *stock) adopt(names []string) error {
	s.unsettled = true
	for _, name := range names {
		if _, ok := parseName(name, spareSuffix); ok && len(s.spares) < s.opts.Spares {
			s.spares = append(s.spares, name)
		} else if err := s.dir.Remove(name); err != nil {
			return err
		}
	}
	return s.settle()
}

// settle makes the directory's names durable. A retired file must not be
// overwritten before that, or a crash could bring back its old name.
func (s *stock) settle() error {
	if !s.unsettled {
		return nil
	}
	if err := s.dir.Sync(); err != nil {
		return syncError{err}
	}
	s.unsettled = false
	return nil
}

func (s *stock) retire(g generation) error {
	s.unsettled = true
	name, spare := g.name(journalSuffix), g.name(spareSuffix)
	if len(s.spares) < s.opts.Spares {
		err := s.dir.Rename(name, spare)
		if err == nil {
			s.spares = append(s.spares, spare)
		}
		if !errors.Is(err, disk.ErrNoSpace) {
			return err
		}
	}
	return s.dir.Remove(name)
}

// publish adds a journal file with the given header. The file is complete
// before it gets its name, so a crash never leaves a torn header.
func (s *stock) publish(header fileHeader) error {
	if err := s.ensureSpare(); err != nil {
		return err
	}
	last := len(s.spares) - 1
	err := s.writeThrough(s.spares[last], func(w disk.Writer) error {
		_, err := w.WriteAt(header.encode(), 0)
		return err
	})
	if err != nil {
		return err
	}
	if err := s.dir.Rename(s.spares[last], header.generation.name(journalSuffix)); err != nil {
		return err
	}
	s.spares, s.unsettled = s.spares[:last], true
	return s.settle()
}

// ensureSpare leaves a file of the right size last among the spares.
func (s *stock) ensureSpare() error {
	for last := len(s.spares) - 1; last >= 0; last-- {
		f, err := s.dir.Open(s.spares[last])
		if err != nil {
			return err
		}
		size, err := f.Size()
		if err = errors.Join(err, f.Close()); err != nil || size == s.opts.FileSize {
			return err
		}
		if err := s.dir.Remove(s.spares[last]); err != nil {
			return err
		}
		s.spares = s.spares[:last]
	}
	// A doomed attempt would briefly take the space that others need to free more.
	if s.full {
		if space, err := s.dir.Space(); err == nil && space.Free < s.opts.FileSize {
			return fmt.Errorf("a journal file needs %d bytes and %d are free: %w", s.opts.FileSize, space.Free, disk.ErrNoSpace)
		}
	}
	err := s.fill()
	s.full = errors.Is(err, disk.ErrNoSpace)
	if err == nil {
		s.spares = append(s.spares, unfilledName)
	} else if removeErr := s.dir.Remove(unfilledName); !errors.Is(removeErr, fs.ErrNotExist) {
		err = errors.Join(err, removeErr)
	}
	return err
}

// fill makes a file and writes all of it, so that later writes change no
// metadata. Writing through keeps the zeros out of the page cache, from which
// each commit would have to evict them.
func (s *stock) fill() error {
	f, err := s.dir.Create(unfilledName)
	if err != nil {
		return err
	}
	size := s.opts.FileSize
	if err := errors.Join(f.Allocate(size), f.Close()); err != nil {
		return err
	}
	return s.writeThrough(unfilledName, func(w disk.Writer) error {
		zeros := disk.AlignedBuffer(int(min(size, fillChunk)))
		for at := int64(0); at < size; at += fillChunk {
			if _, err := w.WriteAt(zeros[:min(size-at, fillChunk)], at); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *stock) writeThrough(name string, write func(disk.Writer) error) error {
	w, err := s.dir.OpenWriteThrough(name)
	if err != nil {
		return err
	}
	return errors.Join(write(w), w.Close())
}

func newSalt() uint32 {
	var b [4]byte
	_, _ = rand.Read(b[:]) // It never fails.
	return le.Uint32(b[:])
}
