package kafka

import (
	"cmp"

	"github.com/sluice/sluice/internal/auth"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/kafka/membership"
)

// committing is one partition's part of a commit.
type committing struct {
	key      engine.Key
	offset   int64
	metadata *string
	code     *int16
}

// commit checks the member under the engine's lock, so that no commit lands after its successor's.
func (c *conn) commit(who *membership.Identity, transactionalID *string, parts []committing, store func(*engine.Tx, engine.Key, string, engine.Commit) error) error {
	const maxMetadata = 4096
	group, denied := groupPrefix+who.Group, c.checkGroup(auth.Read, who.Group)
	if transactionalID != nil {
		denied = cmp.Or(c.checkTransactionalID(*transactionalID), denied)
	}
	return c.each(len(parts), func(tx *engine.Tx, i int) error {
		if err := cmp.Or(denied, c.checkTopic(auth.Read, parts[i].key.Name)); err != nil {
			return err
		}
		commit := engine.Commit{Offset: parts[i].offset}
		if parts[i].metadata != nil {
			commit.Metadata = *parts[i].metadata
		}
		if _, err := tx.Window(parts[i].key); err != nil {
			return err
		}
		if err := c.groups.MayCommit(who, transactionalID != nil); err != nil {
			return err
		}
		if len(commit.Metadata) > maxMetadata {
			return refuse(codeMetadataTooLarge, "metadata is over %d bytes", maxMetadata)
		}
		return store(tx, parts[i].key, group, commit)
	}, func(i int, err error) { *parts[i].code = codeOf(err) })
}
