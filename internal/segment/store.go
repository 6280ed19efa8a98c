package segment

import (
	"container/list"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/disk"
)

// maxOpenFiles bounds the descriptors that idle files hold.
const maxOpenFiles = 64

var errGone = errors.New("segment file is closed")

// Manifest is the size of every file that a checkpoint needs.
type Manifest map[FileID]int64

// Files lists them in order.
func (m Manifest) Files() []FileID { return slices.Sorted(maps.Keys(m)) }

// Code stores the manifest.
func (m Manifest) Code(c *codec.Codec) {
	ids := m.Files()
	for i := range codec.Slice(c, &ids) {
		codec.Number(c, &ids[i])
		size := m[ids[i]]
		codec.Number(c, &size)
		if c.Decoding() {
			m[ids[i]] = size
		}
	}
}

// Store is the segment files of a directory.
type Store struct {
	dir   disk.Dir
	cache cache
	// onDamage hears of the first failed check in each file.
	onDamage func(error)

	// mu guards files and is never held for I/O, since the engine takes it under its own lock.
	mu    sync.Mutex
	files map[FileID]*file
	// opening is held to open and close files, and guards open.
	opening sync.Mutex
	open    []*file

	// Only the flushing goroutine uses these.
	nextID FileID
	sparse map[FileID]bool
}

type file struct {
	size     int64
	pins     int
	obsolete bool
	damaged  bool
	// handle is guarded by the opening lock, and stays open while there are readers.
	handle  disk.File
	readers int
	// read counts the bytes read from it.
	read atomic.Int64
}

// OpenStore checks that the files of a manifest are there. Any other segment
// file is left from an interrupted flush, and goes at the first Sweep.
func OpenStore(dir disk.Dir, manifest Manifest, cacheSize int64, onDamage func(error)) (*Store, error) {
	s := &Store{dir: dir, onDamage: onDamage, files: make(map[FileID]*file), nextID: 1}
	s.cache.limit, s.cache.byPlace = cacheSize, make(map[place]*list.Element)
	names, err := dir.List()
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if id, ok := ParseName(name); ok {
			size, needed := manifest[id]
			s.files[id] = &file{size: size, obsolete: !needed}
			s.nextID = max(s.nextID, id+1)
		}
	}
	for _, id := range manifest.Files() {
		if err := s.check(id); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Store) check(id FileID) error {
	damage := func(position int64, reason string) error {
		return &disk.DamageError{Path: s.dir.Path(id.Name()), Position: position, Reason: reason}
	}
	if s.files[id] == nil {
		return damage(0, "the file is missing")
	}
	handle, err := s.dir.Open(id.Name())
	if err != nil {
		return err
	}
	defer func() { _ = handle.Close() }() // only read
	size, err := handle.Size()
	if err != nil {
		return err
	}
	if want := s.files[id].size; size < want {
		return damage(size, fmt.Sprintf("the file should have %d bytes", want))
	}
	header := make([]byte, len(fileHeader))
	if _, err := handle.ReadAt(header, 0); err != nil {
		return err
	}
	if string(header) != fileHeader {
		return damage(0, errHeader.Error())
	}
	return nil
}

// Files is how many there are, needed or not.
func (s *Store) Files() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.files)
}

// Size is the disk space that the files take.
func (s *Store) Size() (size int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.files {
		size += f.size
	}
	return size
}

func (s *Store) pin(id FileID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f := s.files[id]; f != nil {
		f.pins++
	}
}

func (s *Store) unpin(id FileID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f := s.files[id]; f != nil {
		f.pins--
	}
}

func (s *Store) load(at place) (*piece, error) {
	if p := s.cache.get(at); p != nil {
		return p, nil
	}
	p, err := s.read(at)
	if err == nil {
		s.cache.put(at, p)
	}
	return p, err
}

