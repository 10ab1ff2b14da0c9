package jmespath

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/pedalion/pedalion/internal/engine/document"
)

func compile(n syntax) node {
	if n.paste != nil {
		return compilePasted(n)
	}
	if names, whole := n.chain(); whole {
		return compileChain(newKeys(names))
	}
	switch n.kind {
	case kindLiteral:
		return constant(n.literal)
	case kindReference:
		return failing(errors.New("an &expression can only be the argument of a function"))
	case kindSubexpression, kindIndexed:
		return sequence(compile(n.children[0]), compile(n.children[1]))
	case kindPipe:
		return sequence(absorbing(n.children[0]), absorbing(n.children[1]))
	case kindIndex:
		return func(current any, _ *evaluation) (any, error) { return itemAt(current, *n.numbers[0]), nil }
	case kindSlice:
		return func(current any, _ *evaluation) (any, error) { return slice(current, n.numbers) }
	case kindOr:
		return shortCircuit(absorbing(n.children[0]), true, absorbing(n.children[1]))
	case kindAnd:
		return shortCircuit(absorbing(n.children[0]), false, compile(n.children[1]))
	case kindNot:
		return compileNot(absorbing(n.children[0]))
	case kindComparator:
		return compileComparison(absorbing(n.children[0]), *n.numbers[0], absorbing(n.children[1]))
	case kindList:
		return compileList(n)
	case kindObject:
		return compileObject(n)
	case kindCall:
		return compileCall(n)
	default:
		return compileProjection(n)
	}
}

// absorbing compiles a node that yields null where it meets a missing key.
func absorbing(n syntax) node {
	run := compile(n)
	if n.kind == kindLiteral {
		return run
	}
	return func(current any, e *evaluation) (any, error) {
		value, err := run(current, e)
		if IsMissingKey(err) {
			return nil, nil
		}
		return value, err
	}
}

func constant(value any) node {
	return func(any, *evaluation) (any, error) { return value, nil }
}

func failing(err error) node {
	return func(any, *evaluation) (any, error) { return nil, err }
}

func sequence(first, second node) node {
	return func(current any, e *evaluation) (any, error) {
		value, err := first(current, e)
		if err != nil {
			return nil, err
		}
		return second(value, e)
	}
}

// shortCircuit yields the left side if its truth is decisive, else the right.
func shortCircuit(left node, decisive bool, right node) node {
	return func(current any, e *evaluation) (any, error) {
		value, err := left(current, e)
		if err != nil || truthy(value) == decisive {
			return value, err
		}
		return right(current, e)
	}
}

func compileNot(operand node) node {
	return func(current any, e *evaluation) (any, error) {
		value, err := operand(current, e)
		if err != nil {
			return nil, err
		}
		return !truthy(value), nil
	}
}

func compileComparison(left node, comparator int, right node) node {
	return func(current any, e *evaluation) (any, error) {
		a, err := left(current, e)
		if err != nil {
			return nil, err
		}
		b, err := right(current, e)
		if err != nil {
			return nil, err
		}
		if comparator == equal || comparator == notEqual {
			return document.Equal(a, b) == (comparator == equal), nil
		}
		return order(a, comparator, b), nil
	}
}

// order compares two numbers. Anything else gives null.
func order(a any, comparator int, b any) any {
	x, isNumber := document.Number(a)
	y, isAlso := document.Number(b)
	if !isNumber || !isAlso {
		return nil
	}
	switch sign := cmp.Compare(x, y); comparator {
	case less:
		return sign < 0
	case lessOrEqual:
		return sign <= 0
	case greater:
		return sign > 0
	default:
		return sign >= 0
	}
}

func compileList(n syntax) node {
	members := make([]node, len(n.children))
	for i, child := range n.children {
		members[i] = absorbing(child)
	}
	repeats := mayRepeat(n.children)
	return func(current any, e *evaluation) (any, error) {
		if current == nil {
			return nil, nil
		}
		list := make([]any, len(members))
		for i, member := range members {
			var err error
			if list[i], err = member(current, e); err != nil {
				return nil, err
			}
		}
		var result any = list
		if repeats {
			return result, e.reserveCopy(result)
		}
		return result, e.reserve(itemSize * len(list))
	}
}

// compileObject builds {a: x, b: y} from the lists [a, b] and [x, y].
func compileObject(n syntax) node {
	values := syntax{kind: kindList}
	for _, pair := range n.children {
		values.children = append(values.children, pair.children[0])
	}
	return sequence(compileList(values), func(current any, e *evaluation) (any, error) {
		list, selected := current.([]any)
		if !selected {
			return nil, nil
		}
		object := make(map[string]any, len(list))
		for i, pair := range n.children {
			name := pair.text
			if pair.paste != nil {
				var err error
				if name, err = pair.paste.text(e); err != nil {
					return nil, err
				}
			}
			object[name] = list[i]
		}
		return object, nil
	})
}

// mayRepeat reports whether two members could hold the same data. Distinct chains of keys cannot.
func mayRepeat(members []syntax) bool {
	var chains [][]string
	for _, member := range members {
		names, whole := member.chain()
		overlaps := func(other []string) bool {
			shared := min(len(names), len(other))
			return slices.Equal(names[:shared], other[:shared])
		}
		if !whole || slices.ContainsFunc(chains, overlaps) {
			return true
		}
		chains = append(chains, names)
	}
	return false
}

func truthy(value any) bool {
	switch v := value.(type) {
	case nil:
		return false
	case bool:
		return v
	case string:
		return v != ""
	case []any:
		return len(v) > 0
	case map[string]any:
		return len(v) > 0
	default:
		return true
	}
}

// number makes a document of a number: an integer, if it is exactly one.
func number(f float64) any {
	if f == math.Trunc(f) && math.Abs(f) <= 1<<53 {
		return int64(f)
	}
	return f
}
