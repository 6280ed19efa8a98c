package kafka

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// The times that stand for a position in ListOffsets.
const (
	latest   = -1
	earliest = -2
	newest   = -3
)

type batch struct{ kmsg.RecordBatch }

func (s *script) batch(count int) batch { return s.timedBatch("value", make([]int64, count)...) }

// timedBatch has a record for each time, in milliseconds after the epoch.
func (s *script) timedBatch(value string, times ...int64) batch {
	b := kmsg.RecordBatch{
		Magic: 2, PartitionLeaderEpoch: -1, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1,
		NumRecords: int32(len(times)), LastOffsetDelta: int32(len(times) - 1),
		FirstTimestamp: s.epoch + times[0], MaxTimestamp: s.epoch + slices.Max(times),
	}
	for i, time := range times {
		r := kmsg.Record{OffsetDelta: int32(i), TimestampDelta64: time - times[0], Value: []byte(value)}
		r.Length = int32(len(r.AppendTo(nil)) - 1)
		b.Records = r.AppendTo(b.Records)
	}
	return batch{b}
}

func (b batch) gzipped() batch {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(b.Records) // a buffer cannot fail
	_ = w.Close()
	b.Records, b.Attributes = out.Bytes(), b.Attributes|1
	return b
}

func (b batch) from(p producer, sequence int32) batch {
	b.ProducerID, b.ProducerEpoch, b.FirstSequence = p.id, p.epoch, sequence
	return b
}

// bytes encodes the batch, with the right length and checksum.
func (b batch) bytes() []byte {
	out := b.AppendTo(nil)
	binary.BigEndian.PutUint32(out[8:], uint32(len(out)-12))
	binary.BigEndian.PutUint32(out[17:], crc32.Checksum(out[21:], crc32.MakeTable(crc32.Castagnoli)))
	return out
}

// batchRanges gives the offsets and codec of each whole batch.
func batchRanges(data []byte) (ranges []string) {
	for {
		var b kmsg.RecordBatch
		if b.ReadFrom(data) != nil {
			return ranges
		}
		ranges = append(ranges, fmt.Sprintf("%d-%d/%s", b.FirstOffset, b.FirstOffset+int64(b.LastOffsetDelta), codecs[b.Attributes&7]))
		data = data[12+b.Length:]
	}
}

func produce(topic string, partition int32, records []byte) *kmsg.ProduceRequest {
	return &kmsg.ProduceRequest{Acks: -1, TimeoutMillis: 10_000, Topics: []kmsg.ProduceRequestTopic{
		{Topic: topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: partition, Records: records}}}}}
}

func fetch(topic string, partition int32, offset int64) *kmsg.FetchRequest {
	p := kmsg.NewFetchRequestTopicPartition()
	p.Partition, p.FetchOffset, p.PartitionMaxBytes = partition, offset, 1<<20
	request := kmsg.NewPtrFetchRequest()
	request.Topics = []kmsg.FetchRequestTopic{{Topic: topic, Partitions: []kmsg.FetchRequestTopicPartition{p}}}
	return request
}

func listOffsets(topic string, partition int32, time int64) *kmsg.ListOffsetsRequest {
	return &kmsg.ListOffsetsRequest{ReplicaID: -1, Topics: []kmsg.ListOffsetsRequestTopic{{Topic: topic,
		Partitions: []kmsg.ListOffsetsRequestTopicPartition{{Partition: partition, CurrentLeaderEpoch: -1, Timestamp: time}}}}}
}

func produceScript(s *script) {
	s.create()
	try := func(step string, records []byte) { s.see(step, produce(s.name, 0, records), "BaseOffset") }
	changed := func(step string, change func(*batch)) {
		b := s.batch(2)
		change(&b)
		try(step, b.bytes())
	}
	good := s.batch(2).bytes()
	try("good", good)
	s.see("missing topic", produce("missing", 0, good))
	s.see("missing partition", produce(s.name, 1, good))
	s.see("negative partition", produce(s.name, -1, good))
	for _, acks := range []int16{1, 2} {
		request := produce(s.name, 0, good)
		request.Acks = acks
		s.see(fmt.Sprint("acks ", acks), request, "BaseOffset")
	}
	flipped := slices.Clone(good)
	flipped[len(flipped)-2] ^= 1
	try("bad checksum", flipped)
	try("cut short", good[:len(good)-3])
	try("empty", []byte{})
	try("two batches", slices.Concat(good, good))
	changed("count too high", func(b *batch) { b.NumRecords, b.LastOffsetDelta = 3, 2 })
	changed("count too low", func(b *batch) { b.NumRecords, b.LastOffsetDelta = 1, 0 })
	changed("no records", func(b *batch) { b.NumRecords, b.LastOffsetDelta, b.Records = 0, -1, nil })
	changed("wrong last offset", func(b *batch) { b.LastOffsetDelta = 5 })
	changed("control batch", func(b *batch) { b.Attributes = 0x20 })
	changed("compressed, count too high", func(b *batch) { *b = b.gzipped(); b.NumRecords, b.LastOffsetDelta = 3, 2 })
	try("over both brokers' size limits", s.timedBatch(string(make([]byte, 17<<20)), 0).bytes())
	s.see("only the good ones are stored", listOffsets(s.name, 0, latest), "Offset")
}

