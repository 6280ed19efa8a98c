package web

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/auth"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/web/api"
)

func listStreams(c *call, in *api.ListStreams) (list api.StreamList, err error) {
	order := map[string]func(a, b engine.Summary) int{
		"backlog": mostBackedUp, "name": byName,
		"length": func(a, b engine.Summary) int { return cmp.Or(cmp.Compare(b.Length, a.Length), byName(a, b)) },
		"bytes":  func(a, b engine.Summary) int { return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), byName(a, b)) },
	}[cmp.Or(in.Sort, "backlog")]
	if order == nil {
		return list, invalid("sort takes backlog, name, length or bytes, not %.40q", in.Sort)
	}
	streams, err := c.survey()
	if err != nil {
		return list, err
	}
	streams = slices.DeleteFunc(streams, func(s engine.Summary) bool {
		return s.Key.Namespace != namespaceOf(in.In) || in.DeadLetters && !s.DeadLetters || !matches(&in.Page, s.Key.Name)
	})
	slices.SortFunc(streams, order)
	list.Total = len(streams)
	list.Streams, err = pageOf(&in.Page, streams, showSummary)
	return list, err
}

func showSummary(s *engine.Summary) api.StreamSummary {
	kind := s.Type.String()
	if s.Queue {
		kind = "queue"
	}
	return api.StreamSummary{
		Namespace: auth.ShowNamespace(s.Key.Namespace), Name: s.Key.Name, Segment: api.Segment(s.Key.Name), Type: kind,
		Partitions: s.Partitions, Groups: s.Groups, Length: s.Length, Bytes: s.Bytes, Added: s.Added, Backlog: s.Backlog, BacklogBytes: s.BacklogBytes,
		Capacity: s.Capacity, CapacityBytes: s.CapacityBytes, Delayed: s.Delayed, Blocked: s.Blocked, SlowestGroup: s.Slowest, DeadLetters: s.DeadLetters,
	}
}

func showOption(s engine.Setting) api.Option { return api.Option(s) }

func (c *call) showStream(tx *engine.Tx, key engine.Key, maxGroups int) (api.Stream, error) {
	const pendingPerGroup = 2000
	info, err := tx.Stream(key)
	if err != nil {
		return api.Stream{}, err
	}
	shown := api.Stream{
		StreamSummary: showSummary(&info.Summary), Options: each(info.Options.Settings(), showOption), GroupList: []api.Group{},
		Counters:  each(info.Counters(), func(c engine.Counter) api.Counter { return api.Counter(c) }),
		Producers: []api.BlockedProducer{},
	}
	if !tx.May(c.user, auth.Read, key) {
		shown.SlowestGroup = ""
		return shown, nil
	}
	shown.Producers = each(info.Producers, func(p engine.BlockedProducer) api.BlockedProducer {
		return api.BlockedProducer{Name: p.Name, WaitedMs: p.Waited.Milliseconds()}
	})
	for _, name := range tx.SlowestGroups(key, maxGroups) {
		report, _ := tx.ReportOn(key, name, pendingPerGroup) // it has just been listed
		shown.GroupList = append(shown.GroupList, c.showGroup(key, &report))
	}
	return shown, nil
}

const maxGroupsShown = 100

func describeStream(c *call, in *api.StreamRef) (shown api.Stream, err error) {
	err = c.on(in, auth.Any, func(tx *engine.Tx, key engine.Key) (err error) {
		shown, err = c.showStream(tx, key, maxGroupsShown)
		return err
	})
	return shown, err
}

func settingsOf(options map[string]string) []engine.Setting {
	return each(slices.Sorted(maps.Keys(options)), func(name string) engine.Setting { return engine.Setting{Name: name, Value: options[name]} })
}

func configureStream(c *call, in *api.ConfigureStream) (api.Stream, error) {
	if err := c.on(&in.StreamRef, auth.Admin, func(tx *engine.Tx, key engine.Key) error { return tx.Configure(key, settingsOf(in.Options)) }); err != nil {
		return api.Stream{}, err
	}
	return describeStream(c, &in.StreamRef)
}

func deleteStream(c *call, in *api.StreamRef) (api.None, error) {
	return api.None{}, c.on(in, auth.Admin, func(tx *engine.Tx, key engine.Key) error {
		if _, err := tx.Stream(key); err != nil {
			return err
		}
		return tx.Delete(key)
	})
}

func purge(c *call, in *api.StreamRef) (removed api.Count, err error) {
	err = c.on(in, auth.Admin, func(tx *engine.Tx, key engine.Key) (err error) {
		if list, notList := tx.List(key); notList == nil {
			removed.Count = int64(list.Len())
			return tx.Splice(key, 0, list.Len())
		}
		removed.Count, err = tx.Trim(key, engine.Trim{By: engine.TrimToLength, References: engine.DeleteReferences})
		return err
	})
	return removed, err
}

func redrive(c *call, in *api.Redrive) (api.Count, error) {
	if in.Limit < 0 {
		return api.Count{}, invalid("limit cannot be negative")
	}
	progress := engine.Redrive{Limit: cmp.Or(in.Limit, engine.NoLimit), By: c.user}
	err := c.on(&in.StreamRef, auth.Admin, func(tx *engine.Tx, key engine.Key) error { return tx.Redrive(key, &progress) })
	return api.Count{Count: progress.Moved}, err
}
