package engine

import "github.com/sluice/sluice/internal/message"

func nextID(last message.ID, now message.Millis, options *AppendOptions) (message.ID, error) {
	id, ok := clockID(last, now)
	if !ok {
		return id, ErrIDsExhausted
	}
	if options.Choice == AutoID {
		return id, nil
	}
	if id = options.ID; options.Choice == AutoSeq {
		if id.Seq = 0; id.Ms == last.Ms {
			id.Seq = last.Seq + 1
		}
	}
	if !last.Less(id) {
		return id, ErrIDTooSmall
	}
	return id, nil
}

func clockID(last message.ID, now message.Millis) (message.ID, bool) {
	if uint64(now) > last.Ms {
		return message.ID{Ms: uint64(now)}, true
	}
	return last.Next()
}

// LastIDOptions are the extras of SetLastID.
type LastIDOptions struct {
	// Added replaces the count of messages ever added, unless it is UnknownCount.
	Added int64
	// MaxDeletedID replaces the greatest deleted ID, unless it is zero.
	MaxDeletedID message.ID
}

// SetLastID sets the ID that new messages have to be above.
func (tx *Tx) SetLastID(key Key, id message.ID, options LastIDOptions) error {
	p, err := tx.openPartition(key)
	if err != nil {
		return err
	}
	if id.Less(p.maxDeletedID) {
		return ErrIDBelowDeleted
	}
	newest, err := tx.lastBefore(p, p.log.Span().End)
	if err != nil {
		return err
	}
	if id.Less(newest.ID) {
		return ErrIDBelowMessage
	}
	next := sequence{id, p.maxDeletedID, p.added}
	if options.Added != UnknownCount {
		if next.added = options.Added; next.added < p.log.Live().Messages {
			return ErrAddedBelowLength
		}
	}
	if options.MaxDeletedID != (message.ID{}) {
		next.maxDeletedID = options.MaxDeletedID
	}
	tx.emitSynced(p.stream, &sequenceSet{p, next})
	tx.releaseReservation(p)
	return nil
}
