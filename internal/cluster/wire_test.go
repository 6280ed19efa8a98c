package cluster

import (
	"bytes"
	"errors"
	"testing"

	"github.com/sluice/sluice/internal/disk/disktest"
	"github.com/sluice/sluice/internal/engine"
)

func TestEveryFlippedBitOfAFrameIsSeenWithoutWaitingForMore(t *testing.T) {
	frame := sealFrame(append(make([]byte, frameHeaderSize), "entries"...))
	for bit := range 8 * len(frame) {
		flipped := bytes.Clone(frame)
		flipped[bit/8] ^= 1 << (bit % 8)
		if _, err := readFrame(bytes.NewReader(flipped), nil, 1<<30); !errors.Is(err, errChecksum) {
			t.Errorf("bit %d: %v", bit, err)
		}
	}
}

// Whatever is on the wire, a frame keeps to its limit, and a snapshot makes only a snapshot's files.
func FuzzPeerFrames(f *testing.F) {
	seal := func(payload []byte) []byte { return sealFrame(append(make([]byte, frameHeaderSize), payload...)) }
	f.Add([]byte(`{"Purpose":"raft","ID":1}`), seal(nil))
	f.Add([]byte(`{"Files":[{"name":"checkpoint","size":5}]}`), seal([]byte("state")))
	f.Add([]byte(`{"Files":[{"name":"../cluster","size":5}]}`), seal([]byte("state")))
	f.Fuzz(func(t *testing.T, note, rest []byte) {
		const limit = 16
		if frame, err := readFrame(bytes.NewReader(rest), nil, limit); err == nil && (len(frame) > limit || !bytes.HasPrefix(rest, seal(frame))) {
			t.Fatalf("%x was read as %x", rest, frame)
		}
		// The note is sealed here, since a fuzzer would never find its checksums.
		conn, dir := bytes.NewReader(append(seal(note), rest...)), disktest.New(1)
		part, err := readNote[round](conn, maxNote)
		if err != nil {
			return
		}
		part.Mark.snapshot()
		_ = receiveFiles(conn, dir, part.Files, make(map[string]bool)) // it may well refuse them
		names, err := dir.List()
		must(t, err)
		for _, name := range names {
			if !engine.IsSnapshotFile(name) {
				t.Errorf("it made the file %q", name)
			}
		}
	})
}
