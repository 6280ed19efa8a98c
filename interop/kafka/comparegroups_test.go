package kafka

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// An identity is what a group's member says of itself.
type identity struct {
	member     string
	instance   *string
	generation int32
}

var outsider = identity{generation: -1}

func (s *script) findCoordinator(kind int8) {
	s.see("find the coordinator", &kmsg.FindCoordinatorRequest{CoordinatorKey: s.name, CoordinatorType: kind})
}

func (s *script) join(who identity) *kmsg.JoinGroupRequest {
	return &kmsg.JoinGroupRequest{Group: s.name, MemberID: who.member, InstanceID: who.instance,
		SessionTimeoutMillis: 30_000, RebalanceTimeoutMillis: 30_000, ProtocolType: "script",
		Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: []byte("wishes")}}}
}

// joined notes a reply to JoinGroup and takes the identity that it gives.
func (s *script) joined(step string, who *identity, reply kmsg.Response) {
	r := reply.(*kmsg.JoinGroupResponse)
	who.member, who.generation = r.MemberID, r.Generation
	if r.ErrorCode != 0 {
		s.note(step, summary(r))
		return
	}
	s.note(step, summary(r, "Generation", "Protocol", "Members", "ProtocolMetadata"))
	s.note("leads", r.LeaderID == r.MemberID)
}

// sync gives the members the shares "x", "xx" and so on.
func (s *script) sync(who identity, members ...identity) *kmsg.SyncGroupRequest {
	request := &kmsg.SyncGroupRequest{Group: s.name, MemberID: who.member, InstanceID: who.instance, Generation: who.generation,
		ProtocolType: new("script"), Protocol: new("range")}
	for i, m := range members {
		request.GroupAssignment = append(request.GroupAssignment,
			kmsg.SyncGroupRequestGroupAssignment{MemberID: m.member, MemberAssignment: []byte(strings.Repeat("x", i+1))})
	}
	return request
}

func (s *script) heartbeat(who identity) kmsg.Request {
	return &kmsg.HeartbeatRequest{Group: s.name, MemberID: who.member, InstanceID: who.instance, Generation: who.generation}
}

func (s *script) leave(who identity) kmsg.Request {
	return &kmsg.LeaveGroupRequest{Group: s.name, Members: []kmsg.LeaveGroupRequestMember{{MemberID: who.member, InstanceID: who.instance}}}
}

func (s *script) commit(who identity, offset int64) *kmsg.OffsetCommitRequest {
	return &kmsg.OffsetCommitRequest{Group: s.name, MemberID: who.member, InstanceID: who.instance, Generation: who.generation,
		Topics: []kmsg.OffsetCommitRequestTopic{{Topic: s.name,
			Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: offset, LeaderEpoch: -1, Metadata: new("note")}}}}}
}

func (s *script) offsets() *kmsg.OffsetFetchRequest {
	return &kmsg.OffsetFetchRequest{Group: s.name, Topics: []kmsg.OffsetFetchRequestTopic{{Topic: s.name, Partitions: []int32{0}}}}
}

// describeGroup waits for the state, because Kafka describes only what it has written down.
func (s *script) describeGroup(state, step string) {
	s.until(state, step, &kmsg.DescribeGroupsRequest{Groups: []string{s.name}}, "State", "ProtocolType", "Members")
}

func (s *script) deleteGroup(step string) {
	s.see(step, &kmsg.DeleteGroupsRequest{Groups: []string{s.name}})
}

// impersonate sends all that a member can, as one who should be refused.
func (s *script) impersonate(step string, who identity) {
	s.see("heartbeat "+step, s.heartbeat(who))
	s.see("sync "+step, s.sync(who))
	s.see("commit "+step, s.commit(who, 0))
}

