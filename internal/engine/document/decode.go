package document

import (
	"encoding/json"
	"errors"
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
	d.text, d.loan = text, loan
	value, at := d.value(0, 0)
	if _, at = d.peek(at); at < len(text) {
		d.unexpected(at, "the end")
	}
	if d.err != nil {
		return nil, d.err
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
