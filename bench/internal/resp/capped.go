package resp

import (
	"fmt"
	"strconv"

	"github.com/sluice/sluice/bench/internal/load"
)

// trimSlack is how far over its cap Redis may leave a stream: it removes whole nodes, of at most 100 entries.
const trimSlack = 100

// Capped is a session whose every XADD has MAXLEN ~.
type Capped struct {
	*Session
	MaxLen int
}

// Producers connects producers that add and trim.
func (c Capped) Producers(shape load.Shape) (load.Producers, error) {
	return c.adders(shape, "MAXLEN", "~", strconv.Itoa(c.MaxLen))
}

// CheckLengths fails unless each stream took what was acknowledged, and has been trimmed to its cap.
func (c Capped) CheckLengths(acked []int) error {
	for i, added := range acked {
		info, err := c.Do("XINFO", "STREAM", c.Key(i))
		if err != nil {
			return err
		}
		lengths := counts(info, "length")
		if !hasCount(info, "entries-added", added) || len(lengths) != 1 || lengths[0] < c.MaxLen || lengths[0] > c.MaxLen+trimSlack {
			return fmt.Errorf("%d messages were acknowledged and about %d should be left, but XINFO STREAM says %.40q", added, c.MaxLen, info)
		}
	}
	return nil
}
