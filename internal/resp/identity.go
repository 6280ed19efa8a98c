package resp

import (
	"slices"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/message"
)

// identity is the consumer name that a connection has used in a group. XACK names
// no consumer, so this stands in for one when a transaction checks the owner.
type identity struct {
	namespace, stream, group string
	// consumer is empty once there have been several, as on a pooled connection.
	consumer string
}

func (c *conn) identityIn(stream, group []byte) *identity {
	if i := slices.IndexFunc(c.identities, func(id identity) bool {
		return id.group == string(group) && id.stream == string(stream) && id.namespace == c.namespace
	}); i >= 0 {
		return &c.identities[i]
	}
	return nil
}

// noteIdentity is for an action, since preparing runs ahead of SELECT.
func (c *conn) noteIdentity(stream, group, consumer []byte) {
	const maxIdentities = 64
	if id := c.identityIn(stream, group); id != nil {
		if id.consumer != string(consumer) {
			id.consumer = ""
		}
	} else if len(c.identities) < maxIdentities && len(stream)+len(group)+len(consumer) <= maxLabel {
		c.identities = append(c.identities, identity{c.namespace, string(stream), string(group), string(consumer)})
	}
}

// guardAck has the engine check an acknowledgement before its transaction runs.
func (c *conn) guardAck(tx *engine.Tx, stream, group []byte, ids []message.ID) {
	if c.rehearsing {
		likely := engine.Consumer{Group: view(group)}
		if id := c.identityIn(stream, group); id != nil {
			likely.Name = id.consumer
		}
		tx.GuardAck(c.key(stream), likely, ids)
	}
}
