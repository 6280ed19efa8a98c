// Package disk is the one seam between the broker and the file system, so
// that tests can crash it. It imports nothing else from this module.
//
// Nothing is durable until it is synced: a file's contents by File.Sync, and
// its name (created, renamed or removed) by Dir.Sync.
package disk

import (
	"errors"
	"fmt"
	"io"
)

// BlockSize is the alignment that a write-through file requires of positions,
// lengths and buffers.
const BlockSize = 4096

var (
	// ErrNoSpace matches an error from a full disk or an exhausted quota.
	ErrNoSpace = errors.New("no space left on disk")
	// ErrLocked means that another broker has the directory open.
	ErrLocked = errors.New("data directory is in use by another broker")
	// ErrDamaged matches every DamageError.
	ErrDamaged = errors.New("stored data is damaged")
)

// Dir is one flat, exclusively locked directory. It is safe for concurrent use.
type Dir interface {
	// Create makes an empty file for reading and writing, replacing any old one.
	Create(name string) (File, error)
	// CreateBulk is Create for a large file that is written once, from start to end.
	// Writes that are Aligned may bypass the system's cache, which is faster.
	CreateBulk(name string) (File, error)
	// Open opens an existing file for reading and writing.
	Open(name string) (File, error)
	// OpenWriteThrough opens an existing file whose every write is durable when
	// it returns. Writes must be aligned to BlockSize; see AlignedBuffer.
	OpenWriteThrough(name string) (Writer, error)
	// Rename replaces newName atomically. Neither file may be open.
	Rename(oldName, newName string) error
	// Remove deletes a file that is not open.
	Remove(name string) error
	// List returns the names of all files, sorted.
	List() ([]string, error)
	// Sync makes the directory's names durable.
	Sync() error
	// Space reports on the file system that holds the directory.
	Space() (Space, error)
	// Path names a file for a person to find.
	Path(name string) string
	// Close releases the lock.
	Close() error
}

// Writer is a file that is only written.
type Writer interface {
	io.WriterAt
	io.Closer
}

// File is an open file. Reads may run concurrently.
type File interface {
	Writer
	io.ReaderAt
	Size() (int64, error)
	// Allocate grows the file to size and takes the space for it, without writing.
	Allocate(size int64) error
	// Uncache hints that a range will not be read again soon.
	Uncache(position, size int64)
	// Sync makes the contents and the size durable.
	Sync() error
}

// Space is in bytes. Free counts what an unprivileged process may use.
type Space struct {
	Free, Total int64
}

// DamageError says where stored data failed a check.
type DamageError struct {
	Path     string
	Position int64
	Reason   string
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("%s is damaged at byte %d: %s", e.Path, e.Position, e.Reason)
}

// Is makes the error match ErrDamaged.
func (e *DamageError) Is(target error) bool { return target == ErrDamaged }
