package engine

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/engine/pending"
	"github.com/sluice/sluice/internal/journal"
	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/segment"
)

const (
	checkpointName    = "checkpoint"
	checkpointDraft   = "checkpoint.draft"
	checkpointMagic   = "SLUICECP"
	checkpointVersion = 1
	// The header is the magic, the version, and a checksum of all that follows it.
	checkpointHeaderSize = len(checkpointMagic) + 8
)

// checkpoint is what its file holds before the streams.
type checkpoint struct {
	position   journal.Position
	lastStream streamID
	removed    Removals
	manifest   segment.Manifest
	// size is that of the file that it was read from.
	size int64
}

// code encodes the view, or decodes its streams and strings into the state.
func (v *view) code(c *coder) {
	number(c, &v.position)
	number(c, &v.lastStream)
	v.removed.code(c)
	v.manifest.Code(&c.Codec)
	for _, s := range codec.Slice(&c.Codec, &v.streams) {
		c.breathe()
		if c.wholeStream(s); c.Err() != nil {
			return
		}
	}
	count := 0
	for _, texts := range v.texts {
		count += texts.Len()
	}
	count = c.Count(count)
	for _, texts := range v.texts {
		texts.Scan(func(_ streamID, t *text) bool {
			(&textSet{t}).code(c)
			c.breathe()
			return true
		})
	}
	for ; c.Decoding() && count > 0 && c.Err() == nil; count-- {
		var e textSet
		if e.code(c); c.Err() == nil {
			e.apply(c.state)
		}
	}
	// The rest is effects, as in a journal record.
	for _, e := range v.shared {
		c.effect(e)
		c.breathe()
	}
	if c.Decoding() && c.Err() == nil {
		if err := c.state.replay(c.Buffer()); err != nil {
			c.Fail(err)
		} else {
			c.Codec = codec.Decoder(nil)
		}
	}
}

func (r *Removals) code(c *coder) {
	n := c.Count(len(r))
	if c.require(n <= len(r)) {
		for i := range r[:n] {
			number(c, &r[i])
		}
	}
}

// wholeStream encodes s, or decodes a stream into the state.
func (c *coder) wholeStream(s *stream) {
	if c.Decoding() {
		s = new(stream)
	}
	number(c, &s.id)
	c.key(&s.key)
	streamOptionTable.code(c, &s.options)
	number(c, &s.expiresAt)
	s.removed.code(c)
	if st := c.state; c.Decoding() {
		if !c.require(st.streams[s.id] == nil && st.named(s.key.Namespace, s.key.Name) == nil) {
			return
		}
		st.link(s)
		st.growPartitions(s)
	}
	c.idempotency(s)
	c.dedup(s)
	c.delays(s)
	number(c, &s.flow.dropped)
	number(c, &s.flow.duplicates)
	if s.list != nil {
		c.wholeList(s)
	}
	for _, p := range s.partitions {
		p.log.Code(&c.Codec)
		p.code(c)
		number(c, &p.addressed.next)
		number(c, &p.addressed.end)
		number(c, &p.start)
		p.compacted.Code(&c.Codec, segment.Mark{})
		p.times.code(c)
		c.writers(p)
		c.openWrites(p)
		if p.reserved.code(c); c.Decoding() {
			c.state.chargeLog(p)
		}
	}
	for i := range codec.Slice(&c.Codec, &s.groups) {
		if c.Decoding() {
			s.groups[i] = &group{lanes: make([]*lane, len(s.partitions))}
		}
		g := s.groups[i]
		c.String(&g.name)
		if groupOptionTable.code(c, &g.options); c.Decoding() {
			g.configure(g.options)
		}
		number(c, &g.skipped)
		number(c, &g.deadLettered)
		for j, l := range g.lanes {
			present := l != nil
			if c.Bool(&present); present {
				c.wholeLane(g, s.partitions[j], l)
			}
		}
		if c.Err() != nil {
			return
		}
	}
}

