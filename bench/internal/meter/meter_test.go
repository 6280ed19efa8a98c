package meter

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyTheWindowCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Ten slow messages in each step of the warm-up, then one quick one.
		worker := func(tally *Tally) error {
			for <-time.After(time.Millisecond); !tally.Stopped(); <-time.After(10 * time.Millisecond) {
				if tally.Now() < time.Second {
					tally.Record(10, time.Second)
				} else {
					tally.Record(1, time.Microsecond)
				}
			}
			tally.Count(1000)
			return nil
		}
		sample, err := Run(t.Context(), Window{Warmup: time.Second, Duration: 2 * time.Second}, Unknown, worker, worker)
		if err != nil || sample.Rate != 200 || sample.P999 != time.Microsecond {
			t.Fatalf("got %+v, %v", sample, err)
		}
	})
}

func TestOneFailureStopsTheOtherWorkers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		broken := errors.New("broken")
		start := time.Now()
		_, err := Run(t.Context(), Window{Duration: time.Hour}, Unknown,
			func(*Tally) error { return broken },
			func(tally *Tally) error {
				for !tally.Stopped() {
					<-time.After(time.Second)
				}
				return nil
			})
		if !errors.Is(err, broken) || time.Since(start) > time.Second {
			t.Fatalf("got %v after %v", err, time.Since(start))
		}
	})
}

func TestInProcessRunChargesNoClient(t *testing.T) {
	sample, err := Run(t.Context(), Window{}, Self(), func(tally *Tally) error {
		tally.Count(1)
		return nil
	})
	if err != nil || sample.PeakRSS == 0 || sample.ClientCPU != 0 || sample.P50 != 0 {
		t.Fatalf("got %+v, %v", sample, err)
	}
}
