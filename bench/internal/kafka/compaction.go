package kafka

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/bench/internal/load"
)

// CheckCompacted fails unless records are missing from the start of the first partition.
func (s *Session) CheckCompacted() error {
	consumers, err := s.Consumers(1, load.Shape{})
	if err != nil {
		return err
	}
	c := consumers.all[0]
	c.request.Topics[0].Partitions = c.positions[:1]
	if err := c.conn.call(&c.request, &c.reply); err != nil {
		return err
	}
	if len(c.reply.Topics) != 1 || len(c.reply.Topics[0].Partitions) != 1 {
		return errWrongSubject
	}
	got := c.reply.Topics[0].Partitions[0]
	if err := checkCode(&c.reply, got.ErrorCode); err != nil {
		return err
	}
	var records, end int64
	for encoded, rest := cutBatch(got.RecordBatches); encoded != nil; encoded, rest = cutBatch(rest) {
		var batch kmsg.RecordBatch
		if err := batch.ReadFrom(encoded); err != nil {
			return err
		}
		records, end = records+int64(batch.NumRecords), batch.FirstOffset+int64(batch.LastOffsetDelta)+1
	}
	if records == end {
		return fmt.Errorf("nothing was compacted: the first %d offsets all have their records", end)
	}
	return nil
}
