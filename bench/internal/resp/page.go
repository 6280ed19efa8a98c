package resp

import (
	"bytes"
	"time"

	"github.com/sluice/sluice/bench/internal/load"
)

// A page is what is kept of one reply's entries. It is reused, so that reading allocates nothing.
type page struct {
	ids    []byte // encoded as arguments, ready for XACK
	lastID []byte
	sentAt []time.Duration

	keys  int // as in load.Shape
	keyed []keyedID
}

func (p *page) len() int { return len(p.sentAt) }

func (p *page) reset() { p.ids, p.sentAt, p.keyed = p.ids[:0], p.sentAt[:0], p.keyed[:0] }

// readEntries consumes an array of entries and checks their bodies.
func (p *page) readEntries(c Conn) error {
	p.reset()
	n, err := c.Header('*')
	for ; n > 0 && err == nil; n-- {
		err = p.readEntry(c)
	}
	return err
}

// readGroupReply consumes the reply to an XREADGROUP of one stream.
func (p *page) readGroupReply(c Conn) error {
	if streams, err := c.Header('*'); err != nil || streams <= 0 {
		p.reset()
		return err
	}
	if _, err := readLabel(c); err != nil {
		return err
	}
	return p.readEntries(c)
}

// readEntry consumes [id, ["body", body]].
func (p *page) readEntry(c Conn) error {
	if p.keys > 0 {
		return p.readKeyedEntry(c)
	}
	if id, body, size := scanEntry(c.Buffered()); size > 0 {
		c.Discard(size)
		p.addID(id)
		return p.addBody(body)
	}
	// The entry is split between reads, or it is wrong and needs an error that says how.
	id, err := readLabel(c)
	if err != nil {
		return err
	}
	p.addID(id)
	if _, err := readLabel(c); err != nil {
		return err
	}
	body, err := c.Bulk()
	if err != nil {
		return err
	}
	return p.addBody(body)
}

// readLabel consumes the start of a pair, up to and including its first element, a string.
func readLabel(c Conn) ([]byte, error) {
	if err := c.Expect('*', 2); err != nil {
		return nil, err
	}
	return c.Bulk()
}

// scanEntry is the fast path for an entry. Unless data starts with a whole one, size is 0.
func scanEntry(data []byte) (id, body []byte, size int) {
	rest, isPair := bytes.CutPrefix(data, []byte("*2\r\n"))
	id, idSize := scanBulk(rest)
	rest, hasField := bytes.CutPrefix(rest[idSize:], []byte("*2\r\n$4\r\nbody\r\n"))
	body, bodySize := scanBulk(rest)
	if !isPair || idSize == 0 || !hasField || bodySize == 0 {
		return nil, nil, 0
	}
	return id, body, len(data) - len(rest) + bodySize
}

func (p *page) addID(id []byte) {
	p.ids = appendBulk(p.ids, id)
	end := len(p.ids) - len("\r\n")
	p.lastID = p.ids[end-len(id) : end]
}

func (p *page) addBody(body []byte) error {
	if err := load.CheckBody(body); err != nil {
		return err
	}
	p.sentAt = append(p.sentAt, load.SentAt(body))
	return nil
}
