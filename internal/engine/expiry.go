package engine

import "github.com/sluice/sluice/internal/message"

func expired(at, now message.Millis) bool { return at != 0 && at < now }

// Expiry is when a key will be deleted, or 0 for never.
func (tx *Tx) Expiry(key Key) (message.Millis, error) {
	s, t, err := tx.openKey(key)
	if s == nil && t == nil {
		p := tx.findPartition(key)
		if p == nil {
			return 0, err
		}
		s = p.stream
	}
	if t != nil {
		return t.expiresAt, nil
	}
	return s.expiresAt, nil
}

// Expire has a key deleted at a time, or at once if that is not in the future.
func (tx *Tx) Expire(key Key, at message.Millis) error {
	s, t, err := tx.openKey(key)
	switch {
	case err != nil:
		return err
	case at <= tx.now:
		tx.deleteKey(s, t, RemovedExpired)
	default:
		tx.setExpiry(s, t, at)
	}
	return nil
}

// Persist cancels a key's expiry, and reports whether it had one.
func (tx *Tx) Persist(key Key) (bool, error) {
	s, t, err := tx.openKey(key)
	if err != nil || s != nil && s.expiresAt == 0 || t != nil && t.expiresAt == 0 {
		return false, err
	}
	tx.setExpiry(s, t, 0)
	return true, nil
}

func (tx *Tx) setExpiry(s *stream, t *text, at message.Millis) {
	if t != nil {
		tx.moveText(t, t.key(), at)
		return
	}
	tx.emitSynced(s, &expirySet{s, at})
	if tx.namesChanged(s); at != 0 {
		tx.scheduleUpkeep(s, at)
	}
}
