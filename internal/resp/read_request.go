package resp

import (
	"errors"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/message"
)

// readRequest is an XREAD, or with a group an XREADGROUP.
type readRequest struct {
	conn *conn
	readOptions
	from []readFrom
	// claimsBefore is the first stream whose history is read. Redis ignores CLAIM after it.
	claimsBefore int
	// wrongTypesWait is set once this try of a blocked XREAD is known to have nothing to read.
	wrongTypesWait bool
	// A delivery cannot be undone, so a retry keeps found and goes on at stream next.
	found []streamRead
	next  int
}

// streamRead is what a read found in one stream.
type streamRead struct {
	name []byte
	engine.Delivery
	// claiming adds each entry's idle time, as of now, and count of deliveries.
	claiming bool
	now      message.Millis
}

func (r *readRequest) decide(tx *engine.Tx) (reply, error) {
	c := r.conn
	r.wrongTypesWait = false
	if r.group != nil && len(r.names) > 1 && r.next == 0 {
		if err := r.checkKeys(tx, len(r.names)); err != nil {
			return nil, err
		}
	}
	var err error
	for ; r.next < len(r.names); r.next++ {
		if err = r.readStream(tx, r.next); err != nil && !c.rehearsing {
			break
		}
	}
	// A blocked command can end at any moment, so it never holds on to anything.
	if engine.IsRetry(err) && !c.wait.blocked && !c.rehearsing {
		c.halfRead = r
		return nil, err
	}
	found := r.found
	if r.found, r.next = nil, 0; !c.wait.blocked {
		c.halfRead = nil
	}
	switch {
	case len(found) > 0 && (err == nil || r.group != nil):
		// What has been delivered is not held back by a failure in another stream.
		return func(w *encoder) { w.streamReads(found) }, nil
	case err != nil:
		release(found)
		return nil, err
	case !r.blocks || c.transacting:
		return nullArrayReply, nil
	}
	var class string
	if r.group != nil && !r.deliver.Claim && !r.deliver.NoAck && !c.wait.blocked {
		class = "group " + string(r.group)
	}
	return nil, c.blockage(r.names, r.timeout, class)
}

func (c *conn) dropHalfRead() {
	if c.halfRead != nil {
		release(c.halfRead.found)
		c.halfRead = nil
	}
}

func release(reads []streamRead) {
	for i := range reads {
		reads[i].Messages.Release()
	}
}

// checkKeys looks at the types of the first n keys, and for the group in them.
func (r *readRequest) checkKeys(tx *engine.Tx, n int) error {
	for _, name := range r.names[:n] {
		if _, err := tx.Group(r.conn.key(name), view(r.group)); err != nil && (r.group != nil || !isMissing(err)) {
			return r.explainMissing(err, name)
		}
	}
	return nil
}

func (r *readRequest) explainMissing(err error, name []byte) error {
	return explainMissing(err, name, r.group, " in XREADGROUP with GROUP option")
}

func (r *readRequest) readStream(tx *engine.Tx, i int) (err error) {
	read, from := streamRead{name: r.names[i]}, &r.from[i]
	key, who := r.conn.key(read.name), consumerIn(r.group, r.consumer)
	history := r.group != nil && from.symbol == 0
	if r.group != nil {
		r.conn.noteIdentity(read.name, r.group, r.consumer)
	}
	switch {
	case r.group == nil:
		read.Messages, err = r.selectMessages(tx, key, from)
		if isMissing(err) {
			err = nil
		} else if errors.Is(err, engine.ErrWrongType) && r.conn.wait.blocked && (r.wrongTypesWait || !r.anyStream(tx)) {
			r.wrongTypesWait, err = true, nil
		}
	case history:
		read.Delivery, err = tx.Redeliver(key, who, from.after, r.deliver.Limit)
	default:
		options := r.deliver
		options.Claim = options.Claim && i < r.claimsBefore
		read.Delivery, err = tx.Deliver(key, who, options)
		read.claiming, read.now = options.Claim, tx.Now()
	}
	if err == nil && (history || read.Messages.Len() > 0) {
		r.found = append(r.found, read)
		r.conn.rows += read.Messages.Len() + len(read.Pending)
	}
	return r.explainMissing(err, read.name)
}

// anyStream reports whether a blocked XREAD would have been woken at all.
func (r *readRequest) anyStream(tx *engine.Tx) bool {
	for i, name := range r.names {
		if last, err := tx.LastID(r.conn.key(name)); err == nil && r.from[i].after.Less(last) {
			return true
		}
	}
	return false
}

func (r *readRequest) selectMessages(tx *engine.Tx, key engine.Key, from *readFrom) (none engine.Selection, err error) {
	switch from.symbol {
	case '+':
		return tx.RangeBackward(key, message.ID{}, message.MaxID(), 1)
	case '$':
		if from.after, err = tx.SeenID(key); !r.conn.rehearsing && !engine.IsRetry(err) {
			from.symbol = 0
		}
		return none, err
	}
	first, ok := from.after.Next()
	if !ok {
		return none, nil
	}
	return tx.Range(key, first, message.MaxID(), r.deliver.Limit)
}

func (w *encoder) streamReads(reads []streamRead) {
	if w.RESP3 {
		w.Map(len(reads))
	} else {
		w.Array(len(reads))
	}
	for i := range reads {
		if !w.RESP3 {
			w.Array(2)
		}
		w.Bulk(reads[i].name)
		w.streamRead(&reads[i])
	}
}

func (w *encoder) streamRead(r *streamRead) {
	defer r.Messages.Release()
	rows, extra := r.Messages.Len(), 0
	if r.claiming {
		extra = 2
	}
	for i := range r.Pending {
		if r.Pending[i].Gone {
			rows++
		}
	}
	w.Array(rows)
	for i := 0; i < rows && w.heard(); i++ {
		before := engine.Pending{DeliveredAt: r.now}
		if i < len(r.Pending) {
			before = r.Pending[i]
		}
		if before.Gone {
			w.Array(2)
			w.id(before.ID)
			w.NullArray()
		} else if w.nextEntry(&r.Messages, extra); r.claiming {
			w.elapsed(before.DeliveredAt, r.now)
			w.Int(before.Deliveries)
		}
	}
}

// elapsed is never negative, even if the clock has been set back.
func (w *encoder) elapsed(since, now message.Millis) { w.Int(int64(max(0, now-since))) }
