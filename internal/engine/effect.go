package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/engine/pending"
)

// effect is an outcome, as the journal records it.
type effect interface {
	kind() effectKind
	code(c *coder)
	apply(st *state)
}

type effectKind uint8

// These numbers are stored: add new ones at the end.
const (
	kindStreamCreated effectKind = 1 + iota
	kindStreamConfigured
	kindStreamDeleted
	kindStreamRenamed
	kindExpirySet
	kindAppended
	kindRemoved
	kindSequenceSet
	kindReserved
	kindReservationSkipped
	kindIdempotencyConfigured
	kindIdempotentRecorded
	kindIdempotentRepeated
	kindIdempotentExpired
	kindLaneCreated
	kindLaneMoved
	kindLaneDestroyed
	kindConsumerCreated
	kindConsumerDeleted
	kindDelivered
	kindPendingSet
	kindPendingDropped
	kindCounted
	kindGroupConfigured
	kindGroupCounted
	kindKeysDeferred
	kindAddressed
	kindDelayed
	kindDelaysSpilled
	kindDelayEnded
	kindDedupRecorded
	kindDedupExpired
	kindListSpliced
	kindListThinned
	kindTextSet
	kindTextDeleted
	kindBatchAppended
	kindBatchNoted
	kindWritersExpired
	kindStartMoved
	kindLaneCommitted
	kindProducerIssued
	kindTransactorSet
	kindTransactorForgotten
	kindPartitionEnlisted
	kindCommitHeld
	kindWritesClosed
	kindCompactedTo
	kindIdentitySet
	kindQueueSet
	kindQueueDropped
	kindExchangeDeclared
	kindExchangeDeleted
	kindBindingSwitched
	kindUserSet
	kindTextsFlushed
	kindListCopied
	kindTextMoved
)

func newEffect(kind effectKind) effect {
	switch kind {
	case kindStreamCreated:
		return new(streamCreated)
	case kindStreamConfigured:
		return new(streamConfigured)
	case kindStreamDeleted:
		return new(streamDeleted)
	case kindStreamRenamed:
		return new(streamRenamed)
	case kindExpirySet:
		return new(expirySet)
	case kindAppended:
		return new(appended)
	case kindRemoved:
		return new(removed)
	case kindSequenceSet:
		return new(sequenceSet)
	case kindReserved:
		return new(reserved)
	case kindReservationSkipped:
		return new(reservationSkipped)
	case kindIdempotencyConfigured:
		return new(idempotencyConfigured)
	case kindIdempotentRecorded:
		return new(idempotentRecorded)
	case kindIdempotentRepeated:
		return new(idempotentRepeated)
	case kindIdempotentExpired:
		return new(idempotentExpired)
	case kindLaneCreated:
		return new(laneCreated)
	case kindLaneMoved:
		return new(laneMoved)
	case kindLaneDestroyed:
		return new(laneDestroyed)
	case kindConsumerCreated:
		return new(consumerCreated)
	case kindConsumerDeleted:
		return new(consumerDeleted)
	case kindDelivered:
		return new(delivered)
	case kindPendingSet:
		return new(pendingSet)
	case kindPendingDropped:
		return new(pendingDropped)
	case kindCounted:
		return new(counted)
	case kindGroupConfigured:
		return new(groupConfigured)
	case kindGroupCounted:
		return new(groupCounted)
	case kindKeysDeferred:
		return new(keysDeferred)
	case kindAddressed:
		return new(addressed)
	case kindDelayed:
		return new(delayed)
	case kindDelaysSpilled:
		return new(delaysSpilled)
	case kindDelayEnded:
		return new(delayEnded)
	case kindDedupRecorded:
		return new(dedupRecorded)
	case kindDedupExpired:
		return new(dedupExpired)
	case kindListSpliced:
		return new(listSpliced)
	case kindListThinned:
		return new(listThinned)
	case kindTextSet:
		return new(textSet)
	case kindTextDeleted:
		return new(textDeleted)
	case kindBatchAppended:
		return new(batchAppended)
	case kindBatchNoted:
		return new(batchNoted)
	case kindWritersExpired:
		return new(writersExpired)
	case kindStartMoved:
		return new(startMoved)
	case kindLaneCommitted:
		return new(laneCommitted)
	case kindProducerIssued:
		return new(producerIssued)
	case kindTransactorSet:
		return new(transactorSet)
	case kindTransactorForgotten:
		return new(transactorForgotten)
	case kindPartitionEnlisted:
		return new(partitionEnlisted)
	case kindCommitHeld:
		return new(commitHeld)
	case kindWritesClosed:
		return new(writesClosed)
	case kindCompactedTo:
		return new(compactedTo)
	case kindIdentitySet:
		return new(identitySet)
	case kindQueueSet:
		return new(queueSet)
	case kindQueueDropped:
		return new(queueDropped)
	case kindExchangeDeclared:
		return new(exchangeDeclared)
	case kindExchangeDeleted:
		return new(exchangeDeleted)
	case kindBindingSwitched:
		return new(bindingSwitched)
	case kindUserSet:
		return new(userSet)
	case kindTextsFlushed:
		return new(textsFlushed)
	case kindListCopied:
		return new(listCopied)
	case kindTextMoved:
		return new(textMoved)
	}
	return nil
}

