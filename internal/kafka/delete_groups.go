package kafka

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/internal/engine"
)

func deleteGroups(c *conn, r *kmsg.DeleteGroupsRequest) (kmsg.Response, error) {
	response := &kmsg.DeleteGroupsResponse{Groups: make([]kmsg.DeleteGroupsResponseGroup, len(r.Groups))}
	return response, c.do(func(tx *engine.Tx) error {
		stored := storedGroups(tx)
		for i, name := range r.Groups {
			var err error
			if _, active := c.groups.Describe(name); active {
				err = refuse(codeNonEmptyGroup, "the group has members")
			} else if stored[name] == nil {
				err = refuse(codeGroupNotFound, "there is no such group")
			} else {
				for _, stream := range stored[name] {
					err = errors.Join(err, tx.DestroyGroup(stream, groupPrefix+name))
				}
				delete(stored, name)
			}
			response.Groups[i] = kmsg.DeleteGroupsResponseGroup{Group: name, ErrorCode: codeOf(err)}
		}
		return nil
	})
}
