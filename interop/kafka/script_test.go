package kafka

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestRepliesMatchKafka(t *testing.T) {
	reference := startKafka(t)
	subject := reference
	if !*realKafka {
		subject = startBroker(t)
	}
	epoch := time.Now().UnixMilli()
	for name, play := range map[string]func(*script){
		"topics": topicsScript, "configs": configsScript, "produce": produceScript, "sequences": sequencesScript,
		"fetch": fetchScript, "times": timesScript, "group": groupScript, "static": staticScript,
		"commits": commitsScript, "transactions": transactionsScript, "timeout": timeoutScript,
	} {
		t.Run(name, func(t *testing.T) {
			want := &script{t: t, addr: reference.KafkaAddr(), name: name + "-want", epoch: epoch}
			got := &script{t: t, addr: subject.KafkaAddr(), name: name + "-got", epoch: epoch}
			play(want)
			// Deferred, to show what led up to a reply that ends the script.
			defer func() {
				for i, step := range got.steps[:min(len(got.steps), len(want.steps))] {
					if step != want.steps[i] {
						t.Errorf("\n got %s\nwant %s", step, want.steps[i])
					} else if *realKafka {
						t.Log(step)
					}
				}
				if len(got.steps) != len(want.steps) {
					t.Errorf("took %d steps of %d", len(got.steps), len(want.steps))
				}
			}()
			play(got)
		})
	}
}

// A script sends bare requests to one broker and notes what it answers.
type script struct {
	t    *testing.T
	addr string
	// name is that of the script's topic, group and transactional ID.
	name string
	// epoch is a recent time, because Kafka deletes old records.
	epoch int64
	steps []string
}

// The versions sent. They predate topic IDs in the data path, and the second
// transaction protocol, which a broker may decline.
var versions = map[kmsg.Key]int16{
	kmsg.Produce: 9, kmsg.Fetch: 12, kmsg.ListOffsets: 7, kmsg.Metadata: 12, kmsg.OffsetCommit: 8, kmsg.OffsetFetch: 7,
	kmsg.FindCoordinator: 3, kmsg.JoinGroup: 7, kmsg.Heartbeat: 4, kmsg.LeaveGroup: 4, kmsg.SyncGroup: 5,
	kmsg.DescribeGroups: 5, kmsg.DeleteGroups: 2, kmsg.CreateTopics: 7, kmsg.DeleteTopics: 5, kmsg.CreatePartitions: 3,
	kmsg.DeleteRecords: 2, kmsg.DescribeConfigs: 4, kmsg.IncrementalAlterConfigs: 1, kmsg.InitProducerID: 4,
	kmsg.AddPartitionsToTxn: 3, kmsg.AddOffsetsToTxn: 3, kmsg.EndTxn: 3, kmsg.TxnOffsetCommit: 3,
}

const replyTimeout = 20 * time.Second

// post sends a request on its own connection and returns a wait for the reply.
func (s *script) post(request kmsg.Request) func() kmsg.Response {
	name := kmsg.NameForKey(request.Key())
	must := func(err error) {
		if err != nil {
			s.t.Fatalf("%s to %s after %d steps: %v", name, s.name, len(s.steps), err)
		}
	}
	request.SetVersion(versions[kmsg.Key(request.Key())])
	conn, err := net.DialTimeout("tcp", s.addr, replyTimeout)
	must(err)
	must(conn.SetDeadline(time.Now().Add(replyTimeout)))
	_, err = conn.Write(kmsg.NewRequestFormatter(kmsg.FormatterClientID("script")).AppendRequest(nil, request, 1))
	must(err)
	return sync.OnceValue(func() kmsg.Response {
		defer func() { _ = conn.Close() }()
		// Size, correlation ID and no tags: every version above is a flexible one.
		var header [9]byte
		_, err := io.ReadFull(conn, header[:])
		must(err)
		body, err := io.ReadAll(io.LimitReader(conn, int64(binary.BigEndian.Uint32(header[:]))-5))
		must(err)
		reply := request.ResponseKind()
		must(reply.ReadFrom(body))
		return reply
	})
}

var transient = regexp.MustCompile(`COORDINATOR|CONCURRENT_TRANSACTIONS|NOT_LEADER|LEADER_NOT_AVAILABLE`)

// send repeats a request for as long as the broker says that it is not ready.
func (s *script) send(request kmsg.Request) kmsg.Response {
	return s.repeat(request, func(reply kmsg.Response) bool { return !transient.MatchString(summary(reply)) })
}

func (s *script) repeat(request kmsg.Request, done func(kmsg.Response) bool) kmsg.Response {
	for deadline := time.Now().Add(replyTimeout / 2); ; time.Sleep(20 * time.Millisecond) {
		if reply := s.post(request)(); done(reply) || time.Now().After(deadline) {
			return reply
		}
	}
}

// see notes the reply's error codes and the named fields.
func (s *script) see(step string, request kmsg.Request, fields ...string) kmsg.Response {
	reply := s.send(request)
	s.note(step, summary(reply, fields...))
	return reply
}

// until is see for what a broker does in the background: it waits for want to show.
func (s *script) until(want, step string, request kmsg.Request, fields ...string) {
	shows := func(reply kmsg.Response) bool { return strings.Contains(summary(reply, fields...), want) }
	reply := s.repeat(request, shows)
	if s.note(step, summary(reply, fields...)); !shows(reply) {
		s.t.Errorf("%s: %s never showed %s", step, s.name, want)
	}
}

func (s *script) note(step string, outcome any) {
	s.steps = append(s.steps, fmt.Sprintf("%s: %v", step, outcome))
}

// summary lists error codes and the named fields, at any depth.
func summary(reply kmsg.Response, fields ...string) string {
	var words []string
	var walk func(name string, v reflect.Value)
	walk = func(name string, v reflect.Value) {
		wanted := slices.Contains(fields, name)
		switch {
		case name == "ErrorCode" && v.Int() == 0:
			words = append(words, "ok")
		case name == "ErrorCode":
			words = append(words, kerr.TypedErrorForCode(int16(v.Int())).Message)
		case wanted && name == "RecordBatches":
			words = append(words, fmt.Sprint("batches=", batchRanges(v.Bytes())))
		case wanted && v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
			words = append(words, fmt.Sprintf("%s=%q", name, v.Bytes()))
		case v.Kind() == reflect.Pointer && !v.IsNil():
			walk(name, v.Elem())
		case v.Kind() == reflect.Struct:
			for i := range v.NumField() {
				walk(v.Type().Field(i).Name, v.Field(i))
			}
		case v.Kind() == reflect.Slice:
			if wanted {
				words = append(words, fmt.Sprintf("%s=%d", name, v.Len()))
			}
			for i := range v.Len() {
				walk("", v.Index(i))
			}
		case wanted:
			words = append(words, fmt.Sprintf("%s=%v", name, v))
		}
	}
	walk("", reflect.ValueOf(reply))
	return strings.Join(words, " ")
}
