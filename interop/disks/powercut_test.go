//go:build linux && root

package disks

import (
	"errors"
	"testing"
	"time"

	"github.com/sluice/sluice/interop/peers"
)

// Rewrites and snapshots fork a child, which would go on writing after the kill.
func redisWithLog(args ...string) []string {
	return append(args, "--appendonly", "yes", "--auto-aof-rewrite-percentage", "0", "--save", "")
}

func TestPowerCutLosesNothing(t *testing.T) {
	// Short rounds cut soon after a recovery; long ones run through checkpoints.
	if f := cutRepeatedly(t, []int{100, 3000, 10, 25_000, 500, 12_000, 50}, peers.StartSluice); len(f) > 0 {
		t.Errorf("after a power cut: %v", f)
	}
}

func TestControlSyncedRedisLosesNothing(t *testing.T) {
	if f := cutRepeatedly(t, []int{100, 3000, 10}, peers.StartRedis, redisWithLog("--appendfsync", "always")...); len(f) > 0 {
		t.Errorf("the audit blames a server that syncs: %v", f)
	}
}

func TestControlRedisLosesMessages(t *testing.T) {
	f := cutRepeatedly(t, []int{3000, 3000, 3000}, peers.StartRedis, redisWithLog()...)
	t.Logf("Redis, syncing once a second: %v", f)
	if f[lostMessage] == 0 {
		t.Error("nothing was lost, so the power cut does not drop unsynced writes")
	}
}

// cutRepeatedly cuts the power under load, each time after that many more
// acknowledgements, and returns the first faults that it finds.
func cutRepeatedly(t *testing.T, rounds []int, start peers.Starter, args ...string) faults {
	disk := newImage(t, 2048*mib)
	server := disk.start(start, args...)
	do(t, connect(t, server), "XGROUP", "CREATE", "orders", "billing", "0", "MKSTREAM")
	disk.run("sync", "--file-system", disk.mount) // or Redis would lose the group too

	l := newLedger()
	for _, acknowledgements := range rounds {
		killUnderLoad(t, server, l, l.acknowledgements()+acknowledgements)
		disk.cutPower(server)
		t.Logf("cut after %d adds, %d deliveries, %d acknowledgements", len(l.ids), len(l.delivered), len(l.acked))
		if f := l.audit(t, connect(t, server)); len(f) > 0 {
			return f
		}
	}
	return nil
}

func killUnderLoad(t *testing.T, server *peers.Process, l *ledger, acknowledgements int) {
	batches, workers := []int{1, 8, 32}, []string{"ann", "bob"}
	ended := make(chan error, len(batches)+len(workers))
	for _, batch := range batches {
		conn := connect(t, server)
		go func() { ended <- l.produce(conn, batch) }()
	}
	for _, name := range workers {
		conn := connect(t, server)
		go func() { ended <- l.work(conn, name) }()
	}

	for l.acknowledgements() < acknowledgements {
		select {
		case err := <-ended:
			t.Fatalf("a client failed before the power cut: %v", err)
		case <-time.After(time.Millisecond):
		}
	}
	server.Kill()
	for range cap(ended) {
		if err := <-ended; errors.Is(err, errRefused) {
			t.Fatal(err)
		}
	}
}
