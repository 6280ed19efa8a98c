package amqp

import (
	"cmp"
	"strings"

	"github.com/sluice/sluice/internal/amqp/wire"
	"github.com/sluice/sluice/internal/auth"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/engine/routing"
	"github.com/sluice/sluice/internal/table"
)

const reservedPrefix = "amq."

// readName drops line breaks, as RabbitMQ does.
func readName(r *wire.Reader) string {
	name := string(r.ShortString())
	return strings.ReplaceAll(strings.ReplaceAll(name, "\n", ""), "\r", "")
}

func (c *conn) key(name string) engine.Key {
	return engine.Key{Namespace: c.session.Namespace, Name: name}
}

func (c *conn) check(right auth.Right, name string) error {
	return c.visit.User().Check(right, c.session.Namespace, name)
}

func notDefault(exchanges ...string) error {
	for _, name := range exchanges {
		if name == "" {
			return fault(wire.AccessRefused, "operation not permitted on the default exchange")
		}
	}
	return nil
}

func notReserved(kind, name string) error {
	if strings.HasPrefix(name, reservedPrefix) {
		return fault(wire.AccessRefused, "%s name '%s' contains reserved prefix 'amq.*'", kind, name)
	}
	return nil
}

func (ch *channel) exchangeDeclare(r *wire.Reader) error {
	var options engine.ExchangeOptions
	var passive, noWait bool
	_, name, kind := r.Short(), readName(r), string(r.ShortString())
	flags(r, &passive, &options.Durable, &options.AutoDelete, &options.Internal, &noWait)
	c, arguments := ch.conn, r.Table()
	err := cmp.Or(malformed(r), notDefault(name), c.check(auth.Any, name))
	if err == nil && !passive {
		err = exchangeOptions(&options, c.exchangeName(name), kind, arguments)
	}
	if err != nil {
		return err
	}
	if err := c.do(func(tx *engine.Tx) error {
		switch current, err := tx.Exchange(c.key(name)); {
		case passive:
			return err
		case err == nil:
			return sameExchange(c.exchangeName(name), &options, &current.ExchangeOptions)
		}
		err := cmp.Or(notReserved("exchange", name), c.check(auth.Admin, name))
		// It takes what its alternate's bindings match, as a binding to that would.
		if err == nil && options.HasAlternate {
			err = c.check(auth.Write, options.Alternate)
		}
		if err != nil {
			return err
		}
		return tx.DeclareExchange(c.key(name), options)
	}); err != nil {
		return c.about("", name, err)
	}
	ch.acknowledge(wire.ExchangeDeclareOk, noWait)
	return nil
}

func exchangeOptions(o *engine.ExchangeOptions, what, kind string, given table.Table) error {
	a := arguments{Table: given, what: what}
	// Every exchange honours x-delay, so this one is like any other.
	if kind == "x-delayed-message" {
		var named bool
		if kind, named = a.text("x-delayed-type"); !named {
			a.refuse("x-delayed-type", "it must name the type of the exchange")
		}
	}
	o.Alternate, o.HasAlternate = a.name("alternate-exchange")
	var known bool
	if o.Kind, known = routing.ParseKind(kind); !known && a.err == nil {
		return fault(wire.PreconditionFailed, "unknown exchange type '%s'", kind)
	}
	o.Arguments = string(given.Canonical())
	return a.err
}

func sameExchange(what string, received, current *engine.ExchangeOptions) error {
	switch {
	case received.Kind != current.Kind:
		return inequivalent("type", what, received.Kind, current.Kind)
	case received.Durable != current.Durable:
		return inequivalent("durable", what, received.Durable, current.Durable)
	case received.AutoDelete != current.AutoDelete:
		return inequivalent("auto_delete", what, received.AutoDelete, current.AutoDelete)
	case received.Internal != current.Internal:
		return inequivalent("internal", what, received.Internal, current.Internal)
	}
	return sameArguments(what, table.Table(received.Arguments), table.Table(current.Arguments), "alternate-exchange")
}

func (ch *channel) exchangeDelete(r *wire.Reader) error {
	var ifUnused, noWait bool
	c, _, name := ch.conn, r.Short(), readName(r)
	flags(r, &ifUnused, &noWait)
	if err := cmp.Or(malformed(r), notDefault(name), notReserved("exchange", name), c.check(auth.Admin, name)); err != nil {
		return err
	}
	if err := c.do(func(tx *engine.Tx) error {
		if info, _ := tx.Exchange(c.key(name)); ifUnused && info.Bindings > 0 {
			return fault(wire.PreconditionFailed, "%s in use", c.exchangeName(name))
		}
		tx.DeleteExchange(c.key(name))
		return nil
	}); err != nil {
		return err
	}
	ch.acknowledge(wire.ExchangeDeleteOk, noWait)
	return nil
}
