package cli

import (
	"reflect"
	"slices"

	"github.com/sluice/sluice/internal/web/api"
)

// streamOptions and groupOptions are text, since the broker is the one to judge it.
type streamOptions struct {
	Capacity      *string `name:"capacity" placeholder:"N" help:"The most messages in the backlog, or none."`
	CapacityBytes *string `name:"capacity-bytes" placeholder:"SIZE" help:"The most bytes in the backlog, or none."`
	Overflow      *string `name:"overflow" placeholder:"block|reject|drop-new|drop-oldest" help:"What happens when the backlog is full."`
	BlockTimeout  *string `name:"block-timeout" placeholder:"DURATION" help:"How long a producer waits for room; 0 is for good."`
	Retain        *string `name:"retain" placeholder:"all|unacked|latest" help:"Keep everything, what is not acknowledged (a queue), or the newest of each key."`
	MaxAge        *string `name:"max-age" placeholder:"DURATION" help:"Remove messages at this age, read or not; or none."`
	MaxBytes      *string `name:"max-bytes" placeholder:"SIZE" help:"Remove the oldest of a partition over this size; or none."`
	MaxLen        *string `name:"max-len" placeholder:"N" help:"Remove the oldest of a partition over this length; or none."`
	Partitions    *string `name:"partitions" placeholder:"N" help:"Their number, which can only grow."`
	DedupWindow   *string `name:"dedup-window" placeholder:"DURATION" help:"How long a deduplication ID is remembered."`
	Durability    *string `name:"durability" placeholder:"sync|async" help:"With async, a crash can undo the latest changes."`
	Type          *string `name:"type" placeholder:"stream|list" help:"What to create."`
}

type groupOptions struct {
	AckWait       *string `name:"ack-wait" placeholder:"DURATION" help:"Redeliver what is not acknowledged in this time."`
	Backoff       *string `name:"backoff" placeholder:"DURATION" help:"The pause before the first retry, which then doubles."`
	BackoffMax    *string `name:"backoff-max" placeholder:"DURATION" help:"The longest pause."`
	MaxDeliveries *string `name:"max-deliveries" placeholder:"N" help:"Make a dead letter of a message after this many attempts."`
	DeadLetter    *string `name:"dead-letter" placeholder:"STREAM" help:"Where dead letters go, in place of <stream>.dead."`
	Order         *string `name:"order" placeholder:"none|key" help:"With key, each key has one message in flight."`
	Rate          *string `name:"rate" placeholder:"N" help:"The most deliveries a second."`
	MaxInFlight   *string `name:"max-in-flight" placeholder:"N" help:"The most messages in consumers' hands."`
}

// given is the options whose flags were set.
func given[Options streamOptions | groupOptions](options Options) map[string]string {
	values := make(map[string]string)
	for field, value := range reflect.ValueOf(options).Fields() {
		if !value.IsNil() {
			values[field.Tag.Get("name")] = value.Elem().String()
		}
	}
	return values
}

const noValue = "none"

func optionOf(options []api.Option, name string) string {
	if i := slices.IndexFunc(options, func(o api.Option) bool { return o.Name == name }); i >= 0 {
		return options[i].Value
	}
	return noValue
}

func showOptions(p *page, options []api.Option) {
	p.linef("")
	p.row("OPTION", "VALUE")
	for _, o := range options {
		p.row(o.Name, o.Value)
	}
}

func createdOrUpdated(isNew bool) string {
	if isNew {
		return "Created"
	}
	return "Updated"
}
