package resp

import (
	"bytes"
	"math"
	"unsafe"

	"github.com/sluice/sluice/internal/message"
	"github.com/sluice/sluice/internal/resp/wire"
)

// arguments are the words of a request, the command's name first.
type arguments = [][]byte

func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

// is compares an argument with a lower-case keyword.
func is(arg []byte, keyword string) bool {
	if len(arg) != len(keyword) {
		return false
	}
	for i, c := range arg {
		if lower(c) != keyword[i] {
			return false
		}
	}
	return true
}

// oneOf returns the lower-case keyword that arg spells, or "".
func oneOf(arg []byte, keywords ...string) string {
	for _, keyword := range keywords {
		if is(arg, keyword) {
			return keyword
		}
	}
	return ""
}

func parseInt(arg []byte) (int64, error) { return parseIntOr(arg, errNotInteger) }

func parseIntOr(arg []byte, malformed error) (int64, error) {
	return parseAtLeast(arg, math.MinInt64, malformed, nil)
}

func parseAtLeast(arg []byte, least int64, malformed, tooSmall error) (int64, error) {
	n, ok := wire.ParseInt(arg)
	switch {
	case !ok:
		return 0, malformed
	case n < least:
		return 0, tooSmall
	}
	return n, nil
}

// parseNatural has one error for all that is not 0 or more.
func parseNatural(arg []byte, wrong replyError) (int64, error) {
	return parseAtLeast(arg, 0, wrong, wrong)
}

// clampCount makes a count that is not negative and fits an int.
func clampCount(n int64) int { return int(min(max(n, 0), math.MaxInt)) }

// countOrAll is for options where zero means no limit.
func countOrAll(n int64) int {
	if n <= 0 {
		return math.MaxInt
	}
	return clampCount(n)
}

func parsePattern(arg []byte) (string, error) {
	if len(arg) > maxPattern {
		return "", errorf("ERR pattern of %d bytes is over the limit of %d", len(arg), maxPattern)
	}
	return string(arg), nil
}

// view is an argument as a string, without a copy. It is valid only as long as
// the argument, which is enough for the engine: that copies what it keeps.
func view(arg []byte) string { return unsafe.String(unsafe.SliceData(arg), len(arg)) }

// parseIDPart is as lenient as C's strtoull, which Redis uses for IDs.
func parseIDPart(text []byte) (n uint64, ok bool) {
	negative := false
	if len(text) > 0 && text[0] < '0' {
		if text = bytes.TrimLeft(text, " \t\n\v\f\r"); len(text) > 0 && (text[0] == '+' || text[0] == '-') {
			negative, text = text[0] == '-', text[1:]
		}
	}
	for _, c := range text {
		digit := uint64(c - '0')
		if digit > 9 || n > math.MaxUint64/10 || n*10+digit < digit {
			return 0, false
		}
		n = n*10 + digit
	}
	return n, len(text) > 0 && (!negative || n == 0)
}

const maxIDText = 127

// parseID reads "ms-seq", or "ms" and supplies the sequence number.
func parseID(arg []byte, missingSeq uint64) (message.ID, error) {
	id, msOK, seqOK := message.ID{Seq: missingSeq}, false, true
	ms := arg
	if dash := bytes.IndexByte(arg, '-'); dash >= 0 {
		ms = arg[:dash]
		id.Seq, seqOK = parseIDPart(arg[dash+1:])
	}
	if id.Ms, msOK = parseIDPart(ms); !msOK || !seqOK || len(arg) > maxIDText {
		return id, errInvalidID
	}
	return id, nil
}

// appendIDs stops at the first argument that is not an ID.
func appendIDs(ids []message.ID, args arguments) ([]message.ID, error) {
	for _, arg := range args {
		id, err := parseID(arg, 0)
		if err != nil {
			return ids, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

func parseIDs(args arguments) ([]message.ID, error) {
	return appendIDs(make([]message.ID, 0, len(args)), args)
}

// parseBound also takes "-" and "+" for the least and the greatest ID.
func parseBound(arg []byte, missingSeq uint64) (message.ID, error) {
	switch string(arg) {
	case "-":
		return message.ID{}, nil
	case "+":
		return message.MaxID(), nil
	}
	return parseID(arg, missingSeq)
}

// parseEdge reads one end of an interval. After "(" it steps inward.
func parseEdge(arg []byte, missingSeq uint64, inward func(message.ID) (message.ID, bool), empty error) (message.ID, error) {
	if len(arg) < 2 || arg[0] != '(' {
		return parseBound(arg, missingSeq)
	}
	id, err := parseID(arg[1:], missingSeq)
	if err != nil {
		return id, err
	}
	id, ok := inward(id)
	if !ok {
		return id, empty
	}
	return id, nil
}

func parseStart(arg []byte) (message.ID, error) {
	return parseEdge(arg, 0, message.ID.Next, replyError("ERR invalid start ID for the interval"))
}

// parseInterval returns the first and the last ID that it includes.
func parseInterval(start, end []byte) (first, last message.ID, err error) {
	if first, err = parseStart(start); err == nil {
		last, err = parseEdge(end, math.MaxUint64, message.ID.Previous, replyError("ERR invalid end ID for the interval"))
	}
	return first, last, err
}
