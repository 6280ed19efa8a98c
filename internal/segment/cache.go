package segment

import (
	"container/list"
	"sync"
)

// cache keeps the most recently used pieces, up to a size.
type cache struct {
	mu          sync.Mutex
	limit, size int64
	byPlace     map[place]*list.Element
	byAge       list.List // of cached, newest first
}

type cached struct {
	at    place
	piece *piece
}

func (c *cache) get(at place) *piece {
	c.mu.Lock()
	defer c.mu.Unlock()
	element := c.byPlace[at]
	if element == nil {
		return nil
	}
	c.byAge.MoveToFront(element)
	return element.Value.(cached).piece
}

func (c *cache) put(at place, p *piece) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byPlace[at] != nil {
		return
	}
	c.byPlace[at] = c.byAge.PushFront(cached{at, p})
	c.size += p.footprint()
	for c.size > c.limit {
		oldest := c.byAge.Remove(c.byAge.Back()).(cached)
		delete(c.byPlace, oldest.at)
		c.size -= oldest.piece.footprint()
	}
}
