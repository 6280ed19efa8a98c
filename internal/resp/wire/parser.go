// Package wire parses RESP requests and encodes RESP2 and RESP3 replies. It
// knows no commands and does no I/O. No input can make it panic, take more than
// linear time, or allocate for bytes that have not arrived.
package wire

import (
	"bytes"
	"fmt"
	"math"
)

// Limits bound one request. All must be positive.
type Limits struct {
	Bulk    int // bytes in one argument
	Args    int // number of arguments
	Request int // bytes in all
	Inline  int // bytes in an inline request
}

// ProtocolError is input after which the next request cannot be found.
type ProtocolError string

func (e ProtocolError) Error() string { return "Protocol error: " + string(e) }

const (
	errArrayLength = ProtocolError("invalid multibulk length")
	errBulkLength  = ProtocolError("invalid bulk length")
	errBulkEnd     = ProtocolError("bulk string is not followed by CRLF")
	errInlineSize  = ProtocolError("too big inline request")
	errQuotes      = ProtocolError("unbalanced quotes in request")
)

// maxHeader fits a type byte, any 64-bit integer and CRLF.
const maxHeader = 23

// Parser finds requests in a buffer that fills bit by bit.
type Parser struct {
	Limits Limits
	// An incomplete request is known to be sound up to checked, where missing
	// arguments are still to come.
	checked, missing int
}

// Parse appends the arguments of the request at the start of buf to args, as
// slices of buf, and returns its size. An empty request has no arguments. If
// the size is zero the request is incomplete, and the next call must get the
// same bytes and more.
func (p *Parser) Parse(buf []byte, args [][]byte) (_ [][]byte, size int, err error) {
	if len(buf) == 0 {
		return args, 0, nil
	}
	if buf[0] != '*' {
		return p.parseInline(buf, args)
	}
	if p.missing > 0 {
		if _, size, err = p.bulks(buf, p.checked, p.missing, nil, false); size == 0 {
			return args, 0, err
		}
	}
	count, at, ok := header(buf)
	switch {
	case !ok:
		return args, 0, errArrayLength
	case count > int64(p.Limits.Args):
		return args, 0, overLimit(errArrayLength, count, "arguments", p.Limits.Args)
	case count <= 0:
		return args, at, nil
	}
	all, size, err := p.bulks(buf, at, int(count), args, true)
	if size == 0 {
		return args, 0, err
	}
	return all, size, nil
}

// bulks walks count arguments from buf[at:] and returns where they end.
func (p *Parser) bulks(buf []byte, at, count int, args [][]byte, collect bool) ([][]byte, int, error) {
	for ; count > 0 && at < len(buf); count-- {
		if buf[at] != '$' {
			return nil, 0, ProtocolError("expected '$', got '" + string(buf[at:at+1]) + "'")
		}
		length, size, ok := header(buf[at:])
		if !ok || length < 0 {
			return nil, 0, errBulkLength
		}
		if size == 0 {
			break
		}
		if length > int64(p.Limits.Bulk) {
			return nil, 0, overLimit(errBulkLength, length, "bytes (see --max-message-size)", p.Limits.Bulk)
		}
		start := at + size
		end := start + int(length)
		if end+2 > p.Limits.Request {
			return nil, 0, overLimit("too big request", int64(end+2), "bytes", p.Limits.Request)
		}
		if end+2 > len(buf) {
			break
		}
		if buf[end] != '\r' || buf[end+1] != '\n' {
			return nil, 0, errBulkEnd
		}
		if collect {
			args = append(args, buf[start:end:end])
		}
		at = end + 2
	}
	if p.missing = count; count > 0 {
		p.checked = at
		return nil, 0, nil
	}
	p.checked = 0
	return args, at, nil
}

func overLimit(what ProtocolError, n int64, unit string, limit int) error {
	return ProtocolError(fmt.Sprintf("%s: %d is over the limit of %d %s", string(what), n, limit, unit))
}

// header reads a line such as "$12\r\n". Its size is zero if it is incomplete.
func header(buf []byte) (n int64, size int, ok bool) {
	if len(buf) >= 4 && buf[2] == '\r' && buf[3] == '\n' && buf[1]-'0' <= 9 {
		return int64(buf[1] - '0'), 4, true
	}
	for i := 1; i+1 < min(len(buf), maxHeader); i++ {
		if buf[i] == '\r' {
			n, ok = ParseInt(buf[1:i])
			return n, i + 2, ok && buf[i+1] == '\n'
		}
	}
	return 0, 0, len(buf) < maxHeader
}

// ParseInt reads an integer as strictly as Redis does: no plus sign, spaces or
// leading zeros.
func ParseInt(text []byte) (int64, bool) {
	if len(text) == 1 && text[0] == '0' {
		return 0, true
	}
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	if len(text) == 0 || len(text) > 19 || text[0] == '0' {
		return 0, false
	}
	var n uint64
	for _, c := range text {
		if c-'0' > 9 {
			return 0, false
		}
		n = n*10 + uint64(c-'0')
	}
	if negative {
		return -int64(n), n <= -math.MinInt64
	}
	return int64(n), n <= math.MaxInt64
}

func (p *Parser) parseInline(buf []byte, args [][]byte) ([][]byte, int, error) {
	window := buf[:min(len(buf), p.Limits.Inline)]
	end := bytes.IndexByte(window[p.checked:], '\n')
	if end < 0 {
		if p.checked = len(window); p.checked == p.Limits.Inline {
			return args, 0, errInlineSize
		}
		return args, 0, nil
	}
	end, p.checked = end+p.checked, 0
	all, ok := splitWords(buf[:end], args)
	if !ok {
		return args, 0, errQuotes
	}
	return all, end + 1, nil
}
