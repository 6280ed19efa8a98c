//go:build linux && root

package disks

import (
	"testing"

	"github.com/sluice/sluice/interop/wire"
)

// faults counts broken promises by kind.
type faults map[string]int

const lostMessage = "confirmed message is missing"

func (f faults) count(kind string, happened bool) {
	if happened {
		f[kind]++
	}
}

// audit compares the server's state with the ledger. A request that got no
// reply may or may not have taken effect, but never in part.
func (l *ledger) audit(t *testing.T, conn *wire.Conn) faults {
	invoices := map[order]int{}
	eachEntry(t, conn, "invoices", func(entry wire.Value) {
		_, o := parseOrder(entry)
		invoices[o]++
	})
	pending := map[string]bool{}
	for _, row := range do(t, conn, "XPENDING", "orders", "billing", "-", "+", "100000000").Items {
		pending[row.Items[0].Text] = true
	}
	cursor := do(t, conn, "XINFO", "GROUPS", "orders").Items[0].Field("last-delivered-id").Text

	f := faults{}
	stored := map[order]string{}
	handedOut := cursor != "0-0"
	eachEntry(t, conn, "orders", func(entry wire.Value) {
		id, o := parseOrder(entry)
		settled := handedOut && !pending[id]
		f.count("message is damaged", entry.Items[1].Field("body").Text != o.body())
		f.count("message is stored twice", stored[o] != "")
		f.count("delivery is forgotten", l.delivered[o] && !handedOut)
		f.count("acknowledgement is forgotten", l.acked[o] && !settled)
		f.count("message is settled though nobody acknowledged it", settled && (!l.delivered[o] || o.fate() == keepPending))
		f.count("message is pending though not delivered", pending[id] && !handedOut)
		wantInvoices := 0
		if settled && o.fate() == invoice {
			wantInvoices = 1
		}
		f.count("transaction is torn", invoices[o] != wantInvoices)

		stored[o] = id
		delete(invoices, o)
		delete(pending, id)
		handedOut = handedOut && id != cursor
	})
	for o, id := range l.ids {
		f.count(lostMessage, stored[o] != id)
	}
	f.count("cursor, invoices or pending entries name missing messages", handedOut || len(invoices)+len(pending) > 0)
	return f
}

func eachEntry(t *testing.T, conn *wire.Conn, stream string, visit func(wire.Value)) {
	for start := "-"; ; {
		page := do(t, conn, "XRANGE", stream, start, "+", "COUNT", "1000").Items
		if len(page) == 0 {
			return
		}
		for _, entry := range page {
			visit(entry)
		}
		start = "(" + page[len(page)-1].Items[0].Text
	}
}
