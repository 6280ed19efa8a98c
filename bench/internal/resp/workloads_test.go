package resp

import (
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/bench/internal/load"
	"github.com/sluice/sluice/bench/internal/meter"
)

func TestKeyOrderCatchesBreaches(t *testing.T) {
	first, second, otherKey := []keyedID{{0, 1, 9}}, []keyedID{{0, 2, 0}}, []keyedID{{1, 1, 0}}
	for name, c := range map[string]struct {
		done, held, next []keyedID
		breach           bool
	}{
		"in order":      {done: first, next: second},
		"another key":   {held: second, next: otherKey},
		"out of order":  {done: second, next: first, breach: true},
		"twice":         {done: first, next: first, breach: true},
		"two in flight": {held: first, next: second, breach: true},
	} {
		order := Consumers{}.TrackKeys(2)
		order.take(c.done)
		order.release(c.done)
		order.take(c.held)
		order.take(c.next)
		if err := order.Err(); (err != nil) != c.breach {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestListThatLosesMessagesFails(t *testing.T) {
	list, err := serve(t, func(command []string) string {
		if command[0] == "BRPOP" {
			return string(AppendCommand(nil, command[1], endMarker))
		}
		return ":1\r\n"
	}).List(load.Shape{Conns: 1, Depth: 4, BodySize: load.BodySize, Streams: 1})
	if err == nil {
		_, err = meter.Run(t.Context(), meter.Window{}, meter.Unknown, list.producers.WorkersFor(8)[0], list.Workers()[1])
	}
	if err != nil {
		t.Fatal(err)
	}
	requireError(t, list.Check(), "8 messages were pushed and 0 popped")
}

func TestSubscriberRejectsAMessageOutOfOrder(t *testing.T) {
	first := sentBody(t)
	channel, err := serve(t, func(command []string) string {
		if command[0] == "SUBSCRIBE" {
			return "+OK\r\n" + strings.Repeat(string(AppendCommand(nil, "message", command[1], first)), 2)
		}
		return ":1\r\n"
	}).Channel(1, 4, 8)
	if err == nil {
		_, err = meter.Run(t.Context(), meter.Window{}, meter.Unknown, channel.Workers()...)
	}
	requireError(t, err, "lost, damaged or out of order")
}

// deliverAtOnce sends a delayed message to a server that ignores the delay.
func deliverAtOnce(t *testing.T, delay time.Duration, wantArgs string) error {
	bodies := make(chan string, 1)
	s := serve(t, func(command []string) string {
		switch command[0] {
		case "XREADGROUP":
			return "*1\r\n*2\r\n$1\r\nk\r\n" + entries(<-bodies, "1-0")
		case "XACK":
			return ":1\r\n"
		}
		if args := strings.Join(command[2:6], " "); args != wantArgs {
			t.Errorf("%s got %q", command[0], args)
		}
		bodies <- command[6]
		return "+DELAYED\r\n"
	})
	producers, err := s.Delayers(load.Shape{Conns: 1, Depth: 1, BodySize: load.BodySize, Streams: 1, Stamped: true}, delay, delay)
	if err != nil {
		return err
	}
	consumers, err := s.Consumers(1)
	if err != nil {
		return err
	}
	_, err = meter.Run(t.Context(), meter.Window{}, meter.Unknown, producers.WorkersFor(1)[0], consumers[0].Awaiting(1, time.Minute))
	return err
}

func TestOnlyAnEarlyMessageFails(t *testing.T) {
	if err := deliverAtOnce(t, 0, "DELAY 0ms FIELDS body"); err != nil {
		t.Fatal(err)
	}
	requireError(t, deliverAtOnce(t, time.Hour, "DELAY 3600000ms FIELDS body"), "early")
}

func TestOnlyAStaleValueFails(t *testing.T) {
	run := func(overwrites bool) error {
		values := map[string]string{}
		producers, err := serve(t, func(command []string) string {
			old, exists := values[command[1]]
			if command[0] == "GET" {
				return string(appendBulk(nil, old))
			}
			if overwrites || !exists {
				values[command[1]] = command[2]
			}
			return "+OK\r\n"
		}).Strings(load.Shape{Conns: 1, Depth: 4, BodySize: load.BodySize, Streams: 1}, 3)
		if err == nil {
			_, err = meter.Run(t.Context(), meter.Window{}, meter.Unknown, producers.WorkersFor(100)...)
		}
		return err
	}
	if err := run(true); err != nil {
		t.Fatal(err)
	}
	requireError(t, run(false), "other than the last")
}

func TestCappedStreamMustBeTrimmedAndWhole(t *testing.T) {
	for info, passes := range map[string]bool{
		"length 1050 entries-added 5000": true,
		"length 5000 entries-added 5000": false,
		"length 999 entries-added 5000":  false,
		"length 1000 entries-added 4999": false,
	} {
		s := serve(t, always(string(AppendCommand(nil, strings.Fields(info)...))))
		if err := (Capped{s, 1000}).CheckLengths([]int{5000}); (err == nil) != passes {
			t.Errorf("%s: got %v", info, err)
		}
	}
}

func TestEveryGroupIsChecked(t *testing.T) {
	const done = "pending 0 entries-read 7 "
	for info, passes := range map[string]bool{
		done + done:                       true,
		done:                              false,
		done + "pending 1 entries-read 7": false,
		done + "pending 0 entries-read 6": false,
	} {
		s := serve(t, always(string(AppendCommand(nil, strings.Fields(info)...))))
		if err := s.checkGroups(2, 7, 0); (err == nil) != passes {
			t.Errorf("%s: got %v", info, err)
		}
	}
}
