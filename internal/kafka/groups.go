package kafka

import (
	"strings"

	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/kafka/membership"
)

// groupPrefix keeps the names of Kafka's groups apart from others on the same stream.
const groupPrefix = "kafka:"

// storedGroups lists the streams in which each group has committed.
func storedGroups(tx *engine.Tx) map[string][]engine.Key {
	groups := make(map[string][]engine.Key)
	for name, streams := range tx.GroupsNamed("", groupPrefix) {
		groups[strings.TrimPrefix(name, groupPrefix)] = streams
	}
	return groups
}

func (c *conn) storedGroups() (groups map[string][]engine.Key, err error) {
	err = c.do(func(tx *engine.Tx) error {
		groups = storedGroups(tx)
		return nil
	})
	return groups, err
}

// describeGroup reports false for one that has neither members nor commits.
func (c *conn) describeGroup(name string, stored map[string][]engine.Key) (membership.Description, bool) {
	if d, found := c.groups.Describe(name); found {
		return d, true
	}
	if stored[name] != nil {
		return membership.Description{State: "Empty"}, true
	}
	return membership.Description{State: "Dead"}, false
}
