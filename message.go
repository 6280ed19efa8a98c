package sluice

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/message"
)

// Message is what a producer publishes.
//
// Redis clients see the fields "key" (if there is one), "body" and then the
// headers. A Redis entry with no "body" field has all its fields, as a JSON
// object, for its Body.
type Message struct {
	// Key picks the partition. Nil is no key.
	Key     []byte
	Body    []byte
	Headers []Header
}

// Header is a Name and a Value that travel with a message. Names may repeat.
type Header = message.Header

// Header is the value of the first header of that name, or nil.
func (m *Message) Header(name string) []byte {
	if i := slices.IndexFunc(m.Headers, func(h Header) bool { return h.Name == name }); i >= 0 {
		return m.Headers[i].Value
	}
	return nil
}

// Offset numbers the messages of a partition from 0. Removal leaves gaps.
type Offset = message.Offset

// ID is a message's Redis ID: Ms is milliseconds since 1970, and Seq counts
// within them. It rises within a partition, and prints as "ms-seq".
type ID = message.ID

// ParseID reads an ID as it prints.
func ParseID(text string) (ID, error) {
	msText, seqText, _ := strings.Cut(text, "-")
	ms, msErr := strconv.ParseUint(msText, 10, 64)
	seq, seqErr := strconv.ParseUint(seqText, 10, 64)
	if msErr != nil || seqErr != nil {
		return ID{}, fmt.Errorf("%.60q is not an ID such as 1700000000000-0", text)
	}
	return ID{Ms: ms, Seq: seq}, nil
}

// Record is a message in a stream.
type Record struct {
	Message
	Partition int
	Offset    Offset
	ID        ID
	// Time is when the broker accepted the message, to the millisecond.
	Time time.Time
}

// copier gives records bytes of their own, in few allocations.
type copier struct{ slab []byte }

// next fills r with the next message of a selection.
func (c *copier) next(r *Record, partition int, from *engine.Selection) error {
	// A record that the caller keeps holds on to no more than this.
	const maxSlab = 32 << 10
	m, err := from.Next()
	if err != nil {
		return err
	}
	size := len(m.Payload)
	if size > cap(c.slab)-len(c.slab) {
		c.slab = make([]byte, 0, max(size, min(size*(from.Len()+1), maxSlab)))
	}
	c.slab = append(c.slab, m.Payload...)
	parts := message.Payload(c.slab[len(c.slab)-size:]).Parts()
	r.Key, r.Body, r.Headers = parts.Key, parts.Body, parts.Headers
	r.Partition, r.Offset, r.ID, r.Time = partition, m.Offset, m.ID, time.UnixMilli(int64(m.Time))
	return nil
}
