package engine

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/internal/engine/pending"
	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/segment"
)

// One look at a partition is bounded, so that it does not hold the lock for long.
const lookMessages, lookBytes = 4096, 16 << 20

// choice is a delivery to a lane that cannot simply take what comes next, because
// it keeps keys in order or may meet messages for other groups.
type choice struct {
	lane  *lane
	limit amount
	noAck bool

	taken     []takenMessage
	deferrals []deferral
	// drafts has the keys that this delivery has met: their index in deferrals, or noDeferral.
	drafts map[pending.Key]int
	to     cursor
}

const noDeferral = -1

type takenMessage struct {
	hint
	key pending.Key
}

func (l *lane) isChoosy() bool {
	return l.group.options.Order == OrderKey || l.next.Offset < l.partition.addressed.end
}

// classify returns a message's key, if the lane keeps order, and whether it is for the lane at all.
func (l *lane) classify(loader *segment.Loader, b *segment.Block, i int) (key pending.Key, ours bool) {
	payload, _ := loader.Payload(b, i) // whoever is given the message hears of a failure
	if to := l.partition.addressed.addressee(b.Mark(i).Offset, payload); to != nil && string(to) != l.group.name {
		return 0, false
	}
	if l.group.options.Order == OrderKey {
		key = hashKey(payload.Key())
	}
	return key, true
}

// choose decides on a delivery. What it has decided stands even if it then fails.
// The result is valid until the next call.
func (tx *Tx) choose(l *lane, limit amount, noAck bool) (*choice, error) {
	c := &tx.scratch.choice
	if clear(c.drafts); c.drafts == nil || cap(c.taken) > lookMessages {
		c.drafts = make(map[pending.Key]int)
	}
	*c = choice{l, limit, noAck, reusable(c.taken), reusable(c.deferrals), c.drafts, l.cursor}
	if tx.mode == rehearsing {
		return c, nil
	}
	err := tx.chooseDeferred(c)
	slices.SortFunc(c.taken, func(a, b takenMessage) int { return cmp.Compare(a.at.Offset, b.at.Offset) })
	if err == nil && !c.full() {
		err = tx.chooseUnseen(c)
	}
	return c, err
}

func (c *choice) full() bool { return c.limit.Messages <= 0 || c.limit.Bytes <= 0 }

func (c *choice) take(h hint, key pending.Key) {
	c.taken, c.limit = append(c.taken, takenMessage{h, key}), c.limit.Minus(sized(int(h.size)))
}

func (c *choice) draft(d deferral) *deferral {
	c.drafts[d.key], c.deferrals = len(c.deferrals), append(c.deferrals, d)
	return &c.deferrals[len(c.deferrals)-1]
}

func (tx *Tx) chooseDeferred(c *choice) (err error) {
	if !c.lane.order.hasReady() || c.full() {
		return nil
	}
	c.lane.order.ready.Scan(func(line *keyLine) bool {
		if err = tx.findNext(c.lane, line); err != nil {
			return false
		}
		if len(line.hints) == 0 {
			c.draft(deferral{key: line.key})
		} else {
			c.take(line.hints[0], line.key)
			c.draft(line.after(line.hints[0]))
		}
		return !c.full()
	})
	return err
}

func (tx *Tx) chooseUnseen(c *choice) error {
	l, p := c.lane, c.lane.partition
	look := amount{Messages: c.limit.Messages + lookMessages, Bytes: lookBytes}
	err := p.log.Scan(&tx.loader, l.next, p.stableAfter(l.next, look), func(b *segment.Block, from, to int) bool {
		for i := from; i < to && !c.full(); i++ {
			h := hint{place{b.Mark(i), b.ID(i)}, b.Size(i)}
			if key, ours := l.classify(&tx.loader, b, i); ours {
				c.meet(h, key)
			}
			c.to = cursor{b.Mark(i + 1), h.id, p.countRead(&c.to, h.id, h.at.Offset)}
		}
		return !c.full()
	})
	if err == nil && !c.full() && p.hasLiveFrom(c.to.next) {
		return errAgain
	}
	return err
}

// meet takes a message, or defers it if its key is busy.
func (c *choice) meet(h hint, key pending.Key) {
	if key == 0 {
		c.take(h, 0)
		return
	}
	i, met := c.drafts[key]
	var d *deferral
	switch {
	case met && i != noDeferral:
		d = &c.deferrals[i]
	case met:
		d = c.draft(deferral{key: key})
	default:
		line := c.lane.keyOrder().lines[key]
		if line == nil {
			if c.take(h, key); !c.noAck {
				c.drafts[key] = noDeferral
			}
			return
		}
		d = c.draft(line.deferral)
	}
	if d.left.Messages == 0 {
		d.from = h.place
	}
	d.left = d.left.Plus(sized(int(h.size)))
}

