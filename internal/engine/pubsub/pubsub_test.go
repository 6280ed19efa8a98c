package pubsub

import "testing"

type budget struct{ used, limit int64 }

func (b *budget) TryCharge(n int64) bool {
	if b.used+n > b.limit {
		return false
	}
	b.used += n
	return true
}

func (b *budget) Release(n int64) { b.used -= n }

func TestStalledSubscribersStayWithinTheBudget(t *testing.T) {
	memory := &budget{limit: 8 << 20}
	h := New(memory)
	subscribers := make([]*Subscriber, 20)
	for i := range subscribers {
		subscribers[i] = &Subscriber{Wake: func() {}, Evict: func() {}}
		h.Subscribe(subscribers[i], Channel, "c")
	}
	reader, received := subscribers[0], 0
	for range 20_000 {
		if _, err := h.Publish(Channel, "c", make([]byte, 32)); err != nil {
			t.Fatal(err)
		}
		received += len(h.Take(reader, nil))
	}
	for _, s := range subscribers {
		h.Leave(s)
	}
	if received != 20_000 || h.Evicted == 0 || memory.used != 0 {
		t.Errorf("received %d, evicted %d, and %d bytes stay charged", received, h.Evicted, memory.used)
	}
}
