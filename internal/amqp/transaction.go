package amqp

import (
	"errors"

	"github.com/sluice/sluice/internal/amqp/wire"
	"github.com/sluice/sluice/internal/engine"
)

// transaction is what a channel has done since its last commit.
type transaction struct {
	step engine.Step
	// settled is the deliveries of the step's settlements, which a rollback gives back.
	settled []delivery
	charged int
}

func (ch *channel) txSelect(*wire.Reader) error {
	if ch.confirming {
		return fault(wire.PreconditionFailed, "cannot switch from confirm to tx mode")
	}
	if ch.transaction == nil {
		ch.transaction = &transaction{step: engine.Step{Atomic: true}}
	}
	ch.reply(wire.TxSelectOk).End()
	return nil
}

func (t *transaction) settle(deliveries []delivery, verdict engine.Verdict) {
	if len(deliveries) == 0 {
		return
	}
	settlements := t.step.Settlements
	if n := len(settlements); n == 0 || settlements[n-1].Verdict != verdict {
		settlements = append(settlements, engine.Settlement{Verdict: verdict})
	}
	last := &settlements[len(settlements)-1]
	last.Receipts, t.step.Settlements, t.settled = appendReceipts(last.Receipts, deliveries), settlements, append(t.settled, deliveries...)
}

// publishInTransaction takes over the charge for the payload.
func (ch *channel) publishInTransaction(p *engine.Publication) error {
	c, t := ch.conn, ch.transaction
	t.step.Publications, t.charged = append(t.step.Publications, *p), t.charged+cap(p.Payload)
	extra := int(weight(p)) - len(p.Payload)
	if err := c.buffer(extra); err != nil {
		return err
	}
	if t.charged += extra; ch.state != open {
		ch.clearTransaction()
		return nil
	}
	if err := c.engine.CheckBatchSize(len(t.step.Publications), int64(t.charged)); err != nil {
		return err
	}
	exchange := string(p.Payload.Letter("").Exchange)
	if exchange == "" {
		return nil
	}
	if err := c.runBatch(); err != nil {
		return err
	}
	defer c.pushEvents()
	return c.about("", exchange, c.do(func(tx *engine.Tx) error { return tx.CheckPublish(c.session, exchange) }))
}

func (ch *channel) clearTransaction() {
	if t := ch.transaction; t != nil {
		ch.conn.unbuffer(t.charged)
		*t = transaction{step: engine.Step{Atomic: true}}
	}
}

func errNotTransactional() error {
	return fault(wire.PreconditionFailed, "channel is not transactional")
}

func stepWeight(step *engine.Step) (size int64) {
	for i := range step.Publications {
		size += weight(&step.Publications[i])
	}
	return size
}

func (ch *channel) txCommit(*wire.Reader) error {
	t := ch.transaction
	if t == nil {
		return errNotTransactional()
	}
	defer ch.clearTransaction()
	err := ch.conn.do(func(tx *engine.Tx) error { return tx.Perform(ch.engine, &t.step) })
	if errors.Is(err, engine.ErrMustWait) {
		ch.beginWait(stepWeight(&t.step), err)
		return nil
	}
	return ch.answerCommit(&t.step, err)
}

func (ch *channel) answerCommit(step *engine.Step, err error) error {
	if errors.Is(err, engine.ErrNoExchange) || errors.Is(err, engine.ErrInternalExchange) {
		err = fault(wire.NotFound, "an exchange of the transaction has been deleted")
	}
	if err != nil {
		e := asException(err)
		e.text = "nothing was committed: " + e.text
		return e.during(wire.TxCommit)
	}
	for i := range step.Publications {
		ch.returnIfUnroutable(&step.Publications[i])
	}
	ch.reply(wire.TxCommitOk).End()
	return nil
}

func (ch *channel) txRollback(*wire.Reader) error {
	if ch.transaction == nil {
		return errNotTransactional()
	}
	ch.unacked.restore(ch.transaction.settled)
	ch.clearTransaction()
	ch.reply(wire.TxRollbackOk).End()
	return nil
}
