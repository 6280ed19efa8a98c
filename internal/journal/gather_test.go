package journal

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/internal/disk/disktest"
)

// On a disk whose writes take 2 ms of simulated time, waited is the mean wait for a commit.
func waited(t *testing.T, gather bool, think time.Duration) (mean time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		d := disktest.New(1)
		j, err := Open(d, Options{Gather: gather}, 0, nil)
		if err != nil {
			t.Fatal(err)
		}
		d.SetFault(func(disktest.Op, string) error {
			time.Sleep(2 * time.Millisecond)
			return nil
		})
		const clients, rounds = 8, 100
		var all sync.WaitGroup
		var mu sync.Mutex
		for i := range clients {
			all.Go(func() {
				for range rounds {
					time.Sleep(think * time.Duration(10+i) / 10)
					began := time.Now()
					if err := Wait(t.Context(), j, j.Append([]byte("record"))); err != nil {
						t.Error(err)
					}
					mu.Lock()
					mean += time.Since(began) / (clients * rounds)
					mu.Unlock()
				}
			})
		}
		all.Wait()
		if err := j.Close(); err != nil {
			t.Error(err)
		}
	})
	return mean
}

func TestClientsThatComeStraightBackShareOneSync(t *testing.T) {
	const think = 100 * time.Microsecond
	if with, without := waited(t, true, think), waited(t, false, think); with > without*6/10 {
		t.Errorf("a commit takes %v with gathering and %v without", with, without)
	}
}

func TestClientsThatStayAwayAreNotWaitedFor(t *testing.T) {
	const think = 7 * time.Millisecond
	if with, without := waited(t, true, think), waited(t, false, think); with > without*105/100 {
		t.Errorf("a commit takes %v with gathering and %v without", with, without)
	}
}
