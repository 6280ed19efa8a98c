//go:build linux && root

package disks

import (
	"errors"
	"fmt"
	"strconv"
	"sync"

	"github.com/sluice/sluice/interop/wire"
)

// An order's serial number decides its body and what a worker does with it.
type order int

type fate int

const (
	acknowledge fate = iota
	invoice          // acknowledge it and add to "invoices", in one transaction
	keepPending
)

func (o order) fate() fate { return fate(o % 3) }

func (o order) body() string {
	if o%16 == 0 {
		return body(int(o), 40_000)
	}
	return body(int(o), 100+int(o%400))
}

func parseOrder(entry wire.Value) (id string, o order) {
	serial, _ := strconv.Atoi(entry.Items[1].Field("order").Text) // no order is 0
	return entry.Items[0].Text, order(serial)
}

// A ledger holds everything that the server has told its clients.
type ledger struct {
	mu        sync.Mutex
	last      order
	ids       map[order]string
	delivered map[order]bool
	acked     map[order]bool
}

func newLedger() *ledger {
	return &ledger{ids: map[order]string{}, delivered: map[order]bool{}, acked: map[order]bool{}}
}

func (l *ledger) record(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}

func (l *ledger) acknowledgements() (count int) {
	l.record(func() { count = len(l.acked) })
	return count
}

// errRefused marks an error reply, which a power cut does not explain.
var errRefused = errors.New("refused")

// produce adds orders, that many at a time, until the connection fails.
func (l *ledger) produce(conn *wire.Conn, batch int) error {
	for {
		var first order
		l.record(func() { first, l.last = l.last+1, l.last+order(batch) })
		var adds []wire.Command
		for o := first; o < first+order(batch); o++ {
			adds = append(adds, wire.Command{"XADD", "orders", "*", "order", strconv.Itoa(int(o)), "body", o.body()})
		}
		replies, err := conn.Pipeline(adds...)
		for i, reply := range replies {
			if reply.Kind != wire.Bulk {
				return fmt.Errorf("XADD %w: %s", errRefused, reply)
			}
			l.record(func() { l.ids[first+order(i)] = reply.Text })
		}
		if err != nil {
			return err
		}
	}
}

// work takes orders and deals them their fates until the connection fails.
func (l *ledger) work(conn *wire.Conn, consumer string) error {
	for {
		reply, err := conn.Do("XREADGROUP", "GROUP", "billing", consumer, "COUNT", "64", "BLOCK", "0", "STREAMS", "orders", ">")
		if reply.Kind == wire.Error {
			return fmt.Errorf("%w: %w", errRefused, err)
		}
		if err != nil {
			return err
		}
		if err := l.settle(conn, delivered(reply)); err != nil {
			return err
		}
	}
}

func (l *ledger) settle(conn *wire.Conn, entries []wire.Value) error {
	var commands []wire.Command
	settles := map[int]order{} // by the index of the reply that confirms it
	for _, entry := range entries {
		id, o := parseOrder(entry)
		l.record(func() { l.ids[o], l.delivered[o] = id, true })
		ack := wire.Command{"XACK", "orders", "billing", id}
		switch o.fate() {
		case acknowledge:
			commands = append(commands, ack)
		case invoice:
			add := wire.Command{"XADD", "invoices", "*", "order", strconv.Itoa(int(o))}
			commands = append(commands, wire.Command{"MULTI"}, ack, add, wire.Command{"EXEC"})
		case keepPending:
			continue
		}
		settles[len(commands)-1] = o
	}
	replies, err := conn.Pipeline(commands...)
	for i, reply := range replies {
		o, ok := settles[i]
		if !ok {
			continue
		}
		if reply.Int() != 1 && (len(reply.Items) != 2 || reply.Items[0].Int() != 1) {
			return fmt.Errorf("XACK %w: %s", errRefused, reply)
		}
		l.record(func() { l.acked[o] = true })
	}
	return err
}
