package engine

// Removal is why messages went.
type Removal uint8

// The reasons for removal. Their numbers are stored.
const (
	RemovedDeleted      Removal = iota // by ID, or with their stream
	RemovedTrimmed                     // by a trim or a purge that a client sent
	RemovedExpired                     // by max-age or a TTL, or with a stream that expired
	RemovedOverLimit                   // by max-len, max-bytes or a queue's maximum length
	RemovedAcknowledged                // by retain unacked
	RemovedDropped                     // by drop-oldest
	RemovedRedriven                    // as dead letters that were sent back
	RemovedAborted                     // with their transaction
	RemovedCompacted                   // by retain latest
	RemovedRejected                    // by a queue's consumer, or its delivery limit
	removalKinds
)

func (r Removal) String() string {
	return [...]string{"deleted", "trimmed", "expired", "over-limit", "acknowledged", "overflow", "redriven", "aborted", "compacted", "rejected"}[r]
}

// givesUpOldest tells the reasons that take from the front from those that leave gaps.
func (r Removal) givesUpOldest() bool {
	return r != RemovedDeleted && r != RemovedRedriven && r != RemovedAborted && r != RemovedCompacted
}

// Removals counts removed messages by Removal.
type Removals [removalKinds]int64
