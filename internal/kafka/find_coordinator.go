package kafka

import "github.com/twmb/franz-go/pkg/kmsg"

func findCoordinator(c *conn, r *kmsg.FindCoordinatorRequest) (kmsg.Response, error) {
	const group, transaction = 0, 1
	response := &kmsg.FindCoordinatorResponse{NodeID: brokerID}
	if response.Host, response.Port = c.address(); r.CoordinatorType != group && r.CoordinatorType != transaction {
		response.ErrorCode, response.ErrorMessage = explain(refuse(codeUnsupportedVersion, "share groups are not supported"))
	}
	for _, key := range r.CoordinatorKeys {
		response.Coordinators = append(response.Coordinators, kmsg.FindCoordinatorResponseCoordinator{
			Key: key, NodeID: brokerID, Host: response.Host, Port: response.Port, ErrorCode: response.ErrorCode, ErrorMessage: response.ErrorMessage,
		})
	}
	return response, nil
}
