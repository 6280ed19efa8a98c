package resp

import "github.com/sluice/sluice/internal/engine"

// keyObserver passes the engine's changes on to WATCH and to tracking.
type keyObserver struct{ server *Server }

func (o keyObserver) KeyChanged(_ *engine.Tx, key engine.Key) {
	s := o.server
	if len(s.watchers) > 0 {
		for c := range s.watchers[key] {
			c.watch.changed = true
		}
	}
	if len(s.tracking.clients) > 0 {
		s.tracking.changed(key, s.author)
	}
}

func (o keyObserver) Flushing(tx *engine.Tx, namespace string) {
	for key := range o.server.watchers {
		if key.Namespace == namespace && tx.Exists(key) {
			o.KeyChanged(tx, key)
		}
	}
}

// interest records which connections care about which keys. The zero value is empty.
type interest[K comparable] map[K]map[*conn]struct{}

func (in *interest[K]) add(key K, c *conn) {
	if *in == nil {
		*in = interest[K]{}
	}
	if (*in)[key] == nil {
		(*in)[key] = map[*conn]struct{}{}
	}
	(*in)[key][c] = struct{}{}
}

func (in *interest[K]) has(key K, c *conn) bool {
	_, ok := (*in)[key][c]
	return ok
}

func (in *interest[K]) remove(key K, c *conn) {
	if delete((*in)[key], c); len((*in)[key]) == 0 {
		delete(*in, key)
	}
}

// interestCost is about how many bytes it takes to remember one key for one connection.
func interestCost(name string) int64 { return int64(len(name)) + 256 }
