package resp

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/sluice/sluice/bench/internal/load"
	"github.com/sluice/sluice/bench/internal/meter"
)

// CreateGroup creates Group at the start of the first stream.
func (s *Session) CreateGroup() error { return s.createGroup(Group) }

func (s *Session) createGroup(name string) error {
	_, err := s.Do("XGROUP", "CREATE", s.Key(0), name, "0", "MKSTREAM")
	return err
}

// CheckGroup fails unless Group has read and has pending these numbers of messages.
func (s *Session) CheckGroup(read, pending int) error { return s.checkGroups(1, read, pending) }

func (s *Session) checkGroups(groups, read, pending int) error {
	info, err := s.Do("XINFO", "GROUPS", s.Key(0))
	if err != nil {
		return err
	}
	each := func(name string, want int) bool {
		return slices.Equal(counts(info, name), slices.Repeat([]int{want}, groups))
	}
	if !each("entries-read", read) || !each("pending", pending) {
		return fmt.Errorf("each group has read %d messages and has %d pending, but XINFO GROUPS says %.500s", read, pending, fmt.Sprintf("%q", info))
	}
	return nil
}

// Consumed is what the clients of the first stream counted.
type Consumed struct {
	Added  int // by the producers
	Groups int
	Acked  int // in all groups together
	// Held were added beforehand, and stay pending.
	Held int
}

// CheckConsumed fails unless the stream holds what was added, and each group acknowledged it once.
func (s *Session) CheckConsumed(c Consumed) error {
	if c.Acked != c.Groups*c.Added {
		return fmt.Errorf("the groups got %d messages of %d", c.Acked, c.Groups*c.Added)
	}
	return errors.Join(s.CheckLengths([]int{c.Held + c.Added}), s.checkGroups(c.Groups, c.Held+c.Added, c.Held))
}

// Groups creates n groups on the first stream, and connects one consumer in each.
func (s *Session) Groups(n int, options ...string) (Consumers, error) {
	consumers := make(Consumers, n)
	for i := range consumers {
		group := Group + strconv.Itoa(i)
		err := s.createGroup(group)
		if err == nil {
			consumers[i], err = s.consumer(group, "consumer", options)
		}
		if err != nil {
			return nil, err
		}
	}
	return consumers, nil
}

// EachFollowing is Following for consumers that each get every message. The one
// producer, which would otherwise leave them far behind, sends depth messages
// whenever they are on average within lead of it.
func (cs Consumers) EachFollowing(producer load.Producers, depth, lead int) []meter.Worker {
	publish := producer.WorkersFor(depth)[0]
	workers, end := cs.followers()
	return append(workers, func(t *meter.Tally) error {
		defer end()
		for sent := 0; !t.Stopped(); {
			if sent-cs.Acked()/len(cs) > lead {
				time.Sleep(2 * time.Millisecond)
				continue
			}
			if err := publish(t); err != nil {
				return err
			}
			sent += depth
		}
		return nil
	})
}
