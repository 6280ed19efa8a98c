package cluster

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"

	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/journal"
)

const (
	manifestMagic, manifestVersion = "SLUICECL", 1
	manifestDraft                  = engine.ClusterFile + ".draft"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// manifest says who a node is, and where its log starts. It is replaced by a rename.
type manifest struct {
	Cluster, Name string
	ID            uint64
	// Generation names the files of its log and its state.
	Generation generation
	// Base is before the first entry of the log, which starts after the record After of its files.
	Base  mark
	After journal.Position
	// Term and Vote may have been overtaken by the log's.
	Term, Vote uint64
	// Damaged means that its state is, so it waits to be replaced.
	Damaged bool
}

// mark is the cluster as of an entry. The zero value is that of a node that has nothing yet.
type mark struct {
	Index, Term uint64
	// Position is that of the last record so far.
	Position journal.Position
	Roster   roster
}

func newID() uint64 {
	var random [8]byte
	_, _ = rand.Read(random[:]) // documented never to fail
	return binary.LittleEndian.Uint64(random[:])>>1 | 1
}

func (m *manifest) write(dir disk.Dir) error {
	body, err := json.Marshal(m)
	if err != nil {
		return err
	}
	header := binary.LittleEndian.AppendUint32([]byte(manifestMagic), manifestVersion)
	file, err := dir.Create(manifestDraft)
	if err != nil {
		return err
	}
	if _, err = file.WriteAt(append(binary.LittleEndian.AppendUint32(header, crc32.Checksum(append(body, header...), castagnoli)), body...), 0); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return fmt.Errorf("%w: %w", errNotReplaced, err)
	}
	if err = dir.Rename(manifestDraft, engine.ClusterFile); err == nil {
		err = dir.Sync()
	}
	return err
}

// errNotReplaced means that the old manifest still stands.
var errNotReplaced = errors.New("cannot write the cluster file")

// readManifest returns nil if there is none.
func readManifest(dir disk.Dir) (*manifest, error) {
	const headerSize, maxSize = len(manifestMagic) + 8, 1 << 20
	file, err := dir.Open(engine.ClusterFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // only read
	data, err := io.ReadAll(io.NewSectionReader(file, 0, maxSize))
	if err != nil {
		return nil, err
	}
	m, damaged := new(manifest), &disk.DamageError{Path: dir.Path(engine.ClusterFile), Reason: "checksum mismatch"}
	if len(data) < headerSize {
		return nil, damaged
	}
	header, sum, body := data[:headerSize-4], binary.LittleEndian.Uint32(data[headerSize-4:]), data[headerSize:]
	if crc32.Checksum(append(bytes.Clone(body), header...), castagnoli) != sum {
		return nil, damaged
	}
	if version := binary.LittleEndian.Uint32(header[len(manifestMagic):]); version != manifestVersion {
		return nil, fmt.Errorf("%s: format version %d is unknown; a later release may have written it", damaged.Path, version)
	}
	if err := json.Unmarshal(body, m); err != nil {
		return nil, damaged
	}
	// A killed process may have renamed the file and not synced its name.
	return m, dir.Sync()
}
