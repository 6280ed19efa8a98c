package kafka

import "github.com/twmb/franz-go/pkg/kmsg"

// No offset is compared once a transaction has ended, since Kafka's markers take up offsets.

func (s *script) addPartition(p producer, partition int32) kmsg.Request {
	return &kmsg.AddPartitionsToTxnRequest{TransactionalID: s.name, ProducerID: p.id, ProducerEpoch: p.epoch,
		Topics: []kmsg.AddPartitionsToTxnRequestTopic{{Topic: s.name, Partitions: []int32{partition}}}}
}

func (s *script) produceIn(p producer, sequence int32) kmsg.Request {
	b := s.batch(1).from(p, sequence)
	b.Attributes = 0x10
	request := produce(s.name, 0, b.bytes())
	request.TransactionID = &s.name
	return request
}

func (s *script) addOffsets(p producer) kmsg.Request {
	return &kmsg.AddOffsetsToTxnRequest{TransactionalID: s.name, ProducerID: p.id, ProducerEpoch: p.epoch, Group: s.name}
}

func (s *script) commitIn(p producer, who identity, offset int64) kmsg.Request {
	return &kmsg.TxnOffsetCommitRequest{TransactionalID: s.name, ProducerID: p.id, ProducerEpoch: p.epoch,
		Group: s.name, MemberID: who.member, Generation: who.generation,
		Topics: []kmsg.TxnOffsetCommitRequestTopic{{Topic: s.name,
			Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Offset: offset, LeaderEpoch: -1}}}}}
}

func (s *script) endTxn(p producer, commit bool) kmsg.Request {
	return &kmsg.EndTxnRequest{TransactionalID: s.name, ProducerID: p.id, ProducerEpoch: p.epoch, Commit: commit}
}

func transactionsScript(s *script) {
	s.create()
	s.findCoordinator(0)
	s.findCoordinator(1)
	s.see("add with an unknown ID", s.addPartition(producer{id: 1 << 40}, 0))
	s.see("end with an unknown ID", s.endTxn(producer{id: 1 << 40}, true))
	s.initProducer("init with an empty ID", new(""), 60_000)
	s.initProducer("init with no timeout", &s.name, 0)
	s.initProducer("init with a long timeout", &s.name, 1<<30)
	p := s.initProducer("init", &s.name, 60_000)
	s.see("commit nothing", s.endTxn(p, true))
	s.see("produce before adding", s.produceIn(p, 0))
	s.see("add a missing partition", s.addPartition(p, 1))
	s.see("add as another producer", s.addPartition(producer{p.id + 1000, p.epoch}, 0))
	s.see("add from a later epoch", s.addPartition(producer{p.id, p.epoch + 1}, 0))
	s.see("add", s.addPartition(p, 0))
	s.see("produce", s.produceIn(p, 0))
	s.see("repeat", s.produceIn(p, 0))
	s.see("gap", s.produceIn(p, 2))
	s.see("produce outside the open transaction", produce(s.name, 0, s.batch(1).from(p, 1).bytes()))
	read, end := fetch(s.name, 0, 0), listOffsets(s.name, 0, latest)
	read.IsolationLevel, end.IsolationLevel = 1, 1
	s.see("read_committed while open", read, "LastStableOffset", "RecordBatches")
	s.see("stable end while open", end, "Offset")

	stable := s.offsets()
	stable.RequireStable = true
	s.see("offsets before adding the group", s.commitIn(p, outsider, 1))
	s.see("add the group", s.addOffsets(p))
	s.see("offsets", s.commitIn(p, outsider, 1))
	s.see("offsets from a stranger", s.commitIn(p, identity{member: "stranger", generation: 1}, 1))
	s.see("fetch pending offsets", s.offsets(), "Offset")
	s.see("fetch stable offsets", stable, "Offset")
	s.see("commit", s.endTxn(p, true))
	s.see("commit again", s.endTxn(p, true))
	s.see("abort what is committed", s.endTxn(p, false))
	s.until("Offset=1", "committed offsets", stable, "Offset")
	s.see("produce that arrives after the commit", s.produceIn(p, 1))

	s.see("add the group", s.addOffsets(p))
	s.see("offsets", s.commitIn(p, outsider, 2))
	s.see("abort", s.endTxn(p, false))
	s.see("abort again", s.endTxn(p, false))
	s.see("commit what is aborted", s.endTxn(p, true))
	s.until("Offset=1", "offsets after the abort", stable, "Offset")

	s.see("add", s.addPartition(p, 0))
	s.see("produce", s.produceIn(p, 1))
	heir := s.initProducer("init over an open transaction", &s.name, 60_000)
	s.note("same ID, later epoch", heir.id == p.id && heir.epoch > p.epoch)
	s.see("fenced add", s.addPartition(p, 0))
	s.see("fenced produce", s.produceIn(p, 2))
	s.see("fenced add of the group", s.addOffsets(p))
	s.see("fenced offsets", s.commitIn(p, outsider, 3))
	s.see("fenced commit", s.endTxn(p, true))
	s.see("fenced init", &kmsg.InitProducerIDRequest{TransactionalID: &s.name, TransactionTimeoutMillis: 60_000,
		ProducerID: p.id, ProducerEpoch: p.epoch})
	s.see("the heir adds", s.addPartition(heir, 0))
	s.see("the heir goes on with the old sequence", s.produceIn(heir, 2))
	s.see("the heir produces", s.produceIn(heir, 0))
	s.see("the heir commits", s.endTxn(heir, true))
}

func timeoutScript(s *script) {
	s.create()
	s.findCoordinator(0)
	s.findCoordinator(1)
	p := s.initProducer("init", &s.name, 2000)
	s.see("add the group", s.addOffsets(p))
	s.see("offsets", s.commitIn(p, outsider, 1))
	stable := s.offsets()
	stable.RequireStable = true
	s.until("Offset=-1 ok", "the broker aborts", stable, "Offset")
	s.see("commit too late", s.endTxn(p, true))
	s.initProducer("init again", &s.name, 2000)
}
