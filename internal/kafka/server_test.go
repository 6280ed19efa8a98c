package kafka

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/message"
)

func TestASlowGroupHoldsProducersBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, "capacity", "2")
		producer, consumer := s.connect(), s.connect()
		consumer.commit(0)
		producer.produce("a", "b")
		if got := producer.produce("c"); got.ErrorCode != codeRequestTimedOut {
			t.Fatalf("over the capacity: code %d", got.ErrorCode)
		}
		answer := make(chan kmsg.ProduceResponseTopicPartition, 1)
		go func() { answer <- producer.produce("c") }()
		if synctest.Wait(); len(answer) > 0 {
			t.Fatal("the producer did not wait")
		}
		consumer.commit(1)
		if got := <-answer; got.ErrorCode != codeNone || got.BaseOffset != 2 {
			t.Errorf("after the commit: code %d, offset %d", got.ErrorCode, got.BaseOffset)
		}
	})
}

func TestOverflowPolicies(t *testing.T) {
	for policy, want := range map[string][2]int64{
		"reject": {int64(codePolicyViolation), -1}, "drop-new": {0, -1}, "drop-oldest": {0, 2},
	} {
		c := start(t, "capacity", "2", "overflow", policy).connect()
		c.produce("a", "b")
		if got := c.produce("c"); [2]int64{int64(got.ErrorCode), got.BaseOffset} != want {
			t.Errorf("%s: code %d, offset %d", policy, got.ErrorCode, got.BaseOffset)
		}
	}
	if got := start(t, "capacity", "2").connect().produce("a", "b", "c"); got.ErrorCode != codeRecordListTooLarge {
		t.Errorf("a batch that can never fit: code %d", got.ErrorCode)
	}
}

func TestALongPollEndsWithABatchAsItWasSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := start(t), time.Now()
		consumer, large := s.connect(), strings.Repeat("x", 2*maxFetch)
		if got := consumer.fetch(0, 100); len(got.RecordBatches) > 0 || time.Since(began) != 5*time.Second {
			t.Fatalf("an empty topic gave %d bytes after %v", len(got.RecordBatches), time.Since(began))
		}
		answer := make(chan []byte)
		go func() { answer <- consumer.fetch(0, 100).RecordBatches }()
		synctest.Wait()
		s.connect().produce(large)
		if !bytes.Equal(<-answer, produceRequest(large).Topics[0].Partitions[0].Records) || time.Since(began) != 5*time.Second {
			t.Error("the batch was changed, or late")
		}
	})
}

func TestAMalformedFrameClosesOnlyItsConnection(t *testing.T) {
	s := start(t)
	bystander, cutShort := s.connect(), encode(produceRequest("a"))
	cutShort[3] -= 20
	for name, frame := range map[string]string{
		"from a web page":    "POST / HTTP/1.1\r\nHost: localhost\r\n\r\n",
		"an unknown request": "\x00\x00\x00\x0a\x03\xe7\x00\x00\x00\x00\x00\x01\xff\xff",
		"too large":          "\x7f\x00\x00\x00\x00\x03\x00\x01\x00\x00\x00\x01",
		"a false count":      "\x00\x00\x00\x0e\x00\x03\x00\x01\x00\x00\x00\x01\xff\xff\x7f\xff\xff\xff",
		"cut short":          string(cutShort),
	} {
		c := s.connect()
		_, err := io.WriteString(c, frame)
		must(t, err)
		if reply, _ := io.ReadAll(c); len(reply) > 0 {
			t.Errorf("%s: got a reply", name)
		}
	}
	if got := bystander.produce("a"); got.ErrorCode != codeNone || got.BaseOffset != 0 {
		t.Errorf("afterwards: code %d, offset %d", got.ErrorCode, got.BaseOffset)
	}
}

// Whatever one client sends, the server goes on answering others.
func FuzzRequests(f *testing.F) {
	for key, a := range newAPIs() {
		for _, version := range []int16{a.oldest, a.newest} {
			request := kmsg.RequestForKey(key)
			request.SetVersion(version)
			f.Add(encode(request))
		}
	}
	f.Add(bytes.Join([][]byte{encode(produceRequest("a", "b")), encode(fetchFrom(1, 1000)), encode(commitRequest(1))}, nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		synctest.Test(t, func(t *testing.T) {
			s := start(t)
			c := s.connect()
			go func() { _, _ = io.Copy(io.Discard, c) }()
			go func() { _, _ = c.Write(data) }()
			time.Sleep(time.Minute)
			if got := call[*kmsg.MetadataResponse](s.connect(), &kmsg.MetadataRequest{Version: 12}); len(got.Brokers) != 1 {
				t.Errorf("Metadata lists %d brokers", len(got.Brokers))
			}
		})
	})
}

func TestOnlyNewerClientsAreSentEmptyBatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t)
		c := s.connect()
		c.produce("a")
		_, err := s.engine.Do(t.Context(), func(tx *engine.Tx) error {
			id, _ := tx.LastID(topicKey(testTopic))
			_, err := tx.DeleteMessages(topicKey(testTopic), []message.ID{id}, engine.KeepReferences)
			return err
		})
		must(t, err)
		for version, want := range map[int16]int{10: 0, 11: batch.HeaderSize} {
			request := fetchFrom(0, 1000)
			request.Version = version
			if got := call[*kmsg.FetchResponse](c, request).Topics[0].Partitions[0]; len(got.RecordBatches) != want {
				t.Errorf("version %d: %d bytes", version, len(got.RecordBatches))
			}
		}
	})
}

func TestAGroupThatIsNamedTwiceIsDeletedOnce(t *testing.T) {
	c := start(t).connect()
	c.commit(0)
	got := call[*kmsg.DeleteGroupsResponse](c, &kmsg.DeleteGroupsRequest{Groups: []string{"billing", "billing"}}).Groups
	if len(got) != 1 || got[0].ErrorCode != codeNone {
		t.Errorf("got %+v", got)
	}
}