// wholeLane encodes l, or decodes a lane of g on p.
func (c *coder) wholeLane(g *group, p *partition, l *lane) {
	if !c.Decoding() {
		l.code(c)
		number(c, &l.turns)
		for _, u := range codec.Slice(&c.Codec, &l.owners) {
			u.code(c, l)
		}
		c.laneCommit(l)
		c.deferrals(&l.frozenDeferrals)
		c.Count(l.pending.Len())
		previous := new(pending.Entry)
		for e := range l.pending.From(message.ID{}) {
			e.Code(&c.Codec, previous)
			c.breathe()
			previous = e
		}
		return
	}
	var at cursor
	at.code(c)
	l = c.state.addLane(g, p, at)
	number(c, &l.turns)
	for range c.Count(0) {
		u := new(consumer)
		if u.code(c, l); c.Err() != nil {
			return
		}
		c.state.addConsumer(l, u)
	}
	c.laneCommit(l)
	deferred := keysDeferred{lane: l}
	c.deferrals(&deferred.deferrals)
	deferred.apply(c.state)
	var previous pending.Entry
	for range c.Count(0) {
		var e pending.Entry
		e.Code(&c.Codec, &previous)
		if c.knownOwner(l, e.Owner); !c.require(previous.ID.Less(e.ID)) {
			return
		}
		l.pending.Put(&e)
		l.index(&e)
		previous = e
	}
	c.state.chargePending(l)
}

func checkpointSum(sum uint32, more []byte) uint32 {
	return crc32.Update(sum, crc32.MakeTable(crc32.Castagnoli), more)
}

func checkpointHeader(sum uint32) []byte {
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32([]byte(checkpointMagic), checkpointVersion), sum)
}

// write replaces the checkpoint file atomically, and returns its size.
func (v *view) write(dir disk.Dir) (int64, error) {
	file, err := dir.Create(checkpointDraft)
	if err != nil {
		return 0, err
	}
	size, sum := int64(checkpointHeaderSize), uint32(0)
	c := coder{Codec: codec.Encoder(make([]byte, 0, 64<<10)), sink: func(part []byte) {
		if err == nil {
			_, err = file.WriteAt(part, size)
		}
		size, sum = size+int64(len(part)), checkpointSum(sum, part)
	}}
	v.code(&c)
	if c.sink(c.Buffer()); err == nil {
		_, err = file.WriteAt(checkpointHeader(sum), 0)
	}
	if err == nil {
		err = segment.SyncError(file.Sync())
	}
	if err = errors.Join(err, file.Close()); err != nil {
		_ = dir.Remove(checkpointDraft) // or else the next draft replaces it
		return 0, err
	}
	// A rename that fails may have happened, so it is as final as a failed sync.
	if err = dir.Rename(checkpointDraft, checkpointName); err == nil {
		err = dir.Sync()
	}
	return size, segment.SyncError(err)
}

// readCheckpoint fills cp and the empty st, and reports whether there was a file.
func readCheckpoint(dir disk.Dir, cp *checkpoint, st *state) (found bool, err error) {
	cp.manifest = make(segment.Manifest)
	file, err := dir.Open(checkpointName)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	size, err := file.Size()
	if err != nil {
		return false, err
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(io.NewSectionReader(file, 0, size), data); err != nil {
		return false, err
	}
	if position, err := cp.decode(data, st); err != nil {
		return false, &disk.DamageError{Path: dir.Path(checkpointName), Position: int64(position), Reason: err.Error()}
	}
	cp.size = size
	// A killed process may have renamed the file and not synced its name. Nothing
	// that the older checkpoint needs may go before that is done.
	return true, dir.Sync()
}

func (cp *checkpoint) decode(data []byte, st *state) (position int, err error) {
	if len(data) < checkpointHeaderSize || string(data[:len(checkpointMagic)]) != checkpointMagic {
		return 0, errors.New("not a checkpoint")
	}
	if version := binary.LittleEndian.Uint32(data[len(checkpointMagic):]); version != checkpointVersion {
		return len(checkpointMagic), fmt.Errorf("format version %d is unknown; a later release may have written it", version)
	}
	body := data[checkpointHeaderSize:]
	if binary.LittleEndian.Uint32(data[checkpointHeaderSize-4:]) != checkpointSum(0, body) {
		return checkpointHeaderSize, errors.New("checksum mismatch")
	}
	c := coder{Codec: codec.Decoder(body), state: st}
	v := view{checkpoint: *cp}
	v.code(&c)
	*cp = v.checkpoint
	st.lastStream, st.removed = cp.lastStream, cp.removed
	return checkpointHeaderSize, c.Finish()
}
