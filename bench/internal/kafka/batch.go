package kafka

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/bench/internal/load"
)

// Positions in a record batch. Its length and its checksum each cover all that follows them.
const (
	lengthAt, lengthEnd = 8, 12
	crcAt, crcEnd       = 17, 21
)

// encodeBatch makes an uncompressed record of each body, with no headers.
func encodeBatch(bodies []byte, shape load.Shape) []byte {
	now := time.Now().UnixMilli()
	batch := kmsg.RecordBatch{
		Magic: 2, FirstTimestamp: now, MaxTimestamp: now,
		PartitionLeaderEpoch: -1, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1,
	}
	var scratch []byte
	for body := range slices.Chunk(bodies, shape.BodySize) {
		record := kmsg.Record{OffsetDelta: batch.NumRecords, Value: body}
		if shape.Keys > 0 {
			record.Key = binary.BigEndian.AppendUint32(nil, uint32(load.KeyOf(body, shape.Keys)))
		}
		scratch = record.AppendTo(scratch[:0])
		record.Length = int32(len(scratch) - 1) // a length of 0 took one byte
		batch.Records = record.AppendTo(batch.Records)
		batch.NumRecords++
	}
	batch.LastOffsetDelta = batch.NumRecords - 1
	encoded := batch.AppendTo(nil)
	binary.BigEndian.PutUint32(encoded[lengthAt:], uint32(len(encoded)-lengthEnd))
	seal(encoded)
	return encoded
}

func seal(batch []byte) { binary.BigEndian.PutUint32(batch[crcAt:], checksum(batch)) }

func checksum(batch []byte) uint32 {
	return crc32.Checksum(batch[crcEnd:], crc32.MakeTable(crc32.Castagnoli))
}

// cutBatch returns no batch if data holds only part of one, as the end of a fetch may.
func cutBatch(data []byte) (batch, rest []byte) {
	if len(data) < lengthEnd {
		return nil, data
	}
	size := lengthEnd + int(binary.BigEndian.Uint32(data[lengthAt:]))
	if size > len(data) {
		return nil, data
	}
	return data[:size], data[size:]
}

// checkBatch fails unless a batch is intact, starts at offset and holds only
// bodies that were sent. It returns their number, and the stamp of the first.
func checkBatch(encoded []byte, offset int64, bodySize int) (n int, sentAt time.Duration, err error) {
	var batch kmsg.RecordBatch
	if batch.ReadFrom(encoded) != nil || uint32(batch.CRC) != checksum(encoded) {
		return 0, 0, errors.New("the batch is damaged")
	}
	if batch.FirstOffset != offset {
		return 0, 0, fmt.Errorf("the batch starts at %d", batch.FirstOffset)
	}
	// Decoding each record in full would cost more than the server spends on it.
	for records := batch.Records; len(records) > 0; n++ {
		length, width := binary.Varint(records)
		if length <= int64(bodySize) || length > int64(len(records)-width) {
			return 0, 0, fmt.Errorf("a record has a length of %d", length)
		}
		end := width + int(length)
		body := records[end-1-bodySize : end-1] // the last byte counts the headers
		if err := load.CheckBody(body); err != nil {
			return 0, 0, err
		}
		if n == 0 {
			sentAt = load.SentAt(body)
		}
		records = records[end:]
	}
	if n != int(batch.NumRecords) {
		return 0, 0, fmt.Errorf("the batch has %d records, and claims %d", n, batch.NumRecords)
	}
	return n, sentAt, nil
}
