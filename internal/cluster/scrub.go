package cluster

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/pause"
)

// keepScrubbing reads every stored message now and then, so that damage is found while the others still have a copy.
func (r *replica) keepScrubbing(ctx context.Context, e *engine.Engine) {
	const first, every = 10 * time.Second, 24 * time.Hour
	for pause.For(ctx, max(first, time.Until(r.scrubbedAt.Add(every)))) {
		snapshot, err := e.Snapshot(ctx)
		if err != nil {
			continue
		}
		for _, f := range snapshot.Files {
			if err = snapshot.Copy(&slowSink{ctx: ctx}, f.Name); err != nil {
				break
			}
		}
		if snapshot.Release(); errors.Is(err, disk.ErrDamaged) {
			r.noteDamage(err)
		}
		if ctx.Err() == nil {
			r.scrubbedAt = time.Now()
		}
	}
}

// slowSink discards 100 MB a second.
type slowSink struct {
	ctx  context.Context
	owed int
}

func (s *slowSink) Write(data []byte) (int, error) {
	const perMillisecond = 100_000
	if s.owed += len(data); s.owed >= 10*perMillisecond {
		if !pause.For(s.ctx, time.Duration(s.owed/perMillisecond)*time.Millisecond) {
			return 0, io.ErrClosedPipe
		}
		s.owed = 0
	}
	return len(data), nil
}
