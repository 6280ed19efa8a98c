package wire

import (
	"encoding/hex"
	"strings"
)

func isSpace(c byte) bool { return c == ' ' || '\t' <= c && c <= '\r' }

// splitWords appends the words of an inline request. It removes quotes and
// escapes in place, which only ever shortens a word.
func splitWords(line []byte, words [][]byte) (_ [][]byte, ok bool) {
	for {
		for len(line) > 0 && isSpace(line[0]) {
			line = line[1:]
		}
		if len(line) == 0 {
			return words, true
		}
		n := 0
		for n < len(line) && !isSpace(line[n]) && line[n] != '"' && line[n] != '\'' {
			n++
		}
		word, rest := line[:n], line[n:]
		if len(rest) > 0 && !isSpace(rest[0]) {
			if word, rest, ok = appendQuoted(word, rest[0], rest[1:]); !ok {
				return nil, false
			}
		}
		words, line = append(words, word[:len(word):len(word)]), rest
	}
}

// appendQuoted reads through the closing quote, which must end the word.
func appendQuoted(word []byte, quote byte, text []byte) (_, rest []byte, ok bool) {
	for len(text) > 0 {
		c, size := text[0], 1
		switch {
		case c == quote:
			return word, text[1:], len(text) == 1 || isSpace(text[1])
		case c == '\\' && len(text) > 1 && (quote == '"' || text[1] == quote):
			c, size = unescape(text)
		}
		word, text = append(word, c), text[size:]
	}
	return nil, nil, false
}

func unescape(text []byte) (c byte, size int) {
	if len(text) >= 4 && text[1] == 'x' {
		var decoded [1]byte
		if _, err := hex.Decode(decoded[:], text[2:4]); err == nil {
			return decoded[0], 4
		}
	}
	if i := strings.IndexByte("nrtba", text[1]); i >= 0 {
		return "\n\r\t\b\a"[i], 2
	}
	return text[1], 2
}
