package differential

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/interop/wire"
)

const (
	// clock is the kind given to a time or duration, in milliseconds.
	clock wire.Kind = '@'
	// clockTolerance is how far two of them may differ: more than a script takes.
	clockTolerance = 60_000
)

// difference describes the first place where two relaxed replies differ,
// and is empty if they agree.
func difference(want, got wire.Value) string {
	if want.Kind == clock && got.Kind == clock {
		a, _ := strconv.ParseInt(want.Text, 10, 64)
		b, _ := strconv.ParseInt(got.Text, 10, 64)
		if max(a, b)-min(a, b) <= clockTolerance {
			return ""
		}
	}
	if want.Kind != got.Kind || want.Text != got.Text || len(want.Items) != len(got.Items) {
		return fmt.Sprintf(": want %.300s, got %.300s", want, got)
	}
	for i := range want.Items {
		if d := difference(want.Items[i], got.Items[i]); d != "" {
			if i%2 == 1 && want.Items[i-1].Kind == wire.Bulk {
				return fmt.Sprintf("[%d, after %s]%s", i, want.Items[i-1], d)
			}
			return fmt.Sprintf("[%d]%s", i, d)
		}
	}
	return ""
}

// markClock lets an integer that counts units of that many milliseconds differ
// a little. Negative ones stand for "never" or "missing", and stay exact.
func markClock(v *wire.Value, unit int64) {
	if v.Kind == wire.Integer && v.Int() >= 0 {
		*v = wire.Value{Kind: clock, Text: strconv.FormatInt(v.Int()*unit, 10)}
	}
}

func maskInteger(v *wire.Value) {
	if v.Kind == wire.Integer {
		v.Text = "any"
	}
}

// maskAutoIDs hides stream IDs that were taken from the clock just now.
func maskAutoIDs(v *wire.Value) {
	if id, ok := parseID(v.Text); ok && time.Since(time.UnixMilli(int64(id[0]))).Abs() < clockTolerance*time.Millisecond {
		v.Text = "auto-id"
	}
	for i := range v.Items {
		maskAutoIDs(&v.Items[i])
	}
}

func sortItems(v *wire.Value) {
	slices.SortFunc(v.Items, func(a, b wire.Value) int { return strings.Compare(a.Text, b.Text) })
}

func parseID(text string) (id [2]uint64, ok bool) {
	if len(text) > len(maxID) {
		return id, false
	}
	ms, seq, _ := strings.Cut(text, "-")
	var msErr, seqErr error
	id[0], msErr = strconv.ParseUint(ms, 10, 64)
	id[1], seqErr = strconv.ParseUint(seq, 10, 64)
	return id, msErr == nil && seqErr == nil
}
