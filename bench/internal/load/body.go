package load

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"time"
)

// A body is random bytes that end in their checksum. The checksum leaves out
// the first bytes, which a producer may overwrite with the time of sending.
const (
	stampSize    = 8
	checksumSize = 4
)

// BodySize is the size of a body unless a case says otherwise.
const BodySize = 100

func fillBody(body []byte, random *rand.ChaCha8) {
	_, _ = random.Read(body) // never fails
	// A shorter body is for a case that reads nothing back.
	if len(body) >= stampSize+checksumSize {
		binary.LittleEndian.PutUint32(body[len(body)-checksumSize:], checksum(body))
	}
}

func checksum(body []byte) uint32 {
	return crc32.Checksum(body[stampSize:len(body)-checksumSize], crc32.MakeTable(crc32.Castagnoli))
}

// CheckBody fails unless body is one that a Producer made.
func CheckBody(body []byte) error {
	if len(body) < stampSize+checksumSize || checksum(body) != binary.LittleEndian.Uint32(body[len(body)-checksumSize:]) {
		return fmt.Errorf("the server returned a body that was never sent: %.40q", body)
	}
	return nil
}

// SentAt is when a stamped body was sent, on the clock of the run's tallies.
func SentAt(body []byte) time.Duration { return time.Duration(binary.LittleEndian.Uint64(body)) }

// Postpone moves a body's stamp, so that latency runs from when it is due.
func Postpone(body []byte, delay time.Duration) { stamp(body, SentAt(body)+delay) }

// KeyOf draws one of so many keys from a checked body's random bytes, so that
// a consumer can tell which key the body was sent with.
func KeyOf(body []byte, keys int) int {
	return int(binary.LittleEndian.Uint32(body[stampSize:]) % uint32(keys))
}

func stamp(body []byte, now time.Duration) { binary.LittleEndian.PutUint64(body, uint64(now)) }