func (s *Store) read(at place) (*piece, error) {
	f, err := s.acquire(at.file)
	if err != nil {
		return nil, err
	}
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		f.readers--
	}()
	if at.position < 0 || at.position+int64(at.size) > f.size {
		return nil, s.damage(at, "an index points outside the file")
	}
	data := make([]byte, at.size)
	if n, err := f.handle.ReadAt(data, at.position); n < len(data) {
		if errors.Is(err, io.EOF) {
			return nil, s.damage(at, "the file ends early")
		}
		return nil, err
	}
	f.dropBehind(at)
	p, err := openEnvelope(at, data)
	if err != nil {
		return nil, s.damage(at, err.Error())
	}
	return p, nil
}

// dropBehind keeps a first pass over a file out of the system's cache. Most backlogs are
// read once, and reusing the same few pages is cheaper than filling memory with them.
func (f *file) dropBehind(at place) {
	const stretch = 2 << 20
	from, to := at.position/stretch*stretch, (at.position+int64(at.size))/stretch*stretch
	if f.read.Add(int64(at.size)) <= f.size && from < to {
		f.handle.Uncache(from, to-from)
	}
}

func (s *Store) damage(at place, reason string) error {
	err := &disk.DamageError{Path: s.dir.Path(at.file.Name()), Position: at.position, Reason: reason}
	s.mu.Lock()
	f := s.files[at.file]
	first := f != nil && !f.damaged
	if first {
		f.damaged = true
	}
	s.mu.Unlock()
	if first {
		s.onDamage(err)
	}
	return err
}

// acquire opens a file, and counts the caller among its readers.
func (s *Store) acquire(id FileID) (*file, error) {
	s.opening.Lock()
	defer s.opening.Unlock()
	s.mu.Lock()
	f := s.files[id]
	s.mu.Unlock()
	if f == nil {
		return nil, errGone
	}
	if f.handle == nil {
		for i := 0; len(s.open) >= maxOpenFiles && i < len(s.open); i++ {
			s.closeIfIdle(s.open[i])
		}
		handle, err := s.dir.Open(id.Name())
		if err != nil {
			return nil, err
		}
		f.handle, s.open = handle, append(s.open, f)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	f.readers++
	return f, nil
}

// closeIfIdle needs the opening lock.
func (s *Store) closeIfIdle(f *file) {
	s.mu.Lock()
	idle := f.readers == 0
	s.mu.Unlock()
	if idle && f.handle != nil {
		_ = f.handle.Close() // only read
		f.handle = nil
		s.open = slices.DeleteFunc(s.open, func(other *file) bool { return other == f })
	}
}

// Retire marks the files that a published checkpoint does not need. No log may
// still refer to them.
func (s *Store) Retire(needed Manifest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, f := range s.files {
		_, keep := needed[id]
		f.obsolete = !keep
	}
}

// Sweep deletes the retired files that nobody is reading.
func (s *Store) Sweep() error {
	var errs []error
	for _, id := range s.forgetUnused() {
		errs = append(errs, s.dir.Remove(id.Name()))
	}
	return errors.Join(errs...)
}

func (s *Store) forgetUnused() (unused []FileID) {
	s.opening.Lock()
	defer s.opening.Unlock()
	var closing []*file
	s.mu.Lock()
	for id, f := range s.files {
		if f.obsolete && f.pins == 0 && f.readers == 0 {
			delete(s.files, id)
			unused, closing = append(unused, id), append(closing, f)
		}
	}
	s.mu.Unlock()
	for _, f := range closing {
		s.closeIfIdle(f)
	}
	slices.Sort(unused)
	return unused
}

// Close closes the files. Reads that come later fail.
func (s *Store) Close() {
	s.opening.Lock()
	defer s.opening.Unlock()
	s.mu.Lock()
	s.files = nil
	s.mu.Unlock()
	for _, f := range s.open {
		_ = f.handle.Close() // only read
	}
	s.open = nil
}
