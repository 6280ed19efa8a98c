package engine

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/disk/disktest"
	"github.com/sluice/sluice/internal/message"
)

// pipeline moves numbered messages from "in" to "out", through workers that fail,
// stall and lose power. Each must end once in "out" or among the dead letters, in
// its key's order.
type pipeline struct {
	broker
	*rand.Rand
	published int
	held      []heldMessage
}

type heldMessage struct {
	message.Stored
	by Consumer
}

const pipelineTotal, pipelineCapacity = 150, 12

func numberOf(m message.Stored) int {
	n, _ := strconv.Atoi(strings.TrimRight(bodies([]message.Stored{m}), "."))
	return n
}

// step returns nil, an error that its operation allows, or the loss of the disk.
func (p *pipeline) step() error {
	switch roll := p.IntN(100); {
	case roll < 30 && p.published < pipelineTotal:
		// A producer that hears nothing sends again, and sometimes even when it did hear.
		n := max(0, p.published-p.IntN(2)*p.IntN(3))
		payload := keyed(fmt.Sprint(n%5), fmt.Sprint(n, strings.Repeat(".", 400)))
		err := p.try(func(tx *Tx) error {
			return errorOf(tx.Append(named("in"), payload, &AppendOptions{Dedup: fmt.Sprint(n)}))
		})
		if err == nil {
			p.published = max(p.published, n+1)
		}
		return err
	case roll < 55:
		return p.fetch(Consumer{Group: "g", Name: pick(p.Rand, "x", "y", "z")})
	case roll < 93 && len(p.held) > 0:
		i := p.IntN(len(p.held))
		m := p.held[i]
		p.held = append(p.held[:i], p.held[i+1:]...)
		return p.finish(m)
	}
	time.Sleep(time.Duration(p.IntN(400)) * time.Millisecond)
	return nil
}

func (p *pipeline) fetch(who Consumer) error {
	var d Delivery
	defer d.Messages.Release()
	if err := p.try(func(tx *Tx) (err error) {
		d, err = tx.Deliver(named("in"), who, DeliverOptions{Limit: 3})
		return err
	}); err != nil {
		return err
	}
	messages, err := drain(&d.Messages)
	for _, m := range messages {
		p.held = append(p.held, heldMessage{m, who})
	}
	return err
}

func (p *pipeline) finish(m heldMessage) error {
	ids, fails := []message.ID{m.ID}, numberOf(m.Stored)%17 == 3 || p.IntN(6) == 0
	return p.try(func(tx *Tx) error {
		if fails {
			return errorOf(tx.Release(named("in"), "g", ids, ReleaseOptions{Owner: m.by.Name}))
		}
		return tx.AllOrNone(func(note func(error)) {
			note(errorOf(tx.AckOwned(named("in"), m.by, ids)))
			note(errorOf(tx.Append(named("out"), m.Payload, &AppendOptions{})))
		})
	})
}

func TestPipelineIsExactlyOnceAndInOrder(t *testing.T) {
	forSeeds(t, func(t *testing.T, seed uint64, random *rand.Rand) {
		d := disktest.New(seed)
		p := pipeline{broker: start(t, d, tiny()), Rand: random}
		p.configure("in", fmt.Sprint("retain unacked overflow reject dedup-window 1d capacity ", pipelineCapacity))
		p.configureGroup("in", "g", "order key ack-wait 500ms backoff 20ms backoff-max 100ms max-deliveries 4 max-in-flight 4 rate 200")
		d.CutPowerAfter(100)
		for info := (StreamInfo{}); p.published < pipelineTotal || info.Backlog > 0; {
			err := p.step()
			if err == nil || errors.Is(err, ErrFull) || errors.Is(err, ErrNotOwner) {
				err = p.try(func(tx *Tx) (err error) {
					if totals, _ := tx.GroupTotals(named("in"), "g"); totals.InFlight > 4 {
						t.Errorf("%d are in flight", totals.InFlight)
					}
					if info, err = tx.Stream(named("in")); info.Backlog > pipelineCapacity {
						t.Errorf("the backlog is %d", info.Backlog)
					}
					return err
				})
			}
			if err != nil {
				wantError(t, err, disktest.ErrPowerCut)
				d = d.AfterPowerCut()
				_ = p.Close()
				p.broker, info.Backlog = start(t, d, tiny()), 1
				d.CutPowerAfter(1 + random.IntN(150))
			}
		}
		d = d.AfterPowerCut()
		_ = p.Close()
		p.broker = start(t, d, tiny())
		p.checkOutcome()
	})
}

func (p *pipeline) checkOutcome() {
	ended := map[int]int{}
	for _, stream := range []string{"out", "in.dead"} {
		last := map[string]int{}
		for _, m := range p.all(stream) {
			n := numberOf(m)
			if ended[n]++; n < last[keyOf(m)] || stream == "out" && n%17 == 3 {
				p.t.Fatalf("%s has %d, after %d of the same key", stream, n, last[keyOf(m)])
			}
			if _, origin := m.Payload.CutAt(headerAttempts); stream != "out" && string(origin[0].Value) != "4" {
				p.t.Fatalf("%d died after %s attempts", n, origin[0].Value)
			}
			last[keyOf(m)] = n
		}
	}
	for n := range pipelineTotal {
		if ended[n] != 1 {
			p.t.Fatalf("%d ended %d times", n, ended[n])
		}
	}
	wantEqual(p.t, p.info("in").Length, 0)
}
