package load

import (
	"time"

	"github.com/sluice/sluice/bench/internal/meter"
)

// Paced are workers that offer rate messages a second for so long, whether or not
// the server keeps up. The producers take turns, evenly apart, to send Depth
// requests. Latency runs from when a turn was due, so a stall counts against
// every message that it holds up. Run them with no window, which would leave out
// the slowest of the last messages. Each link must allow Send beside Acks.
func (ps Producers) Paced(rate float64, length time.Duration) (workers []meter.Worker) {
	shape := ps[0].shape
	gap := time.Duration(float64(shape.Depth*shape.Batch) / rate * float64(time.Second))
	for i, p := range ps {
		var turns []time.Duration
		for due := time.Duration(i) * gap; due < length; due += time.Duration(len(ps)) * gap {
			turns = append(turns, due)
		}
		sent := make(chan time.Duration, len(turns))
		workers = append(workers,
			func(t *meter.Tally) error { return p.sendOnTime(t, turns, sent) },
			func(t *meter.Tally) error { return p.awaitEach(t, sent) })
	}
	return workers
}

func (p *Producer) sendOnTime(t *meter.Tally, turns []time.Duration, sent chan<- time.Duration) error {
	defer close(sent)
	alarm, err := newAlarm()
	if err != nil {
		return err
	}
	defer func() { _ = alarm.Close() }()
	for _, due := range turns {
		if err := alarm.sleep(due - t.Now()); err != nil || t.Stopped() {
			return err
		}
		if err := p.send(p.shape.Depth, due); err != nil {
			return err
		}
		sent <- due
	}
	return nil
}

func (p *Producer) awaitEach(t *meter.Tally, sent <-chan time.Duration) error {
	for due := range sent {
		if _, err := p.await(t, p.shape.Depth, due); err != nil {
			return err
		}
	}
	return nil
}
