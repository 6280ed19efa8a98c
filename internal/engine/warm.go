package engine

import "github.com/sluice/sluice/internal/segment"

// Warm prepares for appends to the named streams, and changes nothing. Among many
// streams, an append waits for one cache miss after another. Here each step is taken
// for all of them in turn, so that the processor can wait for their misses together.
func (tx *Tx) Warm(namespace string, names [][]byte) {
	const fitInCache, atOnce = 256, 64
	ns := tx.engine.state.namespaces[namespace]
	if ns == nil || len(ns.byName) < fitInCache {
		return
	}
	var room struct {
		streams    [atOnce]*stream
		partitions [atOnce]*partition
		logs       [atOnce]*segment.Log
	}
	for ; len(names) > 0; names = names[min(len(names), atOnce):] {
		streams, partitions, logs := room.streams[:0], room.partitions[:0], room.logs[:0]
		for _, name := range names[:min(len(names), atOnce)] {
			if s := ns.byName[string(name)]; s != nil {
				streams = append(streams, s)
			}
		}
		var sum byte
		for _, s := range streams {
			sum += segment.Touch(s)
		}
		for _, s := range streams {
			if len(s.partitions) == 1 {
				partitions = append(partitions, s.partitions[0])
			}
		}
		for _, p := range partitions {
			sum, logs = sum+segment.Touch(p), append(logs, &p.log)
		}
		tx.scratch.warmth = sum + segment.TouchEnds(logs)
	}
}