func groupScript(s *script) {
	s.create()
	s.findCoordinator(0)
	stranger := identity{member: "stranger", generation: 1}
	s.describeGroup("Dead", "describe a missing group")
	s.deleteGroup("delete a missing group")
	s.see("heartbeat to a missing group", s.heartbeat(stranger))
	s.see("sync with a missing group", s.sync(stranger))
	s.see("join a missing group with an ID", s.join(stranger))
	badJoin := func(step string, change func(*kmsg.JoinGroupRequest)) {
		request := s.join(outsider)
		change(request)
		s.see("join with "+step, request)
	}
	badJoin("no group", func(r *kmsg.JoinGroupRequest) { r.Group = "" })
	badJoin("a short session", func(r *kmsg.JoinGroupRequest) { r.SessionTimeoutMillis = 1 })
	badJoin("a long session", func(r *kmsg.JoinGroupRequest) { r.SessionTimeoutMillis = 1 << 30 })
	badJoin("no protocols", func(r *kmsg.JoinGroupRequest) { r.Protocols = nil })

	var a, b identity
	s.joined("A asks for an ID", &a, s.send(s.join(a)))
	s.joined("A joins", &a, s.send(s.join(a)))
	s.see("heartbeat before the sync", s.heartbeat(a))
	s.see("commit before the sync", s.commit(a, 0))
	wrong := s.sync(a, a)
	wrong.Protocol = new("other")
	s.see("sync with another protocol", wrong)
	s.see("A syncs", s.sync(a, a), "MemberAssignment")
	s.see("A syncs again", s.sync(a), "MemberAssignment")
	s.describeGroup("Stable", "describe when stable")
	s.see("heartbeat", s.heartbeat(a))
	s.see("commit", s.commit(a, 0))
	s.see("commit from outside", s.commit(outsider, 0))
	s.impersonate("as a stranger", stranger)
	s.impersonate("from the future", identity{member: a.member, generation: a.generation + 1})
	s.see("join as a stranger", s.join(stranger))
	s.see("leave as a stranger", s.leave(stranger))
	badJoin("another type", func(r *kmsg.JoinGroupRequest) { r.ProtocolType = "other" })
	badJoin("no shared protocol", func(r *kmsg.JoinGroupRequest) { r.Protocols[0].Name = "other" })
	s.deleteGroup("delete with a member")

	s.joined("B asks for an ID", &b, s.send(s.join(b)))
	waiting := s.post(s.join(b))
	s.until("REBALANCE", "A hears of B", s.heartbeat(a))
	s.describeGroup("PreparingRebalance", "describe while rebalancing")
	s.see("commit while rebalancing", s.commit(a, 0))
	s.see("sync while rebalancing", s.sync(a))
	stale := a
	s.joined("A joins again", &a, s.send(s.join(a)))
	s.joined("B joins", &b, waiting())
	waiting = s.post(s.sync(b))
	s.see("A syncs for both", s.sync(a, a, b), "MemberAssignment")
	s.note("B syncs", summary(waiting(), "MemberAssignment"))
	s.impersonate("from the past", stale)
	s.joined("B joins with nothing changed", &b, s.send(s.join(b)))

	s.see("A leaves", s.leave(a))
	s.impersonate("after leaving", a)
	s.see("B hears of it", s.heartbeat(b))
	s.joined("B joins alone", &b, s.send(s.join(b)))
	s.see("B leaves", s.leave(b))
	s.describeGroup("Empty", "describe when empty")
	s.deleteGroup("delete")
	s.see("offsets after deleting", s.offsets(), "Offset")
}

func staticScript(s *script) {
	s.create()
	s.findCoordinator(0)
	first, second := identity{instance: new("desk")}, identity{instance: new("desk")}
	s.joined("join", &first, s.send(s.join(first)))
	s.see("sync", s.sync(first, first), "MemberAssignment")
	s.joined("join after a restart", &second, s.send(s.join(second)))
	s.see("sync after a restart", s.sync(second), "MemberAssignment")
	s.see("heartbeat", s.heartbeat(second))
	s.impersonate("as the replaced member", first)
	s.see("join as the replaced member", s.join(first))
	s.see("leave as the replaced member", s.leave(first))
	s.see("remove an unknown instance", s.leave(identity{instance: new("other")}))
	s.see("remove the instance", s.leave(identity{instance: new("desk")}))
	s.describeGroup("Empty", "describe")
}

func commitsScript(s *script) {
	s.create()
	s.findCoordinator(0)
	s.see("produce", produce(s.name, 0, s.batch(5).bytes()))
	s.see("offsets of a missing group", s.offsets(), "Offset")
	// Kafka stores whatever it is given: backwards, and past the end.
	for _, offset := range []int64{3, 1, 100} {
		s.see("commit", s.commit(outsider, offset))
		s.see("offsets", s.offsets(), "Offset", "Metadata")
	}
	s.describeGroup("Empty", "describe a group that only commits")
	bad := func(step string, change func(*kmsg.OffsetCommitRequestTopic)) {
		request := s.commit(outsider, 2)
		change(&request.Topics[0])
		s.see("commit with "+step, request)
	}
	bad("a missing topic", func(t *kmsg.OffsetCommitRequestTopic) { t.Topic = "missing" })
	bad("a missing partition", func(t *kmsg.OffsetCommitRequestTopic) { t.Partitions[0].Partition = 1 })
	bad("long metadata", func(t *kmsg.OffsetCommitRequestTopic) { t.Partitions[0].Metadata = new(strings.Repeat("m", 5000)) })
	all := &kmsg.OffsetFetchRequest{Group: s.name}
	s.see("all offsets", all, "Topics", "Offset")
	s.see("delete the topic", &kmsg.DeleteTopicsRequest{TimeoutMillis: 10_000, TopicNames: []string{s.name}})
	s.until("Topics=0", "all offsets after that", all, "Topics")
}
