package journal

import (
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/disk"
)

// witnessDelay is how long the last frame may go without one after it. Until
// then, damage to it would look like a torn write.
const witnessDelay = 100 * time.Millisecond

// committer is the state of the one goroutine that writes frames.
type committer struct {
	log  *fileLog
	next cursor // where the next frame starts

	file   openFile
	offset int64
	// filled is the previous file until this one has a frame: recovery always
	// needs one file that shows how far the journal got.
	filled heldFile
	last   Position // the last record with bytes in file, or zero

	buffer   []byte // aligned
	sizes    recentSizes
	gatherer gatherer

	lastWrite   time.Time
	unwitnessed bool
	// The timer is set once per witnessDelay, not once per commit.
	timer    *time.Timer
	timerSet bool
}

func (c *committer) run() {
	err := c.commitUntilStopped()
	if errors.Is(err, ErrClosed) {
		c.log.uncommitted, err = err, nil
	}
	if err == nil {
		err = c.witness()
	}
	if c.timer != nil {
		c.timer.Stop()
	}
	if err = errors.Join(err, c.file.close()); err != nil {
		c.log.stop(err)
	}
	close(c.log.files.finished)
	// After a clean run Close does this, once the preparer too has had its say.
	if c.log.Err() != nil {
		c.log.finish()
	}
}

func (c *committer) commitUntilStopped() error {
	var empty []byte
	for {
		batch, idleCheck, last := c.log.take(empty)
		if err := c.commit(batch); err != nil || last {
			return err
		}
		c.sizes.add(len(batch))
		c.gatherer.gather(c.log, len(batch))
		if idleCheck {
			if err := c.checkIdle(); err != nil {
				return err
			}
		}
		if c.unwitnessed && !c.timerSet {
			c.setTimer()
		}
		limit := c.sizes.bufferLimit()
		if empty = batch[:0]; cap(empty) > limit {
			empty = nil
		}
		if cap(c.buffer) > limit {
			c.buffer = nil
		}
	}
}

// commit writes a batch in frames: of whole records where at least one fits,
// and otherwise of a fragment.
func (c *committer) commit(batch []byte) error {
	recordSize := 0 // of the record that is being split
	for len(batch) > 0 {
		room, err := c.room()
		if err != nil {
			return err
		}
		fits := batch[:min(room, len(batch))]
		size, end := 0, c.next
		if c.next.skip == 0 {
			var count Position
			size, count = wholeRecords(fits)
			end.position += count
			recordSize = int(encodedSize(batch))
		}
		if size == 0 {
			size = min(len(fits), recordSize-int(end.skip))
			if end.skip += uint32(size); int(end.skip) == recordSize {
				end = cursor{position: end.position + 1}
			}
		}
		if err := c.write(batch[:size]); err != nil {
			return err
		}
		c.committed(end)
		batch = batch[size:]
	}
	return nil
}

// committed follows the write of a frame of records that ends at end.
func (c *committer) committed(end cursor) {
	firstInFile := c.last == 0
	c.next, c.last = end, frameLast(end)
	c.unwitnessed, c.lastWrite = true, time.Now()
	if firstInFile && c.filled.generation != 0 {
		c.log.files.hold(c.filled)
	}
	if g := &c.gatherer; g.patience() == 0 {
		c.log.advance(end.position - 1)
	} else {
		g.from = c.log.newest()
		g.answered = Position(c.log.advance(end.position - 1))
	}
}

// frameLast is the last record with bytes in a frame that ends at end.
func frameLast(end cursor) Position {
	if end.skip > 0 {
		return end.position
	}
	return end.position - 1
}

// room is the largest payload of the next frame, in a new file if need be.
func (c *committer) room() (int, error) {
	if c.file.writer == nil || c.offset >= c.file.witnessBlock() {
		next, err := c.awaitFile()
		if err != nil {
			return 0, err
		}
		old := c.file
		c.filled = heldFile{old.generation, c.last}
		c.file, c.offset, c.last = next, blockSize, 0
		c.log.files.wantAnother()
		if err := old.close(); err != nil {
			return 0, err
		}
	}
	return int(min(c.file.witnessBlock()-c.offset, maxFrameSize)) - frameHeaderSize, nil
}

func (c *committer) awaitFile() (openFile, error) {
	idle := time.NewTimer(witnessDelay)
	defer idle.Stop()
	for {
		select {
		case next, ok := <-c.log.files.ready:
			if ok {
				return next, nil
			}
			if err := c.log.Err(); err != nil {
				return openFile{}, err
			}
			return openFile{}, fmt.Errorf("%w with records unwritten: %w", ErrClosed, c.log.files.shortage)
		case <-idle.C:
			if err := c.witness(); err != nil {
				return openFile{}, err
			}
		}
	}
}

func (c *committer) write(payload []byte) error {
	if err := c.log.Err(); err != nil {
		return err
	}
	f := frame{c.next, payload}
	size := f.size()
	if size > len(c.buffer) {
		c.buffer = disk.AlignedBuffer(min(2*size, maxFrameSize))
	}
	f.encode(c.buffer[:size], c.file.fileHeader)
	began := time.Now()
	if _, err := c.file.writer.WriteAt(c.buffer[:size], c.offset); err != nil {
		return err
	}
	took := time.Since(began)
	c.log.observe(took)
	c.gatherer.noteSync(took)
	c.offset += int64(size)
	c.log.written.Add(int64(size - len(payload)))
	return nil
}

func (c *committer) witness() error {
	if !c.unwitnessed {
		return nil
	}
	c.unwitnessed = false
	return c.write(nil)
}

func (c *committer) setTimer() {
	c.timerSet = true
	wait := witnessDelay - time.Since(c.lastWrite)
	if c.timer == nil {
		c.timer = time.AfterFunc(wait, func() { c.log.raise(&c.log.idleCheck) })
	} else {
		c.timer.Reset(wait)
	}
}

func (c *committer) checkIdle() error {
	c.timerSet = false
	if time.Since(c.lastWrite) < witnessDelay {
		return nil
	}
	c.sizes = recentSizes{}
	c.log.dropQueue(c.sizes.bufferLimit())
	return c.witness()
}
