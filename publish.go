package sluice

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/journal"
	"github.com/sluice/sluice/internal/message"
)

// Receipt says what became of a published message.
type Receipt struct {
	Partition int
	Offset    Offset
	ID        ID
	// Duplicate means that [Dedup] stopped it. The rest then describes the earlier
	// message; of a batch, only in the first receipt.
	Duplicate bool
	// Dropped means that the stream was full and its policy discarded the message,
	// and Delayed that it will get its place when it is due.
	Dropped, Delayed bool
}

// PublishOption applies to a message, or to a batch as a whole.
type PublishOption struct {
	delay time.Duration
	dedup string
}

// Delay keeps a message from all readers for up to a year. It counts against the capacity meanwhile.
func Delay(d time.Duration) PublishOption { return PublishOption{delay: d} }

// Dedup makes a publish do nothing if the stream has had one with the same ID
// within its [DedupWindow], even before a crash. An empty ID is none.
func Dedup(id string) PublishOption { return PublishOption{dedup: id} }

// Publish appends a message and returns once it is on disk. Concurrent calls
// share one sync. If the stream is full, its [Overflow] policy applies.
//
// A context's error means that nothing was published, unless the disk has also
// hung for a second. Use [Dedup] to make trying again safe in every case.
func (s *Stream) Publish(ctx context.Context, m Message, options ...PublishOption) (Receipt, error) {
	future, err := s.PublishAsync(ctx, m, options...)
	if err != nil {
		return Receipt{}, err
	}
	return future.Wait(ctx)
}

// PublishBatch appends all the messages, in order, or none of them, even across a crash.
func (s *Stream) PublishBatch(ctx context.Context, messages []Message, options ...PublishOption) ([]Receipt, error) {
	receipts := make([]Receipt, len(messages))
	position, err := s.append(ctx, messages, options, receipts)
	if err == nil {
		err = s.broker.await(ctx, position)
	}
	if err != nil {
		return nil, s.named(err)
	}
	return receipts, nil
}

// PublishAsync appends a message, in the order of the calls. It may wait for room,
// but not for the disk: the message is not safe until the future's Wait has returned.
func (s *Stream) PublishAsync(ctx context.Context, m Message, options ...PublishOption) (Future, error) {
	var receipt [1]Receipt
	position, err := s.append(ctx, []Message{m}, options, receipt[:])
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

// Wait returns once the message is on disk, and with it all that were published
// before it. On an [Async] stream it need not wait, and promises neither.
func (f Future) Wait(ctx context.Context) (Receipt, error) {
	if f.stream == nil {
		return Receipt{}, nil
	}
	if err := f.stream.broker.await(ctx, f.position); err != nil {
		return Receipt{}, f.stream.named(err)
	}
	return f.receipt, nil
}

func (s *Stream) append(ctx context.Context, messages []Message, options []PublishOption, receipts []Receipt) (journal.Position, error) {
	e, err := s.encode(messages, options)
	if err != nil {
		return 0, err
	}
	defer s.broker.recycle(e)
	position, err := s.broker.decideWhen(ctx, s.key, engine.Waiter{Try: e.try})
	for i := range e.results {
		receipts[i] = Receipt(e.results[i])
	}
	return position, err
}

// encoder holds messages in their stored form until the engine has copied them.
type encoder struct {
	bytes    []byte
	payloads []message.Payload
	results  []engine.Appended
	key      engine.Key
	options  engine.AppendOptions
	// try is append, bound once.
	try func(*engine.Tx) (bool, error)
}

func (e *encoder) append(tx *engine.Tx) (done bool, err error) {
	return true, tx.AppendAll(e.key, e.payloads, &e.options, e.results)
}

func (s *Stream) encode(messages []Message, options []PublishOption) (*encoder, error) {
	b := s.broker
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
		e.try = e.append
	}
	e.key, e.options = s.key, engine.AppendOptions{}
	for _, o := range options {
		e.options.Delay, e.options.Dedup = cmp.Or(o.delay, e.options.Delay), cmp.Or(o.dedup, e.options.Dedup)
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
