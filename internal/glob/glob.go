// Package glob matches names against Redis's patterns, as in KEYS and in grants.
// It imports nothing.
package glob

// Match reports whether name fits pattern, byte by byte: * is any run, ? any
// byte, [a-c] and [^a-c] are classes, and a backslash quotes. No pattern is
// malformed. The time is at worst the product of the two lengths, because only
// the latest star is ever retried.
func Match(pattern, name string) bool {
	var afterStar, retry string
	starred := false
	for name != "" {
		if pattern != "" && pattern[0] == '*' {
			if pattern = pattern[1:]; pattern == "" {
				return true
			}
			afterStar, retry, starred = pattern, name, true
		} else if rest, ok := matchByte(pattern, name[0]); ok {
			pattern, name = rest, name[1:]
		} else if starred {
			retry = retry[1:]
			pattern, name = afterStar, retry
		} else {
			return false
		}
	}
	for pattern != "" && pattern[0] == '*' {
		pattern = pattern[1:]
	}
	return pattern == ""
}

func matchByte(pattern string, c byte) (rest string, ok bool) {
	switch {
	case pattern == "":
		return "", false
	case pattern[0] == '?':
		return pattern[1:], true
	case pattern[0] == '[':
		return matchClass(pattern[1:], c)
	case pattern[0] == '\\' && len(pattern) > 1:
		pattern = pattern[1:]
	}
	return pattern[1:], pattern[0] == c
}

// matchClass reads to the closing bracket, or else to the end of the pattern.
func matchClass(class string, c byte) (rest string, ok bool) {
	negated := class != "" && class[0] == '^'
	if negated {
		class = class[1:]
	}
	for class != "" {
		low, high, size := class[0], class[0], 1
		switch {
		case low == ']':
			return class[1:], ok != negated
		case low == '\\' && len(class) > 1:
			low, high, size = class[1], class[1], 2
		case len(class) > 2 && class[1] == '-':
			low, high, size = min(low, class[2]), max(low, class[2]), 3
		}
		ok, class = ok || low <= c && c <= high, class[size:]
	}
	return "", ok != negated
}
