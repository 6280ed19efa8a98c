package engine

import (
	"errors"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/disk/disktest"
	"github.com/sluice/sluice/internal/message"
)

func TestRedriveGoesOnlyToAQueueWhoseDeadLettersLeadHere(t *testing.T) {
	c := start(t, disktest.New(1), Options{}).client("c")
	c.declare("dead", QueueOptions{}, "")
	c.declare("other-dead", QueueOptions{}, "")
	c.declare("plain", QueueOptions{}, "")
	c.declare("other", deadLettersTo("other-dead", QueueOptions{}), "")
	c.declare("orders", deadLettersTo("dead", QueueOptions{}), "")
	for _, origin := range []string{"plain", "other", "orders"} {
		claimed := message.Letter{RoutingKey: []byte("dead"), Body: []byte(origin)}.After(&message.Death{Queue: origin, Reason: message.DiedRejected})
		if err := c.trySend(Publication{Payload: message.AppendLetter(nil, &claimed)}); err != nil {
			t.Fatal(err)
		}
	}
	redrive := func() error {
		progress := Redrive{Limit: 10}
		_, err := c.Do(t.Context(), func(tx *Tx) error { return tx.Redrive(named("dead"), &progress) })
		return err
	}
	if first, second := redrive(), redrive(); first != nil || !errors.Is(second, ErrRedrive) {
		t.Errorf("got %v and then %v", first, second)
	}
	wantEqual(t, words(c.takeAll("orders")), "orders")
	wantEqual(t, words(c.takeAll("dead")), "plain other")
}

func TestStreamThatExpiresAsItsLetterDiesLeavesAJournalThatReplays(t *testing.T) {
	for _, target := range []string{"orders/dead", "orders/7"} {
		simulated(t, func(t *testing.T, d *disktest.Disk) {
			b := start(t, d, Options{})
			b.configureGroup("orders", "g", "ack-wait 1s max-deliveries 1 dead-letter "+target)
			b.add("orders", "m")
			b.deliver("orders", "g", 1)
			b.do(func(tx *Tx) error { return tx.Expire(named("orders"), tx.Now()+1000) })
			d = d.AfterKill()
			time.Sleep(2 * time.Second)
			b = start(t, d, Options{})
			time.Sleep(time.Second)
			b.add("other", "kept")
			wantEqual(t, bodies(start(t, d.AfterKill(), Options{}).all("other")), "kept")
		})
	}
}

func TestRedrivenMessageDoesNotCompactANewerOneAway(t *testing.T) {
	simulated(t, func(t *testing.T, d *disktest.Disk) {
		b := start(t, d, Options{})
		b.configure("s", "retain latest")
		b.configureGroup("s", "g", "ack-wait 50ms max-deliveries 1")
		set := func(value string) {
			must(t, errorOf(b.tryAdd("s", message.AppendParts(nil, &message.Parts{Key: []byte("k"), Body: []byte(value)}))))
		}
		set("old")
		b.deliver("s", "g", 1)
		time.Sleep(time.Second)
		set("new")
		progress := Redrive{Limit: 1}
		b.do(func(tx *Tx) error { return tx.Redrive(named("s.dead"), &progress) })
		time.Sleep(time.Minute)
		wantEqual(t, bodies(b.all("s")), "new old")
	})
}