type producer struct {
	id    int64
	epoch int16
}

func (s *script) initProducer(step string, transactionalID *string, timeoutMillis int32) producer {
	reply := s.see(step, &kmsg.InitProducerIDRequest{TransactionalID: transactionalID, TransactionTimeoutMillis: timeoutMillis,
		ProducerID: -1, ProducerEpoch: -1}).(*kmsg.InitProducerIDResponse)
	return producer{reply.ProducerID, reply.ProducerEpoch}
}

func sequencesScript(s *script) {
	s.create()
	p := s.initProducer("init", nil, 0)
	s.note("epoch", p.epoch)
	try := func(step string, p producer, sequence int32, count int) {
		s.see(step, produce(s.name, 0, s.batch(count).from(p, sequence).bytes()), "BaseOffset")
	}
	try("first", p, 0, 2)
	try("repeat", p, 0, 2)
	try("gap", p, 3, 1)
	try("overlap", p, 1, 2)
	try("repeat with another length", p, 0, 1)
	try("negative sequence", p, -1, 1)
	for sequence := range int32(5) {
		try("next", p, 2+sequence, 1)
	}
	try("repeat of the fifth last", p, 2, 1)
	try("repeat of the sixth last", p, 0, 2)
	bumped := producer{p.id, p.epoch + 1}
	try("new epoch, old sequence", bumped, 7, 1)
	try("new epoch", bumped, 0, 1)
	try("old epoch", p, 7, 1)
	try("unseen producer in mid-sequence", s.initProducer("init another", nil, 0), 9, 1)
	s.see("end", listOffsets(s.name, 0, latest), "Offset")
}

func fetchScript(s *script) {
	s.create()
	try := func(step string, request *kmsg.FetchRequest) {
		s.see(step, request, "HighWatermark", "LastStableOffset", "LogStartOffset", "RecordBatches")
	}
	try("empty", fetch(s.name, 0, 0))
	for _, b := range []batch{s.batch(3), s.batch(3).gzipped(), s.batch(3)} {
		s.see("produce", produce(s.name, 0, b.bytes()), "BaseOffset", "LogAppendTime", "LogStartOffset")
	}
	for _, offset := range []int64{0, 4, 8, 9} {
		try(fmt.Sprint("from ", offset), fetch(s.name, 0, offset))
	}
	s.see("past the end", fetch(s.name, 0, 10))
	s.see("negative offset", fetch(s.name, 0, -1))
	s.see("missing topic", fetch("missing", 0, 0))
	s.see("missing partition", fetch(s.name, 1, 0))
	small := fetch(s.name, 0, 0)
	small.MaxBytes = 1
	try("first batch over the request's limit", small)
	small = fetch(s.name, 0, 0)
	small.Topics[0].Partitions[0].PartitionMaxBytes = 1
	try("first batch over the partition's limit", small)
	session := fetch(s.name, 0, 0)
	session.SessionID, session.SessionEpoch = 12345, 1
	s.see("unknown session", session)

	poll := fetch(s.name, 0, 9)
	poll.MinBytes, poll.MaxWaitMillis = 1, 100
	try("poll that times out", poll)
	poll.MaxWaitMillis = 60_000
	woken := s.post(poll)
	s.see("produce", produce(s.name, 0, s.batch(1).bytes()))
	s.note("poll that is woken", summary(woken(), "RecordBatches"))

	cut := func(topic string, offset int64) kmsg.Request {
		return &kmsg.DeleteRecordsRequest{TimeoutMillis: 10_000, Topics: []kmsg.DeleteRecordsRequestTopic{
			{Topic: topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: offset}}}}}
	}
	s.see("delete from a missing topic", cut("missing", 0))
	for _, offset := range []int64{11, -2, 4, 2} {
		s.see(fmt.Sprint("delete before ", offset), cut(s.name, offset), "LowWatermark")
	}
	s.see("before the start", fetch(s.name, 0, 3))
	try("after the deleted batches", fetch(s.name, 0, 6))
	s.see("start", listOffsets(s.name, 0, earliest), "Offset")
	s.see("time of a deleted record", listOffsets(s.name, 0, s.epoch), "Offset")
	s.see("delete all", cut(s.name, latest), "LowWatermark")
	try("emptied", fetch(s.name, 0, 10))
}

func timesScript(s *script) {
	s.create()
	positions := func() {
		for _, time := range []int64{earliest, latest, newest, 0} {
			s.see(fmt.Sprint("position ", time), listOffsets(s.name, 0, time), "Offset", "Timestamp")
		}
	}
	positions()
	for _, b := range []batch{
		s.timedBatch("v", 10, 20, 30), s.timedBatch("v", 50, 40, 60, 60).gzipped(),
		s.timedBatch("v", 5, 15), s.timedBatch("v", 70, 90, 80),
	} {
		s.see("produce", produce(s.name, 0, b.bytes()))
	}
	positions()
	for _, time := range []int64{5, 10, 11, 30, 31, 40, 51, 60, 61, 75, 90, 91} {
		s.see(fmt.Sprint("time ", time), listOffsets(s.name, 0, s.epoch+time), "Offset", "Timestamp")
	}
	s.see("missing topic", listOffsets("missing", 0, latest))
	s.see("missing partition", listOffsets(s.name, 1, latest))
}
