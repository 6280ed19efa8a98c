package cluster

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"time"
)

// A connection between nodes starts with this, and then a greeting. The rest is frames: a length, a checksum of the bytes, one of those two, and the bytes.
const (
	wireMagic       = "SLUICEPR\x01"
	frameHeaderSize = 12
	// maxNote bounds a frame of JSON, apart from a snapshot's list of files.
	maxNote = 64 << 10
	// silence is how long a connection between nodes may make no progress.
	silence = 3 * electionTime
)

type purpose string

const (
	forStatus   purpose = "status"
	forRaft     purpose = "raft"
	forSnapshot purpose = "snapshot"
	forClient   purpose = "client"
)

// greeting says who calls, and why.
type greeting struct {
	Purpose                       purpose
	Cluster, Name, Address, Kafka string
	ID, To                        uint64
	// Wishes asks the leader for a place or, if Damaged, to lose it.
	Wishes, Damaged bool
	// Protocol and Client are those of a client that is passed on.
	Protocol, Client string
}

var errChecksum = errors.New("a frame from another node failed its checksum")

// sealFrame fills in the header, for which frame has room at its start.
func sealFrame(frame []byte) []byte {
	binary.LittleEndian.PutUint32(frame, uint32(len(frame)-frameHeaderSize))
	binary.LittleEndian.PutUint32(frame[4:], crc32.Checksum(frame[frameHeaderSize:], castagnoli))
	binary.LittleEndian.PutUint32(frame[8:], crc32.Checksum(frame[:8], castagnoli))
	return frame
}

// readFrame returns a frame's bytes, in buf if they fit.
func readFrame(r io.Reader, buf []byte, limit int) ([]byte, error) {
	var header [frameHeaderSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return nil, err
	}
	if crc32.Checksum(header[:8], castagnoli) != binary.LittleEndian.Uint32(header[8:]) {
		return nil, errChecksum
	}
	size := int64(binary.LittleEndian.Uint32(header[:]))
	if size > int64(limit) {
		return nil, fmt.Errorf("a frame of %d bytes from another node is over the limit of %d", size, limit)
	}
	if int(size) > cap(buf) {
		buf = make([]byte, size)
	}
	if _, err := io.ReadFull(r, buf[:size]); err != nil {
		return nil, err
	}
	if crc32.Checksum(buf[:size], castagnoli) != binary.LittleEndian.Uint32(header[4:]) {
		return nil, errChecksum
	}
	return buf[:size], nil
}

func writeNote[T any](w io.Writer, note T) error {
	encoded, err := json.Marshal(note)
	if err == nil {
		_, err = w.Write(sealFrame(append(make([]byte, frameHeaderSize), encoded...)))
	}
	return err
}

func readNote[T any](r io.Reader, limit int) (note T, err error) {
	frame, err := readFrame(r, nil, limit)
	if err == nil {
		err = json.Unmarshal(frame, &note)
	}
	return note, err
}

// paced gives each part of a transfer its own time.
type paced struct {
	net.Conn
	patience time.Duration
}

func (p paced) Read(buf []byte) (int, error) {
	_ = p.SetReadDeadline(time.Now().Add(p.patience)) // the read reports a closed connection
	return p.Conn.Read(buf)
}

func (p paced) Write(data []byte) (written int, err error) {
	const part = 256 << 10
	for n := 0; err == nil && written < len(data); written += n {
		_ = p.SetWriteDeadline(time.Now().Add(p.patience)) // the write reports a closed connection
		n, err = p.Conn.Write(data[written:min(len(data), written+part)])
	}
	return written, err
}
