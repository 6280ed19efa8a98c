package differential

import (
	"github.com/sluice/sluice/interop/wire"
)

// A client is one connection, which returns replies ready for comparing.
type client struct {
	*wire.Conn
	id       string
	families []family
	probeLag bool
	// queued holds every request that got QUEUED; EXEC answers the last ones.
	queued []request
	// waiting holds the requests whose replies the script has yet to take.
	waiting []request
}

type request struct {
	command wire.Command
	probe   bool
}

func (c *client) exchange(commands []wire.Command) ([]wire.Value, error) {
	var requests []request
	var sent []wire.Command
	for _, command := range commands {
		requests, sent = append(requests, request{command: command}), append(sent, command)
		if probe, ok := lagProbe(command); ok && c.probeLag {
			requests, sent = append(requests, request{command: probe, probe: true}), append(sent, probe)
		}
	}
	replies, err := c.Pipeline(sent...)
	return c.digest(requests, replies), err
}

// digest folds the replies to probes into the ones before them and relaxes the rest.
func (c *client) digest(requests []request, replies []wire.Value) []wire.Value {
	var digested []wire.Value
	for i, reply := range replies {
		r := requests[i]
		if reply.Kind == wire.Status && reply.Text == "QUEUED" {
			c.queued = append(c.queued, r)
		}
		if r.probe {
			continue
		}
		if i+1 < len(replies) && requests[i+1].probe {
			setExactLag(reply, replies[i+1])
		}
		if first := len(c.queued) - len(reply.Items); named(r.command, "EXEC") && first >= 0 {
			reply.Items = c.digest(c.queued[first:], reply.Items)
		}
		for _, f := range c.families {
			if f.relax != nil {
				f.relax(r.command, &reply)
			}
		}
		digested = append(digested, reply)
	}
	return digested
}
