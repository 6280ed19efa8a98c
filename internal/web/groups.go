package web

import (
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/auth"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/web/api"
)

// timeOf takes 0 for never.
func timeOf(at message.Millis) time.Time {
	if at == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(at)).UTC()
}

func showPending(p engine.PendingAt) api.Pending {
	return api.Pending{
		Ref: api.Ref{Partition: p.Partition, ID: p.ID.String()}, Offset: uint64(p.Offset),
		Deliveries: p.Deliveries, Consumer: p.Consumer, DeliveredAt: timeOf(p.DeliveredAt),
	}
}

func (c *call) showGroup(key engine.Key, r *engine.GroupReport) api.Group {
	slices.SortFunc(r.Consumers, func(a, b engine.ConsumerInfo) int { return strings.Compare(a.Name, b.Name) })
	g := api.Group{
		Name: r.Name, Segment: api.Segment(r.Name), Options: each(r.Options.Settings(), showOption),
		Lag: r.Waiting, Deferred: r.Deferred, Pending: r.Pending, InFlight: r.InFlight, Skipped: r.Skipped, DeadLettered: r.DeadLettered,
		ConsumerCount: r.ConsumerCount, Failing: each(r.Failing, showPending),
		Consumers: each(r.Consumers, func(u engine.ConsumerInfo) api.Consumer {
			return api.Consumer{Name: u.Name, Pending: u.Pending, SeenAt: timeOf(u.SeenAt), ActiveAt: timeOf(u.ActiveAt)}
		}),
	}
	if c.user.May(auth.Any, key.Namespace, r.DeadLetterStream) {
		g.DeadLetterStream = r.DeadLetterStream
	}
	if r.DeadLetterErr != nil {
		g.DeadLetterError = r.DeadLetterErr.Error()
	}
	if r.Oldest != nil {
		g.Oldest = new(showPending(*r.Oldest))
	}
	return g
}

func describeGroup(c *call, in *api.GroupRef) (shown api.Group, err error) {
	const pendingLookedAt = 100_000
	err = c.on(&in.StreamRef, auth.Read, func(tx *engine.Tx, key engine.Key) error {
		report, err := tx.ReportOn(key, in.Group, pendingLookedAt)
		shown = c.showGroup(key, &report)
		return err
	})
	return shown, err
}

func configureGroup(c *call, in *api.ConfigureGroup) (api.Group, error) {
	settings := settingsOf(in.Options)
	if err := c.on(&in.StreamRef, auth.Admin, func(tx *engine.Tx, key engine.Key) error {
		if err := tx.CheckGroupSettings(c.user, key, in.Group, settings); err != nil {
			return err
		}
		return tx.ConfigureGroup(key, in.Group, settings)
	}); err != nil {
		return api.Group{}, err
	}
	return describeGroup(c, &in.GroupRef)
}

func deleteGroup(c *call, in *api.GroupRef) (api.None, error) {
	return api.None{}, c.on(&in.StreamRef, auth.Admin, func(tx *engine.Tx, key engine.Key) error { return tx.DestroyGroup(key, in.Group) })
}

func inPartition(key engine.Key, partition *int) engine.Key {
	if partition == nil {
		return key
	}
	return key.Partition(*partition)
}

func seekGroup(c *call, in *api.Seek) (api.Group, error) {
	if in.To == "" {
		return api.Group{}, invalid("to is missing")
	}
	start, err := parseStart("to", in.To)
	if err == nil {
		err = c.on(&in.StreamRef, auth.Admin, func(tx *engine.Tx, key engine.Key) error {
			return tx.MoveGroup(inPartition(key, in.Partition), in.Group, engine.GroupPosition{Start: &start, Read: engine.UnknownCount})
		})
	}
	if err != nil {
		return api.Group{}, err
	}
	return describeGroup(c, &in.GroupRef)
}

func deleteConsumer(c *call, in *api.DeleteConsumer) (api.None, error) {
	return api.None{}, c.on(&in.StreamRef, auth.Admin, func(tx *engine.Tx, key engine.Key) error {
		return tx.EndConsumer(key, engine.Consumer{Group: in.Group, Name: in.Consumer})
	})
}
