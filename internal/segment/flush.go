package segment

import (
	"cmp"
	"maps"
	"slices"
)

// FlushOptions bound one flush.
type FlushOptions struct {
	BlockSize int
	// RewriteBudget is about how many bytes may be copied from older files, to
	// free mostly dead ones and to merge small extents.
	RewriteBudget int64
}

// Flushed is the outcome of a flush.
type Flushed struct {
	// Changed is the logs that were written.
	Changed []Change
	// Manifest lists the files that all the logs need now.
	Manifest Manifest
	// MoreToFree means that another flush would give back more space.
	MoreToFree bool
}

// Change is where the messages of a log are after a flush.
type Change struct {
	// Index is the log's among those that were flushed.
	Index   int
	extents []extent
}

// Apply brings the snapshot that was flushed up to date.
func (c Change) Apply(l *Log) { l.extents, l.hot, l.hotFootprint = c.extents, nil, 0 }

// Flush writes the hot blocks of snapshots to one new file, and syncs it. It
// takes the snapshots of all logs, and changes none of them. Calls must not
// overlap.
func (s *Store) Flush(logs []*Log, options FlushOptions) (Flushed, error) {
	f := flush{store: s, budget: options.RewriteBudget}
	f.writer = writer{dir: s.dir, id: s.nextID, blockSize: options.BlockSize}
	s.nextID++
	result := Flushed{Manifest: make(Manifest)}
	result.MoreToFree = f.chooseFiles(logs)
	for i, l := range logs {
		f.writer.blockSize = cmp.Or(l.BlockSize, options.BlockSize)
		if extents, changed := f.write(l); changed {
			result.Changed = append(result.Changed, Change{i, extents})
		}
	}
	if err := f.writer.finish(); err != nil {
		return Flushed{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if f.writer.file != nil {
		s.files[f.writer.id] = &file{size: f.writer.written}
		result.Manifest[f.writer.id] = f.writer.written
	}
	for id, use := range f.uses {
		if use.extents > 0 {
			result.Manifest[id] = s.files[id].size
		}
	}
	return result, nil
}

type flush struct {
	store  *Store
	writer writer
	budget int64
	uses   map[FileID]*fileUse
	// emptying is the files whose extents all move.
	emptying map[FileID]bool
}

// fileUse is what the logs have in an older file.
type fileUse struct {
	extents int
	live    int64
}

// chooseFiles picks mostly dead files to empty, and reports whether it left any.
// A file has to be found so twice, since one that a queue is draining will soon
// go at no cost.
func (f *flush) chooseFiles(logs []*Log) (more bool) {
	f.uses = make(map[FileID]*fileUse)
	for _, l := range logs {
		for i := range l.extents {
			e := &l.extents[i]
			use := f.uses[e.file]
			if use == nil {
				use = new(fileUse)
				f.uses[e.file] = use
			}
			use.extents, use.live = use.extents+1, use.live+l.liveSize(e)
		}
	}
	s := f.store
	s.mu.Lock()
	defer s.mu.Unlock()
	wasSparse := s.sparse
	s.sparse, f.emptying = make(map[FileID]bool), make(map[FileID]bool)
	for _, id := range slices.Sorted(maps.Keys(f.uses)) {
		live := f.uses[id].live
		if file := s.files[id]; file.damaged || live*3 >= file.size {
			continue
		}
		s.sparse[id] = true
		if wasSparse[id] && f.budget > 0 {
			f.emptying[id] = true
			f.budget -= live
		} else {
			more = true
		}
	}
	return more
}

// liveSize estimates what the live messages of e would take in a new file. It
// errs high, so that a file which was just written never looks mostly dead.
func (l *Log) liveSize(e *extent) int64 {
	const perRun = 128
	if l.holes == nil && l.span.Start.Offset <= e.Start.Offset {
		return int64(e.size)
	}
	var size int64
	// A live message keeps its whole batch, so a run can keep some of the gap on each side.
	gap, reach := Span{Start: e.Start}, int64(0)
	for run := range l.LiveSpans(e.Span) {
		gap.End = run.Start
		size += min(sizeInFile(gap.Amount()), reach+l.largestPack) + perRun + sizeInFile(run.Amount())
		gap.Start, reach = run.End, l.largestPack
	}
	gap.End = e.End
	return min(size+min(sizeInFile(gap.Amount()), reach), int64(e.size))
}

// sizeInFile errs high.
func sizeInFile(a Amount) int64 {
	const perMessage = 32
	return a.Bytes + a.Messages*perMessage
}

func (f *flush) write(l *Log) (extents []extent, changed bool) {
	moving := f.chooseExtents(l)
	if len(l.hot) == 0 && moving == nil {
		return nil, false
	}
	// Only a flush adds to the list, so it can use the room after the end.
	if extents = l.extents; moving != nil {
		extents = nil
	}
	for i, moves := range moving {
		if e := &l.extents[i]; moves && f.move(l, e) {
			f.uses[e.file].extents--
		} else {
			extents = append(f.writer.appendExtents(extents), *e)
		}
	}
	for i := range l.hot {
		f.copyLive(l, &l.hot[i])
	}
	return f.writer.appendExtents(extents), true
}

// chooseExtents says which extents move, or nil for none. Merging runs of small
// ones keeps the list short for a partition that gets little in each flush.
func (f *flush) chooseExtents(l *Log) (moving []bool) {
	extents := l.extents
	move := func(i int) {
		if moving == nil {
			moving = make([]bool, len(extents))
		}
		moving[i] = true
	}
	for i := 0; i < len(extents) && len(f.emptying) > 0; i++ {
		if f.emptying[extents[i].file] {
			move(i)
		}
	}
	block := uint32(f.writer.blockSize)
	for _, tier := range [...]struct {
		under uint32
		run   int
	}{{block / 4, 16}, {block * 4, 32}} {
		for from, to := 0, 0; len(extents)-from >= tier.run && f.budget > 0; from = to + 1 {
			var size int64
			for to = from; to < len(extents) && extents[to].size < tier.under; to++ {
				if to-from >= tier.run && size >= f.budget || l.fragmented(&extents[to]) {
					break
				}
				size += int64(extents[to].size)
			}
			if to-from >= tier.run {
				f.budget -= size
				for i := from; i < to; i++ {
					move(i)
				}
			}
		}
	}
	return moving
}

// fragmented reports whether merging e would gain too little. Each live run
// takes a block, so a small extent can be full, and would move at every flush.
func (l *Log) fragmented(e *extent) bool {
	runs := 0
	for range l.LiveSpans(e.Span) {
		if runs++; runs > blocksPerExtent/2 {
			return true
		}
	}
	return false
}

// move copies what is live in e. An extent that cannot be read whole stays
// where it is, for its readers to hear why.
func (f *flush) move(l *Log, e *extent) bool {
	loader := Loader{Store: f.store, uncached: true}
	index, err := loader.index(e)
	if err != nil {
		return false
	}
	var blocks []*Block
	for i := range index {
		if l.anyLive(index[i].Span) {
			b, err := loader.block(&index[i])
			if err != nil {
				return false
			}
			blocks = append(blocks, b)
		}
	}
	for _, b := range blocks {
		f.copyLive(l, b)
	}
	return true
}

func (f *flush) copyLive(l *Log, b *Block) {
	l.keptRuns(b, func(from, to int) { f.writer.addRun(b, from, to) })
}
