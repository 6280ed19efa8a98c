package journal

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/disk"
)

// recovered is what a directory holds.
type recovered struct {
	files   []heldFile   // through the last one that shows a position
	unused  []generation // the files after that: prepared, or torn at their first frame
	spares  []string
	highest generation
	next    Position
	written int64
}

// recovery reads files in order. Whatever it cannot read is only a suspicion:
// the next valid frame shows whether needed records were lost there.
type recovery struct {
	recovered
	dir     disk.Dir
	records assembler
	buffer  []byte
	seen    generation // the newest file so far
	shown   int        // len(files) when a position was last shown

	// hole is the first bad block since the last valid frame. With no frame
	// after it, it is a torn tail or simply the end.
	hole *disk.DamageError
	// badFile is a missing or unreadable file, which no crash explains. It is
	// damage unless a later frame shows that it did not matter.
	badFile *disk.DamageError
}

// recoverFiles replays the records that follow after. It changes nothing.
func recoverFiles(dir disk.Dir, mustExist bool, after Position, replay func(Position, []byte) error) (recovered, error) {
	r := &recovery{dir: dir, records: newAssembler(after, replay)}
	generations, err := r.list()
	if err != nil {
		return recovered{}, err
	}
	if mustExist && len(generations) == 0 {
		return recovered{}, &disk.DamageError{Path: dir.Path("*" + journalSuffix), Reason: "every journal file is missing"}
	}
	for _, g := range generations {
		r.files = append(r.files, heldFile{generation: g})
		if err := r.scanFile(g); err != nil {
			return recovered{}, err
		}
		r.seen = g
	}
	if r.badFile != nil {
		return recovered{}, r.badFile
	}
	r.files, r.unused, r.next = r.files[:r.shown], generations[r.shown:], r.records.next.position
	return r.recovered, nil
}

func (r *recovery) list() ([]generation, error) {
	names, err := r.dir.List()
	var generations []generation
	for _, name := range names {
		if g, ok := parseName(name, journalSuffix); ok {
			generations = append(generations, g)
			r.highest = max(r.highest, g)
		} else if strings.HasSuffix(name, spareSuffix) {
			r.spares = append(r.spares, name)
			if g, ok := parseName(name, spareSuffix); ok {
				r.highest = max(r.highest, g)
			}
		}
	}
	slices.Sort(generations)
	return generations, err
}

func (r *recovery) scanFile(g generation) (err error) {
	f, err := r.dir.Open(g.name(journalSuffix))
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, f.Close()) }()
	// A killed process may have left frames that a power cut could still undo.
	if err := f.Sync(); err != nil {
		return err
	}
	size, err := f.Size()
	if err != nil {
		return err
	}
	contents, err := r.read(f, min(size, blockSize))
	if err != nil {
		return err
	}
	header, err := decodeFileHeader(contents, g)
	if errors.Is(err, errUnknownVersion) {
		return fmt.Errorf("%s: %w", r.dir.Path(g.name(journalSuffix)), err)
	} else if err != nil {
		r.suspectFile(g, 0, err.Error())
		return nil
	}
	if contents, err = r.read(f, min(size, header.size)); err != nil {
		return err
	}
	if err := r.scanFrames(header, contents); err != nil {
		return err
	}
	if size != header.size {
		r.suspectFile(g, int64(len(contents)), fmt.Sprintf("the file has %d bytes and should have %d", size, header.size))
	}
	return nil
}

// read returns the first size bytes of f, until the next call.
func (r *recovery) read(f disk.File, size int64) ([]byte, error) {
	r.buffer = slices.Grow(r.buffer[:0], int(size))[:size]
	_, err := io.ReadFull(io.NewSectionReader(f, 0, size), r.buffer)
	return r.buffer, err
}

func (r *recovery) scanFrames(header fileHeader, contents []byte) error {
	g := header.generation
	if header.previous > r.seen {
		r.suspectFile(header.previous, 0, "the file is missing")
	}
	if header.resume != 0 {
		if err := r.accept(frame{start: cursor{position: header.resume}}, g, 0); err != nil {
			return err
		}
	}
	counted := false
	for at := int64(blockSize); at < int64(len(contents)); {
		f, ok := decodeFrame(contents[at:], header)
		if !ok {
			if r.hole == nil && at < header.witnessBlock() {
				r.hole = r.damage(g, at, "no valid frame starts here")
			}
			at += blockSize
			continue
		}
		if err := r.accept(f, g, at); err != nil {
			return err
		}
		// The rest of the file is never written again, so it counts as padding.
		if !counted && r.files[len(r.files)-1].last > r.records.after {
			r.written, counted = r.written+header.size-at, true
		}
		at += int64(f.size())
	}
	return nil
}

// accept takes the valid frame found at a position in file g.
func (r *recovery) accept(f frame, g generation, at int64) error {
	if !r.records.follows(f.start) {
		if f.start.position < r.records.next.position {
			return r.damage(g, at, fmt.Sprintf("record %d is out of order", f.start.position))
		}
		lost := cmp.Or(r.hole, r.badFile, r.damage(g, at, "this does not follow what came before"))
		lost.Reason += fmt.Sprintf("; record %d is lost, and the journal goes on at record %d", r.records.next.position, f.start.position)
		return lost
	}
	last, err := r.records.add(f)
	if errors.Is(err, errMalformed) {
		return r.damage(g, at, err.Error())
	}
	file := &r.files[len(r.files)-1]
	file.last = max(file.last, last)
	r.hole, r.badFile, r.shown = nil, nil, len(r.files)
	return err
}

func (r *recovery) suspectFile(g generation, at int64, reason string) {
	r.hole, r.badFile = nil, r.damage(g, at, reason)
}

func (r *recovery) damage(g generation, at int64, reason string) *disk.DamageError {
	return &disk.DamageError{Path: r.dir.Path(g.name(journalSuffix)), Position: at, Reason: reason}
}
