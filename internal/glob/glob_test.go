package glob

import (
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, name string
		want          bool
	}{
		{"", "", true}, {"*", "", true}, {"", "a", false}, {"?", "", false},
		{"a*c", "abcbc", true}, {"a*c", "abcb", false}, {"**a**", "a", true},
		{"h?llo", "hello", true}, {"[ab]x", "bx", true}, {"[^ab]x", "bx", false},
		{"[c-a]", "b", true}, {`[\]]`, "]", true}, {"[]", "]", false}, {"[ab", "b", true},
		{`\*`, "*", true}, {`\*`, "a", false}, {`a\`, `a\`, true},
		// A matcher that retries every star would never finish this one.
		{strings.Repeat("a*", 200) + "b", strings.Repeat("a", 1000), false},
	} {
		if got := Match(c.pattern, c.name); got != c.want {
			t.Errorf("Match(%q, %q) = %v", c.pattern, c.name, got)
		}
	}
}

func matchExhaustively(pattern, name string) bool {
	if strings.HasPrefix(pattern, "*") {
		return matchExhaustively(pattern[1:], name) || name != "" && matchExhaustively(pattern, name[1:])
	}
	if name == "" {
		return pattern == ""
	}
	rest, ok := matchByte(pattern, name[0])
	return ok && matchExhaustively(rest, name[1:])
}

func FuzzMatch(f *testing.F) {
	f.Add(`*a[^b-c]*\?`, "xaad?")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		pattern, name = pattern[:min(len(pattern), 12)], name[:min(len(name), 10)]
		if got := Match(pattern, name); got != matchExhaustively(pattern, name) {
			t.Fatalf("Match(%q, %q) = %v", pattern, name, got)
		}
	})
}
