package document

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"unicode/utf8"
)

// MaxDepth is how deeply a document may nest.
const MaxDepth = 1000

// Decode reads JSON. Whole numbers that fit become int64, so none loses digits.
// The document's strings share one copy of the text: clone a string that outlives the document.
func Decode(text []byte) (any, error) { return DecodeString(string(text)) }

// DecodeString is Decode without the copy.
func DecodeString(text string) (any, error) { return decode(text, nil) }

func decode(text string, loan *Loan) (any, error) {
	if !utf8.ValidString(text) {
		// As in encoding/json, each stray byte becomes U+FFFD. Rules must judge what a later reader would see.
		text = string([]rune(text))
	}
	d := decoders.Get().(*decoder)
	defer d.release()
	d.text, d.at, d.loan = text, 0, loan
	value, err := d.value(0)
	if err != nil {
		return nil, err
	}
	if d.peek(); d.at < len(text) {
		return nil, d.unexpected("the end")
	}
	return value, nil
}

// DecodeObject reads JSON that must be an object.
func DecodeObject(text []byte) (map[string]any, error) {
	value, err := Decode(text)
	if err != nil {
		return nil, err
	}
	object, ok := value.(map[string]any)
	if !ok {
		return nil, errors.New("invalid JSON: expected an object")
	}
	return object, nil
}

// From returns the document that a Go value marshals to.
func From(value any) (any, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return Decode(text)
}

// decoder is hand-written because decoding is most of what a request costs. Unlike the libraries, it copies no
// string and makes each map and list at its final size, from members that wait on its two stacks.
type decoder struct {
	text   string
	at     int
	keys   []string
	values []any
	loan   *Loan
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

// peek skips white space and returns the next byte, or 0 at the end.
func (d *decoder) peek() byte {
	for ; d.at < len(d.text); d.at++ {
		if c := d.text[d.at]; c > ' ' || (c != ' ' && c != '\n' && c != '\t' && c != '\r') {
			return c
		}
	}
	return 0
}

// take consumes the next byte if it is c.
func (d *decoder) take(c byte) bool {
	if d.peek() != c {
		return false
	}
	d.at++
	return true
}

func (d *decoder) unexpected(wanted string) error {
	return fmt.Errorf("invalid JSON at byte %d: expected %s", d.at, wanted)
}

func (d *decoder) value(depth int) (any, error) {
	if depth > MaxDepth {
		return nil, fmt.Errorf("JSON is nested deeper than the limit of %d levels", MaxDepth)
	}
	switch d.peek() {
	case '"':
		return d.string()
	case '{':
		return d.object(depth)
	case '[':
		return d.list(depth)
	case 't':
		return true, d.word("true")
	case 'f':
		return false, d.word("false")
	case 'n':
		return nil, d.word("null")
	default:
		return d.number()
	}
}

func (d *decoder) object(depth int) (any, error) {
	d.at++
	keys, values := len(d.keys), len(d.values)
	for !d.take('}') {
		if len(d.keys) > keys && !d.take(',') {
			return nil, d.unexpected("a comma or }")
		}
		if d.peek() != '"' {
			return nil, d.unexpected("a key")
		}
		key, err := d.string()
		if err != nil {
			return nil, err
		}
		if !d.take(':') {
			return nil, d.unexpected("a colon")
		}
		value, err := d.value(depth + 1)
		if err != nil {
			return nil, err
		}
		d.keys, d.values = append(d.keys, key), append(d.values, value)
	}
	object := d.loan.object(len(d.keys) - keys)
	for i, key := range d.keys[keys:] {
		object[key] = d.values[values+i]
	}
	d.keys, d.values = d.keys[:keys], d.values[:values]
	return object, nil
}

func (d *decoder) list(depth int) (any, error) {
	d.at++
	first := len(d.values)
	for !d.take(']') {
		if len(d.values) > first && !d.take(',') {
			return nil, d.unexpected("a comma or ]")
		}
		value, err := d.value(depth + 1)
		if err != nil {
			return nil, err
		}
		d.values = append(d.values, value)
	}
	list := d.loan.list(d.values[first:])
	d.values = d.values[:first]
	return list, nil
}

func (d *decoder) string() (string, error) {
	text, start, escaped := d.text, d.at, false
	for i := start + 1; i < len(text); i++ {
		switch c := text[i]; {
		case plain[c]:
		case c == '\\':
			escaped = true
			i++
		case c == '"' && escaped:
			d.at = i + 1
			return unescape(text[start:d.at])
		case c == '"':
			d.at = i + 1
			return text[start+1 : i], nil
		default:
			d.at = i
			return "", d.unexpected("no control character in a string")
		}
	}
	return "", d.unexpected("a closing quote")
}

// plain marks the bytes that stand for themselves in a string.
var plain = func() (table [256]bool) {
	for c := int(' '); c < len(table); c++ {
		table[c] = c != '"' && c != '\\'
	}
	return table
}()

func unescape(quoted string) (string, error) {
	var text string
	if err := json.Unmarshal([]byte(quoted), &text); err != nil {
		return "", fmt.Errorf("invalid JSON: %w", err)
	}
	return text, nil
}

func (d *decoder) word(word string) error {
	end := d.at + len(word)
	if end > len(d.text) || d.text[d.at:end] != word {
		return d.unexpected(word)
	}
	d.at = end
	return nil
}

func (d *decoder) number() (any, error) {
	start, whole := d.at, true
	for ; d.at < len(d.text); d.at++ {
		if c := d.text[d.at]; c == '-' || c == '+' || c == '.' || c == 'e' || c == 'E' {
			whole = false
		} else if c < '0' || c > '9' {
			break
		}
	}
	text := d.text[start:d.at]
	if whole && len(text) > 0 && (text[0] != '0' || len(text) == 1) || json.Valid([]byte(text)) {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return n, nil
		}
		if n, err := strconv.ParseFloat(text, 64); err == nil {
			return n, nil
		}
	}
	d.at = start
	return nil, d.unexpected("a value")
}
