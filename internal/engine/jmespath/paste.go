package jmespath

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pedalion/pedalion/internal/engine/document"
)

// Form is an expression with blanks, such as labels."___" or f('___'), whose values are given at evaluation.
//
// It is parsed once, with the blanks empty. A value becomes part of the string, key, JSON literal or index where its
// blank stands and never reaches the parser, so it cannot change the shape of the expression.
type Form struct{ expression *Expression }

// CompileForm compiles an expression that has a blank between each piece of text and the next.
func CompileForm(pieces []string) (*Form, error) {
	if len(pieces) == 2 && strings.TrimSpace(pieces[0]+pieces[1]) == "" {
		return &Form{&Expression{run: followPasted, reads: [][]string{nil}}}, nil
	}
	marks := newMarks(pieces)
	tree, err := parse(marks.fill(pieces))
	if err != nil {
		return nil, err
	}
	for n := range tree.all() {
		if err := marks.recover(n); err != nil {
			return nil, err
		}
	}
	return &Form{newExpression(tree)}, nil
}

// Eval evaluates the form over the variables of a scope, with one value for each blank.
func (f *Form) Eval(s Scope, values []any) (any, error) {
	return evaluate(f.expression.run, root{}, s, values)
}

// Search evaluates the form over data, with one value for each blank.
func (f *Form) Search(data any, s Scope, values []any) (any, error) {
	return evaluate(f.expression.run, data, s, values)
}

// Reads is as for an Expression. A chain ends before a key that has a blank.
func (f *Form) Reads() [][]string { return f.expression.Reads() }

// Literals is as for an Expression, with the blanks empty.
func (f *Form) Literals() []any { return f.expression.Literals() }

// Volatile is as for an Expression.
func (f *Form) Volatile() bool { return f.expression.Volatile() }

// Check is as for an Expression.
func (f *Form) Check() error { return f.expression.Check() }

// followPasted runs a form that is nothing but a blank. The value may name data, but not compute.
func followPasted(current any, e *evaluation) (any, error) {
	tree, err := parse(Text(e.pasted[0]))
	if err != nil {
		return nil, err
	}
	for n := range tree.all() {
		if !slices.Contains([]kind{kindField, kindSubexpression, kindIndexed, kindIndex, kindIdentity}, n.kind) {
			return nil, errors.New("an expression that comes from a variable may hold only keys and indexes")
		}
	}
	return compile(tree)(current, e)
}

// Text writes a value as it appears inside a longer string: a string as it is, anything else as compact JSON.
func Text(value any) string {
	if text, isString := value.(string); isString {
		return text
	}
	return string(document.AppendJSON(nil, value))
}

// paste is the content of a string, key, literal or index that has blanks.
type paste struct {
	pieces []string // one more than blanks
	blanks []int
	json   bool
}

// whole returns the value of a paste that is a single blank.
func (p *paste) whole(e *evaluation) (any, bool) {
	return e.pasted[p.blanks[0]], len(p.blanks) == 1 && p.pieces[0] == "" && p.pieces[1] == ""
}

func (p *paste) text(e *evaluation) (string, error) {
	if value, isWhole := p.whole(e); isWhole {
		return Text(value), nil
	}
	var text strings.Builder
	text.WriteString(p.pieces[0])
	for i, blank := range p.blanks {
		value := Text(e.pasted[blank])
		if err := e.reserve(len(value) + len(p.pieces[i+1])); err != nil {
			return "", err
		}
		text.WriteString(value)
		text.WriteString(p.pieces[i+1])
	}
	return text.String(), nil
}

// literal fills in `…`. Between JSON's quotes a value is text; elsewhere it must be one JSON value.
func (p *paste) literal(e *evaluation) (any, error) {
	if value, isWhole := p.whole(e); isWhole {
		return asJSONValue(value)
	}
	var text []byte
	quoted := false
	for i, blank := range p.blanks {
		text = append(text, p.pieces[i]...)
		quoted = endsQuoted(p.pieces[i], quoted)
		if quoted {
			encoded := document.AppendJSON(nil, Text(e.pasted[blank]))
			text = append(text, encoded[1:len(encoded)-1]...)
		} else {
			value, err := asJSONValue(e.pasted[blank])
			if err != nil {
				return nil, err
			}
			text = document.AppendJSON(text, value)
		}
		if err := e.reserve(len(text)); err != nil {
			return nil, err
		}
	}
	return asJSONValue(string(text) + p.pieces[len(p.blanks)])
}

// asJSONValue reads a string as JSON text, so that `{{x}}` makes a number of "5".
func asJSONValue(value any) (any, error) {
	text, isString := value.(string)
	if !isString {
		return value, nil
	}
	decoded, err := document.Decode([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("the text between backticks is not JSON: %w", err)
	}
	return decoded, nil
}

// endsQuoted reports whether a piece of JSON text ends inside a string.
func endsQuoted(piece string, quoted bool) bool {
	for i := 0; i < len(piece); i++ {
		switch piece[i] {
		case '\\':
			i++
		case '"':
			quoted = !quoted
		}
	}
	return quoted
}

// positions returns an index, or the parts of a slice, with the blanks filled in.
func (p *paste) positions(written []*int, e *evaluation) ([]*int, error) {
	numbers := slices.Clone(written)
	for i, blank := range p.blanks {
		if blank == noBlank {
			continue
		}
		text := Text(e.pasted[blank])
		position, err := strconv.Atoi(text)
		if err != nil {
			return nil, fmt.Errorf("the index %q is not an integer", text)
		}
		numbers[i] = new(position * *written[i])
	}
	return numbers, nil
}

// compilePasted compiles a node that has blanks. Like a syntax error, a value that does not fit is never absorbed.
func compilePasted(n syntax) node {
	p := n.paste
	return func(current any, e *evaluation) (any, error) {
		switch {
		case p.json:
			value, err := p.literal(e)
			return value, e.halt(err)
		case n.kind == kindLiteral:
			return p.text(e)
		case n.kind == kindField:
			name, err := p.text(e)
			if err != nil {
				return nil, err
			}
			return e.follow(current, newKeys([]string{name}))
		}
		numbers, err := p.positions(n.numbers, e)
		if err != nil {
			return nil, e.halt(err)
		}
		if n.kind == kindIndex {
			return itemAt(current, *numbers[0]), nil
		}
		return slice(current, numbers)
	}
}
