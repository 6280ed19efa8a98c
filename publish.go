package sluice

import (
	"context"
	"slices"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/journal"
	"github.com/sluice/sluice/internal/message"
)

// Receipt says where a published message is.
type Receipt struct {
	Partition int
	Offset    Offset
	ID        ID
}

// Publish appends a message and returns once it is on disk. Concurrent calls
// share one sync. If ctx ends during that sync, the message may be stored.
func (s *Stream) Publish(ctx context.Context, m Message) (Receipt, error) {
	future, err := s.PublishAsync(ctx, m)
	if err != nil {
		return Receipt{}, err
	}
	return future.Wait(ctx)
}

// PublishBatch appends all the messages, in order, or none of them, even across a crash.
func (s *Stream) PublishBatch(ctx context.Context, messages []Message) ([]Receipt, error) {
	receipts := make([]Receipt, len(messages))
	position, err := s.append(ctx, messages, receipts)
	if err == nil {
		err = s.broker.engine.Await(ctx, position)
	}
	if err != nil {
		return nil, s.named(err)
	}
	return receipts, nil
}

// PublishAsync appends a message, in the order of the calls, and does not wait
// for the disk. The message is not safe until the future's Wait has returned.
func (s *Stream) PublishAsync(ctx context.Context, m Message) (Future, error) {
	var receipt [1]Receipt
	position, err := s.append(ctx, []Message{m}, receipt[:])
	if err != nil {
		return Future{}, s.named(err)
	}
	return Future{s, position, receipt[0]}, nil
}

// Future is a message on its way to the disk.
type Future struct {
	stream   *Stream
	position journal.Position
	receipt  Receipt
}

// Wait returns once the message is on disk, and with it all that were published before it.
func (f Future) Wait(ctx context.Context) (Receipt, error) {
	if f.stream == nil {
		return Receipt{}, nil
	}
	if err := f.stream.broker.engine.Await(ctx, f.position); err != nil {
		return Receipt{}, f.stream.named(err)
	}
	return f.receipt, nil
}

func (s *Stream) append(ctx context.Context, messages []Message, receipts []Receipt) (journal.Position, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	e, err := s.broker.encode(messages)
	if err != nil {
		return 0, err
	}
	defer s.broker.recycle(e)
	position, err := s.broker.engine.Do(ctx, func(tx *engine.Tx) error { return tx.AppendAll(s.key, e.payloads, e.results) })
	for i := range e.results {
		r := &e.results[i]
		receipts[i] = Receipt{r.Partition, r.Offset, r.ID}
	}
	return position, err
}

// encoder holds messages in their stored form until the engine has copied them.
type encoder struct {
	bytes    []byte
	payloads []message.Payload
	results  []engine.Appended
}

func (b *Broker) encode(messages []Message) (*encoder, error) {
	var total int64
	for i := range messages {
		size := int64((*message.Parts)(&messages[i]).Size())
		if err := b.engine.CheckMessageSize(size); err != nil {
			return nil, err
		}
		total += size
	}
	if err := b.engine.CheckBatchSize(len(messages), total); err != nil {
		return nil, err
	}
	e, ok := b.encoders.Get().(*encoder)
	if !ok {
		e = new(encoder)
	}
	const framing = 8
	buf, payloads := slices.Grow(e.bytes[:0], int(total)+framing*len(messages)), e.payloads[:0]
	for i := range messages {
		start := len(buf)
		buf = message.AppendParts(buf, (*message.Parts)(&messages[i]))
		payloads = append(payloads, buf[start:])
	}
	e.bytes, e.payloads = buf, payloads
	e.results = slices.Grow(e.results[:0], len(messages))[:len(messages)]
	return e, nil
}

func (b *Broker) recycle(e *encoder) {
	const maxKept = 1 << 20
	if cap(e.bytes) <= maxKept {
		b.encoders.Put(e)
	}
}
