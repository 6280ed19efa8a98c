package resp

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/bench/internal/load"
)

// Transactions is a session that sends each Shape.Batch of XADDs between MULTI and EXEC.
type Transactions struct{ *Session }

// Producers connects producers for which a transaction is one request.
func (s Transactions) Producers(shape load.Shape) (load.Producers, error) {
	beforeIDs := appendHeader([]byte("+OK\r\n"+strings.Repeat("+QUEUED\r\n", shape.Batch)), '*', shape.Batch)
	return s.producers(shape, func(c Conn) load.Link { return transactor{adder{Conn: c, session: s.Session}, shape, beforeIDs} })
}

// transactor is a load.Link.
type transactor struct {
	adder
	shape     load.Shape
	beforeIDs []byte
}

func (t transactor) AppendPublish(dst []byte, stream int, bodies []byte) []byte {
	dst = AppendCommand(dst, "MULTI")
	for body := range slices.Chunk(bodies, t.shape.BodySize) {
		dst = t.adder.AppendPublish(dst, stream, body)
	}
	return AppendCommand(dst, "EXEC")
}

func (t transactor) Acks(limit int) (int, error) {
	return t.eachArrived(limit, func() error {
		err := t.literal(t.beforeIDs)
		for ids := 0; ids < t.shape.Batch && err == nil; ids++ {
			_, err = t.Bulk()
		}
		return err
	})
}
