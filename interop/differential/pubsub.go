package differential

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/interop/wire"
)

var subscriberFields = regexp.MustCompile(`\b(flags|sub|psub|ssub)=\S*`)

// Only written scripts subscribe, since they know how many replies to take.
func pubSubFamily() family {
	return family{relax: func(c wire.Command, reply *wire.Value) {
		switch {
		case len(c) < 2 || reply.Kind == wire.Error:
		case named(c, "PUBSUB") && named(c[1:], "CHANNELS", "SHARDCHANNELS"):
			sortItems(reply)
		case named(c, "CLIENT") && named(c[1:], "INFO", "LIST"):
			reply.Text = strings.Join(subscriberFields.FindAllString(reply.Text, -1), " ")
		}
	}}
}

// inAnyOrder joins replies that Redis sends in the order of a hash table. The
// count that ends a confirmation goes with its place, not with its channel.
func inAnyOrder(replies []wire.Value) wire.Value {
	var counts []wire.Value
	for i, reply := range replies {
		if last := len(reply.Items) - 1; last >= 0 && reply.Items[last].Kind == wire.Integer {
			counts = append(counts, reply.Items[last])
			replies[i].Items = reply.Items[:last]
		}
	}
	slices.SortFunc(replies, func(a, b wire.Value) int { return strings.Compare(a.String(), b.String()) })
	return wire.Value{Kind: wire.Array, Items: slices.Concat(replies, counts)}
}
