package amqp

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/amqp/wire"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/table"
	"github.com/sluice/sluice/internal/units"
)

const (
	ownPrefix = "x-sluice-"
	// quorumDeliveryLimit is RabbitMQ's default.
	quorumDeliveryLimit = 20
)

// queueKinds is in the order of engine.QueueKind.
func queueKinds() []string { return []string{"classic", "quorum", "stream"} }

func queueOptions(d *engine.Declaration, what string, given table.Table) error {
	a := arguments{Table: given, what: what}
	d.Arguments = string(given.Canonical())
	d.Kind = engine.QueueKind(a.choice("x-queue-type", queueKinds()...))
	d.TTL, d.Expires = a.number("x-message-ttl", 0, maxTTL), a.number("x-expires", 1, maxTTL)
	d.MaxLength, d.MaxBytes = a.number("x-max-length", 0, math.MaxInt64), a.number("x-max-length-bytes", 0, math.MaxInt64)
	d.Overflow = engine.QueueOverflow(a.choice("x-overflow", "drop-head", "reject-publish", "reject-publish-dlx"))
	d.MaxPriority = uint8(a.number("x-max-priority", 0, math.MaxUint8).N)
	d.SingleActive = a.flag("x-single-active-consumer")
	d.DeadExchange, d.DeadLetters = a.name("x-dead-letter-exchange")
	if d.DeadKey, d.Rerouted = a.name("x-dead-letter-routing-key"); d.Rerouted && !d.DeadLetters {
		a.refuse("x-dead-letter-routing-key", "it needs an x-dead-letter-exchange")
	}
	// By default a message is given up only where that does not lose it.
	if d.DeliveryLimit = a.number("x-delivery-limit", math.MinInt64, math.MaxInt64); !d.DeliveryLimit.Set && d.Kind == engine.QueueQuorum && d.DeadLetters {
		d.DeliveryLimit = engine.Bound{N: quorumDeliveryLimit, Set: true}
	} else if d.DeliveryLimit.N < 0 {
		d.DeliveryLimit = engine.Bound{}
	}
	// These two change nothing: every message is on disk, and every dead letter moves atomically.
	a.choice("x-queue-mode", "default", "lazy")
	a.choice("x-dead-letter-strategy", "at-most-once", "at-least-once")
	for name, value := range given.All() {
		if option, ours := strings.CutPrefix(string(name), ownPrefix); ours {
			d.Settings = append(d.Settings, engine.Setting{Name: option, Value: string(value.AppendText(nil))})
		}
	}
	if d.Kind == engine.QueueClassic {
		return a.err
	}
	kind := queueKinds()[d.Kind]
	if a.forbid(kind, "x-max-priority", "x-queue-mode"); d.Kind == engine.QueueLog {
		streamOptions(d, &a)
	}
	if a.err == nil && (!d.Durable || d.Exclusive || d.AutoDelete || d.Private) {
		return fault(wire.PreconditionFailed, "invalid property for %s: a %s queue must be durable and named, and cannot be exclusive or auto-delete", what, kind)
	}
	return a.err
}

// streamOptions turns the limits of a stream queue into retention.
func streamOptions(d *engine.Declaration, a *arguments) {
	a.forbid("stream", "x-message-ttl", "x-expires", "x-max-length", "x-overflow", "x-dead-letter-exchange", "x-single-active-consumer", "x-delivery-limit")
	if text, given := a.text("x-max-age"); given {
		d.Retention = append(d.Retention, engine.Setting{Name: "max-age", Value: units.FormatDuration(a.interval("x-max-age", text))})
	}
	if d.MaxBytes.N > 0 {
		d.Retention = append(d.Retention, engine.Setting{Name: "max-bytes", Value: strconv.FormatInt(d.MaxBytes.N, 10)})
	}
	d.MaxBytes = engine.Bound{}
}

// sameQueue lets a declaration leave out Sluice's own options, so that only one program has to know of them.
func sameQueue(what string, received, current *engine.QueueOptions) error {
	switch {
	case received.Exclusive != current.Exclusive:
		return engine.ErrLocked
	case received.Durable != current.Durable:
		return inequivalent("durable", what, received.Durable, current.Durable)
	case received.AutoDelete != current.AutoDelete:
		return inequivalent("auto_delete", what, received.AutoDelete, current.AutoDelete)
	case received.Kind != current.Kind:
		return inequivalent("x-queue-type", what, queueKinds()[received.Kind], queueKinds()[current.Kind])
	}
	names := []string{
		"x-expires", "x-message-ttl", "x-dead-letter-exchange", "x-dead-letter-routing-key", "x-max-length", "x-max-length-bytes",
		"x-max-priority", "x-overflow", "x-queue-mode", "x-single-active-consumer", "x-delivery-limit", "x-max-age",
	}
	given := table.Table(received.Arguments)
	for name := range given.All() {
		if strings.HasPrefix(string(name), ownPrefix) {
			names = append(names, string(name))
		}
	}
	// Each name costs a search of both tables, and a canonical table has its repeats side by side.
	return sameArguments(what, given, table.Table(current.Arguments), slices.Compact(names)...)
}
