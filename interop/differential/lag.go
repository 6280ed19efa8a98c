package differential

import (
	"slices"
	"strconv"

	"github.com/sluice/sluice/interop/wire"
)

// Redis estimates a group's lag and sometimes gives up; Sluice's is exact. So
// Redis gets a probe after each XINFO, in the same pipeline or transaction, and
// the entries that the probe returns are counted.

func lagProbe(c wire.Command) (wire.Command, bool) {
	if !named(c, "XINFO") || len(c) < 3 {
		return nil, false
	}
	return wire.Command{"XRANGE", c[2], "-", "+"}, true
}

func setExactLag(info, entries wire.Value) {
	// The groups are the items of XINFO GROUPS, and a field of XINFO STREAM FULL.
	for _, group := range slices.Concat(info.Items, info.Field("groups").Items) {
		cursor, ok := parseID(group.Field("last-delivered-id").Text)
		if !ok {
			continue
		}
		lag := 0
		for _, entry := range entries.Items {
			if id, _ := parseID(entry.Items[0].Text); slices.Compare(id[:], cursor[:]) > 0 {
				lag++
			}
		}
		*group.Field("lag") = wire.Value{Kind: wire.Integer, Text: strconv.Itoa(lag)}
	}
}
