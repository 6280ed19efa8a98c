package engine

import (
	"fmt"

	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/units"
)

// CheckMessageSize refuses a message with more of the user's own bytes than max-message-size.
func (e *Engine) CheckMessageSize(size int64) error {
	if limit := e.options.MaxMessageSize; size > limit {
		return fmt.Errorf("%w: a message of %d bytes is over max-message-size %v", ErrTooLarge, size, units.Size(limit))
	}
	return nil
}

// CheckBatchSize refuses a batch that would hold the lock, or memory, for too long.
func (e *Engine) CheckBatchSize(count int, size int64) error {
	const maxCount, maxSize = 1 << 20, 256 << 20
	if limit := max(e.options.MaxMessageSize, min(maxSize, e.memory.limit/4)); count > maxCount || size > limit {
		return fmt.Errorf("%w: a batch of %d messages and %d bytes is over the limit of %d and %v", ErrTooLarge, count, size, maxCount, units.Size(limit))
	}
	return nil
}

// checkSize allows for a payload's framing and field names, so that a body of
// exactly the limit fits.
func (tx *Tx) checkSize(payload message.Payload) error {
	const overhead = 4 << 10
	if size := int64(len(payload)); size > tx.engine.options.MaxMessageSize+overhead {
		return tx.engine.CheckMessageSize(size)
	}
	return nil
}

// admit finds room for new messages.
func (tx *Tx) admit(adding amount) error {
	const perMessage = 32
	size := adding.Bytes + adding.Messages*perMessage
	if tx.engine.storage == nil {
		return tx.needMemory(shareGrowth, size)
	}
	return tx.needDisk(size)
}
