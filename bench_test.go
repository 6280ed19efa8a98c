package sluice_test

import (
	"testing"

	"github.com/sluice/sluice"
)

// BenchmarkBatches is for profiling. The figures in the docs come from the bench module.
func BenchmarkBatches(b *testing.B) {
	const size = 256
	broker, err := sluice.OpenMemory()
	must(b, err)
	defer func() { must(b, broker.Close()) }()
	s := broker.Stream("s")
	must(b, s.Configure(b.Context(), sluice.Retain(sluice.Unacked)))
	messages := make([]sluice.Message, size)
	for i := range messages {
		messages[i].Body = make([]byte, 100)
	}
	ahead := make(chan struct{}, 16)
	go func() {
		for sent := 0; sent < b.N; sent += size {
			ahead <- struct{}{}
			if _, err := s.PublishBatch(b.Context(), messages); err != nil {
				b.Error(err)
			}
		}
	}()
	received := 0
	for batch, err := range s.Group("g").Batches(b.Context(), size) {
		must(b, err)
		must(b, batch.Ack(b.Context()))
		<-ahead
		if received += len(batch); received >= b.N {
			break
		}
	}
}
