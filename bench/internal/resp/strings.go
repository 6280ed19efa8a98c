package resp

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/sluice/sluice/bench/internal/load"
	"github.com/sluice/sluice/bench/internal/meter"
)

// Strings sets so many keys, and returns producers that then SET and GET random
// ones in turn. Each has keys of its own, so it knows what every GET must return.
func (s *Session) Strings(shape load.Shape, keys int) (load.Producers, error) {
	s.Key(keys - 1) // for DeleteKeys
	each, first := keys/shape.Conns, 0
	producers, err := s.producers(shape, func(c Conn) load.Link {
		link := &setter{
			Conn: c, prefix: s.prefix, bodySize: shape.BodySize, first: first,
			serials: make([]uint64, each), random: rand.New(rand.NewPCG(uint64(first), 0)),
		}
		first += each
		return link
	})
	if err == nil {
		_, err = meter.Run(s.ctx, meter.Window{}, meter.Unknown, producers.WorkersFor(each*shape.Conns)...)
	}
	return producers, err
}

// setter is a load.Link that encodes as it sends, because a ring of whole requests would be too large.
type setter struct {
	Conn
	prefix          string
	bodySize, first int
	random          *rand.Rand
	requests, key   []byte

	sent int
	// A value starts with a serial number that no other has. These are the latest, by key.
	serials []uint64
	awaited []uint64 // for each unanswered GET its serial, and for each SET 0
}

func (s *setter) AppendPublish(dst []byte, _ int, body []byte) []byte { return append(dst, body...) }

func (s *setter) Send(bodies []byte) error {
	s.requests = s.requests[:0]
	for body := range slices.Chunk(bodies, s.bodySize) {
		i, filling := s.sent, s.sent < len(s.serials)
		if !filling {
			i = s.random.IntN(len(s.serials))
		}
		s.key = strconv.AppendInt(append(s.key[:0], s.prefix...), int64(s.first+i), 10)
		if s.sent++; filling || s.sent%2 == 0 {
			s.serials[i] = uint64(s.first)<<40 | uint64(s.sent)
			binary.LittleEndian.PutUint64(body, s.serials[i])
			s.requests = appendBulk(appendBulk(append(s.requests, "*3\r\n$3\r\nSET\r\n"...), s.key), body)
			s.awaited = append(s.awaited, 0)
		} else {
			s.requests = appendBulk(append(s.requests, "*2\r\n$3\r\nGET\r\n"...), s.key)
			s.awaited = append(s.awaited, s.serials[i])
		}
	}
	return s.Conn.Send(s.requests)
}

func (s *setter) Acks(limit int) (int, error) {
	return s.eachArrived(limit, func() error {
		serial := s.awaited[0]
		if s.awaited = s.awaited[1:]; serial == 0 {
			return s.literal([]byte("+OK\r\n"))
		}
		body, err := s.Bulk()
		if err == nil {
			err = load.CheckBody(body)
		}
		if err == nil && binary.LittleEndian.Uint64(body) != serial {
			return fmt.Errorf("GET returned a value other than the last that was set: %.40q", body)
		}
		return err
	})
}
