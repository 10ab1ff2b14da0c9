// Package jmespath evaluates Kyverno's dialect of JMESPath over JSON documents.
//
// The grammar is go-jmespath's. The dialect adds functions, and makes a key that an object lacks an error unless an
// enclosing construct, such as || or a projection, absorbs it. A compiled Expression is immutable and safe for
// concurrent use, and evaluation never modifies a document.
package jmespath

import (
	"errors"
	"fmt"
	"strings"
)

// Expression is a compiled JMESPath expression.
type Expression struct {
	run node
	// variable is set when the expression is a chain of keys, which needs no evaluation state.
	variable *key
	keys     []key

	// The syntax tree is several times the size of these facts, so it is not kept.
	reads    [][]string
	literals []any
	volatile bool
	badCalls error
}

// Compile parses an expression. A call to an unknown function fails only when it runs; Check finds it earlier.
func Compile(text string) (*Expression, error) {
	tree, err := parse(text)
	if err != nil {
		return nil, err
	}
	return newExpression(tree), nil
}

func newExpression(tree syntax) *Expression {
	e := &Expression{run: compile(tree), reads: tree.reads(nil)}
	if names, whole := tree.chain(); whole && len(names) > 0 {
		keys := newKeys(names)
		e.variable, e.keys = &keys[0], keys[1:]
	}
	for n := range tree.all() {
		switch {
		case n.kind != kindLiteral:
		case n.paste != nil:
			e.literals = append(e.literals, strings.Join(n.paste.pieces, ""))
		default:
			e.literals = append(e.literals, n.literal)
		}
	}
	var errs []error
	for call := range tree.calls() {
		e.volatile = e.volatile || functions[call.text].volatile
		if _, err := resolve(call); err != nil {
			errs = append(errs, fmt.Errorf("%s(): %w", call.text, err))
		}
	}
	e.badCalls = errors.Join(errs...)
	return e
}

// Eval evaluates the expression over the variables of a scope.
func (e *Expression) Eval(s Scope) (any, error) {
	if e.variable == nil {
		return e.Search(root{}, s)
	}
	value, err := e.variable.inScope(s)
	if err != nil {
		return nil, err
	}
	return follow(value, e.keys)
}

// Search evaluates the expression over data. The scope supplies only the Runtime, and may be nil.
func (e *Expression) Search(data any, s Scope) (any, error) {
	return evaluate(e.run, data, s, nil)
}

// Reads returns the chains of keys that the expression reads from its root, such as [request object metadata name].
// Anything below a chain may be read. An empty chain stands for everything. The caller must not modify them.
func (e *Expression) Reads() [][]string { return e.reads }

// Literals returns the strings, numbers, lists and objects that are written in the expression.
func (e *Expression) Literals() []any { return e.literals }

// Volatile reports whether the result depends on the clock, on chance or on DNS.
func (e *Expression) Volatile() bool { return e.volatile }

// Check reports the calls that can only fail: to an unknown function, or with the wrong number of arguments.
func (e *Expression) Check() error { return e.badCalls }

// IsMissingKey reports whether an expression failed on a key that an object lacks. It does not unwrap:
// a variable that could not be loaded because of a missing key is another kind of failure.
func IsMissingKey(err error) bool {
	_, missing := err.(*missingKeyError) //nolint:errorlint // See above.
	return missing
}

// ErrNull is the failure of something that needs a value and was given null.
var ErrNull = errors.New("evaluated to nil")

// LacksValue reports whether the first cause of an error is a key that is missing, or null where a value is needed.
func LacksValue(err error) bool {
	_, missing := errors.AsType[*missingKeyError](err)
	return missing || errors.Is(err, ErrNull)
}

type missingKeyError struct{ key string }

func (e *missingKeyError) Error() string { return fmt.Sprintf("Unknown key %q in path", e.key) }

// LoadError is the failure of a variable that an expression asked its Scope for.
type LoadError struct{ Cause error }

func (e *LoadError) Error() string { return e.Cause.Error() }

func (e *LoadError) Unwrap() error { return e.Cause }
