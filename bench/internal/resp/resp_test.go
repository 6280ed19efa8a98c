package resp

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/bench/internal/load"
	"github.com/sluice/sluice/bench/internal/meter"
)

// serve runs a server that answers each command with reply's text, and opens a session on it.
func serve(t *testing.T, reply func(command []string) string) *Session {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer func() { _ = conn.Close() }()
				in := bufio.NewReader(conn)
				for command := readCommand(in); command != nil; command = readCommand(in) {
					_, _ = io.WriteString(conn, reply(command))
				}
			}()
		}
	}()
	s, err := Open(t.Context(), listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func readCommand(in *bufio.Reader) (command []string) {
	var args, size int
	_, err := fmt.Fscanf(in, "*%d\r\n", &args)
	for ; args > 0 && err == nil; args-- {
		if _, err = fmt.Fscanf(in, "$%d\r\n", &size); err == nil {
			arg := make([]byte, size+2)
			_, err = io.ReadFull(in, arg)
			command = append(command, string(arg[:size]))
		}
	}
	if err != nil {
		return nil
	}
	return command
}

func always(reply string) func([]string) string { return func([]string) string { return reply } }

func publish(t *testing.T, s *Session, streams, total int) (load.Producers, error) {
	producers, err := s.Producers(load.Shape{Conns: 2, Depth: 64, BodySize: load.BodySize, Streams: streams})
	if err != nil {
		t.Fatal(err)
	}
	_, err = meter.Run(t.Context(), meter.Window{}, meter.Unknown, producers.WorkersFor(total)...)
	return producers, err
}

func requireError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got error %v, want one with %q", err, want)
	}
}

func TestAckedMatchesWhatEachStreamReceived(t *testing.T) {
	const streams, total = 7, 15_001 // each ring wraps, and the last batch is short
	keys := make(chan string, total)
	s := serve(t, func(command []string) string {
		keys <- command[1]
		return "$3\r\n1-1\r\n"
	})
	producers, err := publish(t, s, streams, total)
	if err != nil || len(keys) != total {
		t.Fatalf("sent %d messages: %v", len(keys), err)
	}
	received := map[string]int{}
	for range total {
		received[<-keys]++
	}
	for i, acked := range producers.Acked() {
		if acked != received[s.Key(i)] {
			t.Errorf("stream %d: counted %d, the server got %d", i, acked, received[s.Key(i)])
		}
	}
}

func TestOnlyAnIDAcknowledgesAPublish(t *testing.T) {
	for reply, want := range map[string]string{
		"-FULL no room\r\n": "FULL no room",
		"$-1\r\n":           "null",
		"+OK\r\n":           "+OK",
		"$2\r\n1-1\r\n":     "no CRLF",
	} {
		_, err := publish(t, serve(t, always(reply)), 1, 10)
		requireError(t, err, want)
	}
}

func TestLostMessagesFailTheChecks(t *testing.T) {
	requireError(t, serve(t, always(":9\r\n")).CheckLengths([]int{10}), "10 messages were acknowledged")

	group := serve(t, always("*1\r\n*4\r\n+pending\r\n:1\r\n+entries-read\r\n:5\r\n"))
	if err := group.CheckGroup(5, 1); err != nil {
		t.Fatal(err)
	}
	requireError(t, group.CheckGroup(5, 0), "XINFO GROUPS")
	requireError(t, group.CheckGroup(6, 1), "XINFO GROUPS")
}

// sentBody returns a body that a producer made.
func sentBody(t *testing.T) string {
	bodies := make(chan string, 1)
	if _, err := publish(t, serve(t, func(command []string) string {
		bodies <- command[4]
		return "$3\r\n1-1\r\n"
	}), 1, 1); err != nil {
		t.Fatal(err)
	}
	return <-bodies
}

func entries(body string, ids ...string) string {
	reply := appendHeader(nil, '*', len(ids))
	for _, id := range ids {
		reply = AppendCommand(appendBulk(appendHeader(reply, '*', 2), id), "body", body)
	}
	return string(reply)
}

func TestEntriesSplitAnywhereBetweenReads(t *testing.T) {
	ids := []string{"1-0", "1-1", "20-0"}
	s := serve(t, always(entries(sentBody(t), ids...)))
	// The first read ends where the buffer does.
	for size := load.BodySize + 2; size < 4*load.BodySize; size++ {
		c, err := Dial(t.Context(), s.addr, size)
		if err == nil {
			err = c.Send(AppendCommand(nil, "XRANGE"))
		}
		var p page
		if err == nil {
			err = p.readEntries(c)
		}
		if err != nil || !slices.Equal(p.ids, AppendCommand(nil, ids...)[len("*3\r\n"):]) || string(p.lastID) != "20-0" {
			t.Fatalf("buffer of %d: IDs %q, last %q: %v", size, p.ids, p.lastID, err)
		}
		c.Close()
	}
}

func TestReadersRejectWrongData(t *testing.T) {
	body := sentBody(t)
	damaged := []byte(body)
	damaged[50] ^= 1
	for reply, want := range map[string]string{
		entries(string(damaged), "1-0", "2-0"): "never sent",
		entries(body, "2-0"):                   "returned 1 messages",
		entries(body):                          "returned 0 messages",
	} {
		workers, err := serve(t, always(reply)).RangeReaders([]Span{{after: "0-0", last: "2-0", messages: 2}}, 10)
		if err == nil {
			_, err = meter.Run(t.Context(), meter.Window{}, meter.Unknown, workers...)
		}
		requireError(t, err, want)
	}
}

func TestUnconfirmedAcknowledgementFailsTheRun(t *testing.T) {
	replies := map[string]string{
		"XREADGROUP": "*1\r\n*2\r\n$1\r\nk\r\n" + entries(sentBody(t), "1-0", "2-0"),
		"XACK":       ":1\r\n",
	}
	consumers, err := serve(t, func(command []string) string { return replies[command[0]] }).Consumers(1)
	if err == nil {
		_, err = meter.Run(t.Context(), meter.Window{}, meter.Unknown, consumers.Draining()...)
	}
	requireError(t, err, "expected the reply :2, got :1")
}