// findNext gives a line a hint, unless it has no live message left. On the way it
// collects hints for other lines, so that busy keys do not each read everything.
func (tx *Tx) findNext(l *lane, line *keyLine) error {
	log, lines := &l.partition.log, l.order.lines
	line.dropHints(func(h hint) bool { return !log.IsLive(h.at.Offset) })
	if len(line.hints) > 0 || line.searched.Offset >= l.next.Offset {
		return nil
	}
	start, reached, seen := line.searched, line.searched, 0
	// The search covers a line if it has had no gap since that line's last one.
	covers := func(other *keyLine) bool {
		return other.left.Messages > 0 && len(other.hints) < maxHints && start.Offset <= other.searched.Offset && other.searched.Offset <= reached.Offset
	}
	unfinished := func() bool { return int64(len(line.hints)) < min(maxHints, line.left.Messages) }
	look := amount{Messages: int64(max(lookMessages, 2*len(lines))), Bytes: lookBytes}
	err := log.Scan(&tx.loader, start, look, func(b *segment.Block, from, to int) bool {
		for i := from; i < to; i, seen = i+1, seen+1 {
			if reached = b.Mark(i); reached.Offset >= l.next.Offset || !unfinished() {
				return false
			}
			if key, _ := l.classify(&tx.loader, b, i); key != 0 {
				if other := lines[key]; other != nil && covers(other) {
					other.hints, other.searched = append(other.hints, hint{place{reached, b.ID(i)}, b.Size(i)}), b.Mark(i+1)
				}
			}
		}
		reached = b.Mark(to)
		return unfinished()
	})
	exhausted := reached.Offset >= l.next.Offset || !l.partition.hasLiveFrom(reached)
	if exhausted {
		reached = l.next
	}
	if covers(line) {
		line.searched = reached
	}
	if seen >= len(lines) {
		for _, other := range lines {
			if covers(other) {
				other.searched = reached
			}
		}
	}
	if len(line.hints) > 0 || exhausted {
		return nil
	}
	return cmp.Or(err, errAgain)
}

// skipDeferred passes over the next message of the key that has waited longest.
func (tx *Tx) skipDeferred(l *lane) (gone amount, err error) {
	line, floor := l.order.oldest(), l.floor()
	for err = errAgain; err == errAgain; {
		err = tx.findNext(l, line)
	}
	if err != nil {
		return gone, err
	}
	left := deferral{key: line.key}
	if len(line.hints) > 0 {
		left = line.after(line.hints[0])
	}
	gone = line.left.Minus(left.left)
	tx.setDeferrals(l, []deferral{left})
	tx.removeSettledFrom(l, floor)
	return gone, nil
}

// forgetDeferred takes messages that are about to be removed out of the counts of
// deferred ones. It has to read them, under the lock, to learn their keys.
func (tx *Tx) forgetDeferred(l *lane, spans []segment.Span) {
	left, loader := make(map[pending.Key]deferral), segment.Loader{Store: tx.engine.store, Direct: true}
	floor := l.floor()
	for _, span := range spans {
		span = span.Within(segment.Span{Start: floor.at, End: l.next})
		// After a failure a count stays too high, until a search finds that out.
		_ = l.partition.log.Scan(&loader, span.Start, l.partition.log.LiveIn(span), func(b *segment.Block, from, to int) bool {
			for i := from; i < to; i++ {
				key, _ := l.classify(&loader, b, i)
				if line := l.order.lines[key]; line != nil && line.left.Messages > 0 && line.from.at.Offset <= b.Mark(i).Offset {
					left[key] = cmp.Or(left[key], line.deferral).without(sized(int(b.Size(i))))
				}
			}
			return true
		})
	}
	deferrals := make([]deferral, 0, len(left))
	for _, d := range left {
		deferrals = append(deferrals, d)
	}
	tx.setDeferrals(l, deferrals)
}

// loadKeys returns each lane's pending entries that lack their keys, with them, if needed.
func (tx *Tx) loadKeys(g *group, needed bool) (byLane [][]pending.Entry, cold error) {
	if g == nil || !needed {
		return nil, nil
	}
	byLane = make([][]pending.Entry, len(g.lanes))
	for i, l := range g.lanes {
		if l == nil {
			continue
		}
		for e := range l.pending.From(message.ID{}) {
			m, span, err := l.partition.log.Get(&tx.loader, e.At)
			if err != nil && !IsRetry(err) {
				return nil, err
			}
			if cold = cmp.Or(cold, err); span == e.Span() && e.Key == 0 && m.Payload.Key() != nil {
				keyed := *e
				keyed.Key = hashKey(m.Payload.Key())
				byLane[i] = append(byLane[i], keyed)
			}
		}
	}
	return byLane, cold
}
