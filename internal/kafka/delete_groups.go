package kafka

import (
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/internal/auth"
	"github.com/sluice/sluice/internal/engine"
)

func deleteGroups(c *conn, r *kmsg.DeleteGroupsRequest) (kmsg.Response, error) {
	response := new(kmsg.DeleteGroupsResponse)
	return response, c.do(func(tx *engine.Tx) error {
		stored, seen := storedGroups(tx), map[string]bool{}
		for _, name := range r.Groups {
			if !seen[name] {
				seen[name] = true
				response.Groups = append(response.Groups, kmsg.DeleteGroupsResponseGroup{Group: name, ErrorCode: codeOf(c.deleteGroup(tx, name, stored[name]))})
			}
		}
		return nil
	})
}

// deleteGroup takes the streams in which the group has committed.
func (c *conn) deleteGroup(tx *engine.Tx, name string, streams []engine.Key) error {
	if !c.may(auth.Admin, name) || slices.ContainsFunc(streams, func(stream engine.Key) bool { return !c.may(auth.Read, stream.Name) }) {
		return refusal{code: codeGroupDenied}
	}
	found, err := c.groups.Delete(name)
	if err != nil {
		return err
	}
	if !found && streams == nil {
		return refusal{code: codeGroupNotFound}
	}
	for _, stream := range streams {
		err = errors.Join(err, tx.DestroyGroup(stream, groupPrefix+name))
	}
	return err
}
