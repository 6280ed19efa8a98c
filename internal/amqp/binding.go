package amqp

import (
	"cmp"

	"github.com/sluice/sluice/internal/amqp/wire"
	"github.com/sluice/sluice/internal/auth"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/engine/routing"
	"github.com/sluice/sluice/internal/table"
)

// checkBinding takes a binding for reading from one end and writing to the other. Since it
// also fills a queue that others may use, that needs more than the right to read it.
func (c *conn) checkBinding(tx *engine.Tx, b *engine.Binding) error {
	if b.ToExchange {
		return cmp.Or(c.check(auth.Read, b.From), c.check(auth.Write, b.To))
	}
	return cmp.Or(c.check(auth.Read, b.From), tx.CheckQueue(c.session, auth.Write, b.To))
}

func readExchangeBinding(r *wire.Reader) (b engine.Binding, noWait bool, err error) {
	r.Short()
	b = engine.Binding{ToExchange: true, To: readName(r), From: readName(r), Key: string(r.ShortString())}
	flags(r, &noWait)
	b.Arguments = string(r.Table().Canonical())
	return b, noWait, cmp.Or(malformed(r), notDefault(b.From, b.To))
}

func (ch *channel) exchangeBind(r *wire.Reader) error {
	b, noWait, err := readExchangeBinding(r)
	if err == nil {
		err = ch.conn.bind(&b)
	}
	ch.acknowledge(wire.ExchangeBindOk, noWait || err != nil)
	return err
}

func (ch *channel) exchangeUnbind(r *wire.Reader) error {
	b, noWait, err := readExchangeBinding(r)
	if err == nil {
		err = ch.conn.unbind(&b)
	}
	ch.acknowledge(wire.ExchangeUnbindOk, noWait || err != nil)
	return err
}

func (ch *channel) readQueueBinding(r *wire.Reader, noWait ...*bool) (b engine.Binding, err error) {
	r.Short()
	b = engine.Binding{To: readName(r), From: readName(r), Key: string(r.ShortString())}
	if len(noWait) > 0 {
		flags(r, noWait...)
	}
	if b.Arguments = string(r.Table().Canonical()); b.To == "" && b.Key == "" {
		b.Key = ch.lastQueue
	}
	b.To, err = ch.orLastQueue(b.To)
	return b, cmp.Or(malformed(r), err, notDefault(b.From))
}

func (ch *channel) queueBind(r *wire.Reader) error {
	var noWait bool
	b, err := ch.readQueueBinding(r, &noWait)
	if err == nil {
		err = ch.conn.bind(&b)
	}
	ch.acknowledge(wire.QueueBindOk, noWait || err != nil)
	return err
}

func (ch *channel) queueUnbind(r *wire.Reader) error {
	b, err := ch.readQueueBinding(r)
	if err == nil {
		err = ch.conn.unbind(&b)
	}
	ch.acknowledge(wire.QueueUnbindOk, err != nil)
	return err
}

func (c *conn) bind(b *engine.Binding) error {
	return c.do(func(tx *engine.Tx) error {
		from, err := tx.Exchange(c.key(b.From))
		if err = cmp.Or(c.checkBinding(tx, b), err); err != nil {
			return c.about("", b.From, err)
		}
		if err := routing.CheckArguments(from.Kind, table.Table(b.Arguments)); err != nil {
			return fault(wire.PreconditionFailed, "%v", err)
		}
		if err = tx.Bind(c.session, *b); engine.IsRetry(err) {
			return err
		}
		return c.about(b.To, b.To, err)
	})
}

func (c *conn) unbind(b *engine.Binding) error {
	return c.do(func(tx *engine.Tx) error {
		err := c.checkBinding(tx, b)
		if err == nil {
			tx.Unbind(c.session, *b)
		}
		return err
	})
}