// replay applies the effects of one journal record.
func (st *state) replay(record []byte) error {
	c := &coder{Codec: codec.Decoder(record), state: st}
	var commonest appended
	for len(c.Buffer()) > 0 {
		var kind effectKind
		codec.Number(&c.Codec, &kind)
		var e effect = &commonest
		if kind != kindAppended {
			if e = newEffect(kind); e == nil {
				return fmt.Errorf("effect %d is unknown; a later release may have written it", kind)
			}
		}
		if e.code(c); c.Err() != nil {
			return fmt.Errorf("effect %d: %w", kind, c.Err())
		}
		e.apply(st)
	}
	return nil
}

// effect encodes one, with its kind.
func (c *coder) effect(e effect) {
	kind := e.kind()
	number(c, &kind)
	e.code(c)
}

// coder is a codec that also stores references to parts of the state. Decoding
// fails if one does not exist, and leaves it nil.
type coder struct {
	codec.Codec
	state *state
	// sink, if set, takes what is encoded whenever breathe finds much of it.
	sink func([]byte)
}

// breathe keeps a large state from being in memory twice.
func (c *coder) breathe() {
	if c.sink != nil && len(c.Buffer()) >= 1<<20 {
		c.sink(c.Buffer())
		c.Codec = codec.Encoder(c.Buffer()[:0])
	}
}

func number[T codec.Integer](c *coder, v *T) { codec.Number(&c.Codec, v) }

// sortedKeys allocates nothing for an empty map, which is what most streams have.
func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K {
	if len(m) == 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(m))
}

// require fails a decoder whose input contradicts the state.
func (c *coder) require(ok bool) bool {
	if !ok {
		c.Fail(codec.ErrMalformed)
	}
	return c.Err() == nil
}

func (c *coder) stream(s **stream) {
	if !c.Decoding() {
		codec.Number(&c.Codec, &(*s).id)
		return
	}
	var id streamID
	codec.Number(&c.Codec, &id)
	// Every effect that changes a stream names it so, and on a follower checkpoints come in between.
	if *s = c.state.streams[id]; c.require(*s != nil) {
		c.state.willChange(*s)
	}
}

func (c *coder) partition(p **partition) {
	if !c.Decoding() {
		c.stream(&(*p).stream)
		codec.Number(&c.Codec, &(*p).index)
		return
	}
	var s *stream
	var index uint32
	c.stream(&s)
	codec.Number(&c.Codec, &index)
	if c.require(s != nil && int(index) < len(s.partitions)) {
		*p = s.partitions[index]
	}
}

func (c *coder) group(s **stream, g **group) {
	if c.stream(s); !c.Decoding() {
		c.String(&(*g).name)
		return
	}
	var name string
	if c.String(&name); c.Err() == nil {
		*g = (*s).group(name)
		c.require(*g != nil)
	}
}

func (c *coder) lane(l **lane) {
	if !c.Decoding() {
		c.partition(&(*l).partition)
		c.String(&(*l).group.name)
		return
	}
	var p *partition
	var name string
	c.partition(&p)
	if c.String(&name); c.Err() == nil {
		*l = p.lane(name)
		c.require(*l != nil)
	}
}

// knownOwner requires a decoded owner to be a consumer of l, or nobody.
func (c *coder) knownOwner(l *lane, owner pending.Owner) {
	if c.Decoding() && c.Err() == nil {
		c.require(owner == 0 || int(owner) < len(l.owners) && l.owners[owner] != nil)
	}
}

func (c *coder) key(k *Key) {
	c.String(&k.Namespace)
	c.String(&k.Name)
}
