package web

import (
	"slices"
	"time"

	"github.com/sluice/sluice/internal/auth"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/web/api"
)

func overview(c *call, _ *api.None) (o api.Overview, err error) {
	const maxStreams, maxGroups = 10, 3
	streams, err := c.survey()
	if err != nil {
		return o, err
	}
	t := totalsOf(streams)
	o = api.Overview{
		Version: c.options.Version, User: c.user.Name, Now: time.Now().UTC(), StartedAt: c.started.UTC(), Attention: []api.Stream{},
		Streams: len(streams), Messages: t.messages, Backlog: t.backlog, Blocked: t.blocked, DeadLetters: t.deadLetters,
	}
	streams = slices.DeleteFunc(streams, func(s engine.Summary) bool { return toWorkOff(&s) == 0 && s.Blocked == 0 })
	streams = worst(streams, maxStreams)
	err = c.commit(func(tx *engine.Tx) error {
		o.Namespaces = each(slices.DeleteFunc(tx.Namespaces(), func(name string) bool { return c.user.CheckEnter(name) != nil }), auth.ShowNamespace)
		for _, s := range streams {
			if shown, err := c.showStream(tx, s.Key, maxGroups); err == nil { // or else it has gone since
				o.Attention = append(o.Attention, shown)
			}
		}
		if c.user.CheckEverywhere(auth.Read) == nil {
			o.System = c.system(tx.Stats())
		}
		return nil
	})
	if o.System != nil {
		o.System.Connections, o.System.History = len(c.connections()), c.history.all()
	}
	return o, err
}

func (s *Server) system(stats engine.Stats) *api.System {
	memory := s.engine.Memory()
	shown := &api.System{
		InMemory: stats.InMemory, MemoryUsed: memory.Used(), MemoryBudget: memory.Limit(), SegmentBytes: stats.SegmentBytes,
		Unroutable: stats.Unroutable, Problems: []string{},
	}
	if stats.DiskFull {
		shown.Problems = append(shown.Problems, engine.ErrDiskFull.Error())
	}
	if stats.MemoryFull {
		shown.Problems = append(shown.Problems, engine.ErrNoMemory.Error())
	}
	if stats.CheckpointErr != nil {
		shown.Problems = append(shown.Problems, "checkpoints fail: "+stats.CheckpointErr.Error())
	}
	return shown
}
