package kafka

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// Decoding can take a hundred times a request's size, so all but Produce are small.
	maxRequest = 1 << 20
	// produceSlack is what a Produce may have beyond one largest batch.
	produceSlack = 16 << 20
	// maxPlaces bounds the topics and partitions in a Produce.
	maxPlaces = 100_000
	// freeRequest is not charged to the memory budget.
	freeRequest = 64 << 10
)

// frame is a request that has been read and not decoded.
type frame struct {
	conn         *conn
	key, version int16
	correlation  uint32
	api          api
	rest         *[]byte
	charged      int64
}

func (c *conn) readFrame() (f frame, err error) {
	const prefix = 12
	head, err := c.in.Peek(prefix)
	if err != nil {
		return f, err
	}
	be := binary.BigEndian
	f = frame{conn: c, key: int16(be.Uint16(head[4:])), version: int16(be.Uint16(head[6:])), correlation: be.Uint32(head[8:])}
	size, limit := int64(be.Uint32(head))-(prefix-4), int64(maxRequest)
	if f.key == kmsg.Produce.Int16() {
		limit = c.engine.MaxMessageSize() + produceSlack
	}
	var known bool
	switch f.api, known = c.apis[f.key]; {
	case !known || f.version < f.api.oldest || f.version > f.api.newest && f.key != kmsg.ApiVersions.Int16():
		return f, protocolError(fmt.Sprintf("request %d, version %d, is not supported", f.key, f.version))
	case size < 0 || size > limit:
		return f, protocolError(fmt.Sprintf("a %s request of %d bytes is over the limit of %d", kmsg.NameForKey(f.key), size, limit))
	}
	if err := c.admitStranger(kmsg.Key(f.key), size); err != nil {
		return f, err
	}
	_, _ = c.in.Discard(prefix) // it has been peeked at
	f.rest = c.buffer()
	return f, f.fill(int(size))
}

// fill grows by what has arrived, never by what a request claims will.
func (f *frame) fill(size int) error {
	for rest := f.rest; len(*rest) < size; {
		start := len(*rest)
		end := min(size, max(freeRequest, 4*start))
		if more := int64(end - max(start, freeRequest)); more > 0 {
			if !f.conn.engine.Memory().TryCharge(more) {
				return protocolError("the memory budget has no room for the request")
			}
			f.charged += more
		}
		*rest = slices.Grow(*rest, end-start)[:end]
		if _, err := io.ReadFull(f.conn.in, (*rest)[start:]); err != nil {
			return err
		}
	}
	return nil
}

func (f *frame) release() {
	if f.rest != nil {
		f.conn.engine.Memory().Release(f.charged)
		f.conn.recycle(f.rest)
	}
}

// decode fills a request, whose byte strings then alias the frame, and returns the client's ID.
func (f *frame) decode(request kmsg.Request) (client string, err error) {
	w := walker{data: *f.rest}
	id := w.take(w.length(2))
	if w.flexible = request.IsFlexible(); w.flexible {
		w.tags()
	}
	if w.bad {
		return "", errors.New("its header is cut short")
	}
	body := w.data
	if f.key == kmsg.Produce.Int16() && !w.isModestProduce(f.version) {
		return "", fmt.Errorf("it is cut short, or names over %d topics and partitions", maxPlaces)
	}
	if client = f.conn.client; client != string(id) {
		client = string(id)
		f.conn.visit.SetName(client)
	}
	return client, request.ReadFrom(body)
}
