package drive

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Errors counts the errors that clients got, by their text without its addresses.
type Errors struct {
	mu     sync.Mutex
	counts map[string]int
}

var addresses = regexp.MustCompile(`[\d.]+:\d+`)

// Failed counts err, and reports whether it is one.
func (t *Errors) Failed(who fmt.Stringer, err error) bool {
	if err == nil {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[fmt.Sprintf("%v: %.160s", who, addresses.ReplaceAllString(strings.ReplaceAll(err.Error(), "\n", "; "), "ADDRESS"))]++
	return true
}

func (t *Errors) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var all strings.Builder
	for _, text := range slices.Sorted(maps.Keys(t.counts)) {
		fmt.Fprintf(&all, "%7d  %s\n", t.counts[text], text)
	}
	return all.String()
}
