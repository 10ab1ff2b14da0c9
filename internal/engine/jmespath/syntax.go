package jmespath

import (
	"errors"
	"fmt"
	"iter"
	"reflect"

	baseline "github.com/jmespath/go-jmespath"
)

// maxExpressionLength bounds the parser's recursion.
const maxExpressionLength = 64 << 10

// syntax is a node of go-jmespath's syntax tree. The library keeps the fields private, so this file reads them by
// reflection; the tests that compare both evaluators fail if they change.
type syntax struct {
	kind     kind
	children []syntax
	text     string // a key, or a function's name
	literal  any
	numbers  []*int // an index, a comparator, or the three parts of a slice
	paste    *paste // set when part of the node is only known at evaluation
}

type kind int

const (
	kindComparator      = kind(baseline.ASTComparator)
	kindCurrent         = kind(baseline.ASTCurrentNode)
	kindReference       = kind(baseline.ASTExpRef)
	kindCall            = kind(baseline.ASTFunctionExpression)
	kindField           = kind(baseline.ASTField)
	kindFilter          = kind(baseline.ASTFilterProjection)
	kindFlatten         = kind(baseline.ASTFlatten)
	kindIdentity        = kind(baseline.ASTIdentity)
	kindIndex           = kind(baseline.ASTIndex)
	kindIndexed         = kind(baseline.ASTIndexExpression)
	kindPair            = kind(baseline.ASTKeyValPair)
	kindLiteral         = kind(baseline.ASTLiteral)
	kindObject          = kind(baseline.ASTMultiSelectHash)
	kindList            = kind(baseline.ASTMultiSelectList)
	kindOr              = kind(baseline.ASTOrExpression)
	kindAnd             = kind(baseline.ASTAndExpression)
	kindNot             = kind(baseline.ASTNotExpression)
	kindPipe            = kind(baseline.ASTPipe)
	kindProjection      = kind(baseline.ASTProjection)
	kindSubexpression   = kind(baseline.ASTSubexpression)
	kindSlice           = kind(baseline.ASTSlice)
	kindValueProjection = kind(baseline.ASTValueProjection)
)

// The comparators, as the library's lexer numbers them.
const (
	less = iota + 18
	lessOrEqual
	greater
	greaterOrEqual
	equal
	notEqual
)

var errMalformed = errors.New("SyntaxError: malformed expression")

// SyntaxTree returns the parsed form of an expression, as indented text.
func SyntaxTree(text string) (string, error) {
	tree, err := parseBaseline(text)
	if err != nil {
		return "", err
	}
	return tree.String(), nil
}

func parse(text string) (syntax, error) {
	tree, err := parseBaseline(text)
	if err != nil {
		return syntax{}, err
	}
	return readNode(reflect.ValueOf(tree))
}

func parseBaseline(text string) (tree baseline.ASTNode, err error) {
	if len(text) > maxExpressionLength {
		return tree, fmt.Errorf("the expression is longer than %d bytes", maxExpressionLength)
	}
	defer func() {
		// The library indexes out of range on some malformed text.
		if recover() != nil {
			err = errMalformed
		}
	}()
	return baseline.NewParser().Parse(text)
}

func readNode(v reflect.Value) (syntax, error) {
	n := syntax{kind: kind(v.FieldByName("nodeType").Int())}
	value := v.FieldByName("value").Elem()
	switch n.kind {
	case kind(baseline.ASTEmpty):
		return n, errMalformed
	case kindField, kindCall, kindPair:
		if value.Kind() != reflect.String {
			return n, errMalformed
		}
		n.text = value.String()
	case kindLiteral:
		n.literal = readLiteral(value)
	case kindIndex, kindComparator:
		n.numbers = []*int{readNumber(value)}
	case kindSlice:
		for _, part := range value.Seq2() {
			n.numbers = append(n.numbers, readNumber(part.Elem()))
		}
	}
	for _, child := range v.FieldByName("children").Seq2() {
		read, err := readNode(child)
		if err != nil {
			return n, err
		}
		n.children = append(n.children, read)
	}
	return n, nil
}

func readNumber(v reflect.Value) *int {
	if !v.IsValid() {
		return nil
	}
	return new(int(v.Int()))
}

func readLiteral(v reflect.Value) any {
	switch v.Kind() {
	case reflect.Bool:
		return v.Bool()
	case reflect.Float64:
		return number(v.Float())
	case reflect.String:
		return v.String()
	case reflect.Slice:
		list := make([]any, v.Len())
		for i := range list {
			list[i] = readLiteral(v.Index(i).Elem())
		}
		return list
	case reflect.Map:
		object := make(map[string]any, v.Len())
		for name, member := range v.Seq2() {
			object[name.String()] = readLiteral(member.Elem())
		}
		return object
	default:
		return nil
	}
}

// chain returns the keys that a node starts with, and whether it consists of nothing else.
func (n syntax) chain() (names []string, whole bool) {
	switch n.kind {
	case kindCurrent, kindIdentity:
		return nil, true
	case kindField:
		if n.paste == nil {
			return []string{n.text}, true
		}
	case kindSubexpression, kindIndexed:
		left, whole := n.children[0].chain()
		if !whole {
			return left, false
		}
		right, whole := n.children[1].chain()
		return append(left, right...), whole
	}
	return nil, false
}

// reads appends the chains of keys that a node reads from its input.
func (n syntax) reads(chains [][]string) [][]string {
	if names, whole := n.chain(); whole || len(names) > 0 || n.kind == kindField {
		return append(chains, names)
	}
	switch n.kind {
	case kindReference:
		return chains
	case kindSubexpression, kindIndexed, kindPipe, kindProjection, kindFilter, kindValueProjection:
		return n.children[0].reads(chains) // The other children see only what the first yields.
	}
	for _, child := range n.children {
		chains = child.reads(chains)
	}
	return chains
}

// all yields a node and every node below it.
func (n *syntax) all() iter.Seq[*syntax] {
	return func(yield func(*syntax) bool) { n.walk(yield) }
}

func (n *syntax) walk(yield func(*syntax) bool) bool {
	if !yield(n) {
		return false
	}
	for i := range n.children {
		if !n.children[i].walk(yield) {
			return false
		}
	}
	return true
}

func (n *syntax) calls() iter.Seq[syntax] {
	return func(yield func(syntax) bool) {
		n.walk(func(each *syntax) bool { return each.kind != kindCall || yield(*each) })
	}
}
