package document

import (
	"encoding/json"
	"fmt"
	"math/bits"
	"strconv"
	"strings"
	"sync"
)

// decoder is hand-written because decoding is most of what a request costs. Unlike the libraries, it copies no
// string and makes each map and list at its final size, from members that wait on its two stacks.
//
// Each method takes the position at which to read, and returns the one after what it read. A failure sets err and
// returns the end of the text, which ends every caller too.
type decoder struct {
	text string
	// Keys stand apart, so that the items of a long list take no more than Cost allows for.
	keys   []string
	values []any
	loan   *Loan
	err    error
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

func (d *decoder) release() {
	// A decoder that met a huge list is dropped, since clearing its stacks would slow every later use.
	if cap(d.values) > 1024 {
		return
	}
	clear(d.keys[:cap(d.keys)])
	clear(d.values[:cap(d.values)])
	*d = decoder{keys: d.keys[:0], values: d.values[:0]}
	decoders.Put(d)
}

// peek returns the next byte that is no white space, or 0 at the end, with its position.
func (d *decoder) peek(at int) (byte, int) {
	for ; at < len(d.text); at++ {
		if c := d.text[at]; c > ' ' || (c != ' ' && c != '\n' && c != '\t' && c != '\r') {
			return c, at
		}
	}
	return 0, at
}

func (d *decoder) fail(err error) int {
	if d.err == nil {
		d.err = err
	}
	return len(d.text)
}

func (d *decoder) unexpected(at int, wanted string) int {
	if d.err != nil {
		return len(d.text)
	}
	return d.fail(fmt.Errorf("invalid JSON at byte %d: expected %s", at, wanted))
}

func (d *decoder) value(at, depth int) (any, int) {
	if depth > MaxDepth {
		return nil, d.fail(fmt.Errorf("JSON is nested deeper than the limit of %d levels", MaxDepth))
	}
	switch c, at := d.peek(at); c {
	case '"':
		return d.string(at)
	case '{':
		return d.object(at, depth)
	case '[':
		return d.list(at, depth)
	case 't':
		return true, d.word(at, "true")
	case 'f':
		return false, d.word(at, "false")
	case 'n':
		return nil, d.word(at, "null")
	default:
		return d.number(at)
	}
}

func (d *decoder) object(at, depth int) (any, int) {
	keys, values := len(d.keys), len(d.values)
	c, at := d.peek(at + 1)
	for c != '}' {
		if len(d.keys) > keys {
			if c != ',' {
				return nil, d.unexpected(at, "a comma or }")
			}
			c, at = d.peek(at + 1)
		}
		if c != '"' {
			return nil, d.unexpected(at, "a key")
		}
		key, end := d.string(at)
		if c, at = d.peek(end); c != ':' {
			return nil, d.unexpected(at, "a colon")
		}
		value, end := d.value(at+1, depth+1)
		d.keys, d.values = append(d.keys, key), append(d.values, value)
		c, at = d.peek(end)
	}
	object := d.loan.object(len(d.keys) - keys)
	for i, key := range d.keys[keys:] {
		object[key] = d.values[values+i]
	}
	d.keys, d.values = d.keys[:keys], d.values[:values]
	return object, at + 1
}

func (d *decoder) list(at, depth int) (any, int) {
	first := len(d.values)
	c, at := d.peek(at + 1)
	for c != ']' {
		if len(d.values) > first {
			if c != ',' {
				return nil, d.unexpected(at, "a comma or ]")
			}
			at++
		}
		value, end := d.value(at, depth+1)
		d.values = append(d.values, value)
		c, at = d.peek(end)
	}
	list := d.loan.list(len(d.values) - first)
	copy(list, d.values[first:])
	d.values = d.values[:first]
	return list, at + 1
}

func (d *decoder) string(start int) (string, int) {
	text, escaped := d.text, false
	for at := skipPlain(text, start+1); at < len(text); at = skipPlain(text, at+2) {
		switch c := text[at]; {
		case c == '"' && escaped:
			return d.unescape(start, at+1)
		case c == '"':
			return text[start+1 : at], at + 1
		case c != '\\':
			return "", d.unexpected(at, "no control character in a string")
		}
		escaped = true
	}
	return "", d.unexpected(start, "a closing quote")
}

// skipPlain returns the position of the next quote, backslash or control character. It tests eight bytes at once:
// subtracting n from each sets the high bit of the first that is below n, and x^c is below 1 only where x is c.
func skipPlain(text string, at int) int {
	const each = 0x0101010101010101
	for ; at+8 <= len(text); at += 8 {
		s := text[at : at+8]
		x := uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
			uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
		if found := ((x - each*' ') | ((x ^ each*'"') - each) | ((x ^ each*'\\') - each)) &^ x & (each << 7); found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(text) && text[at] >= ' ' && text[at] != '"' && text[at] != '\\' {
		at++
	}
	return at
}

func (d *decoder) unescape(start, end int) (string, int) {
	var text string
	if err := json.Unmarshal([]byte(d.text[start:end]), &text); err != nil {
		return "", d.fail(fmt.Errorf("invalid JSON: %w", err))
	}
	return text, end
}

func (d *decoder) word(at int, word string) int {
	if !strings.HasPrefix(d.text[at:], word) {
		return d.unexpected(at, word)
	}
	return at + len(word)
}

func (d *decoder) number(start int) (any, int) {
	at, whole := start, true
	for ; at < len(d.text); at++ {
		if c := d.text[at]; c == '-' || c == '+' || c == '.' || c == 'e' || c == 'E' {
			whole = false
		} else if c < '0' || c > '9' {
			break
		}
	}
	text := d.text[start:at]
	if whole && len(text) > 0 && (text[0] != '0' || len(text) == 1) || json.Valid([]byte(text)) {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return n, at
		}
		if n, err := strconv.ParseFloat(text, 64); err == nil {
			return n, at
		}
	}
	return nil, d.unexpected(start, "a value")
}
