package jmespath

import (
	"errors"
	"maps"
	"slices"
)

// emptyList is shared: documents are never modified.
var emptyList any = []any{}

// items yields the list that a projection ranges over. It is nil if the input is of another type.
type items func(current any, e *evaluation) ([]any, error)

// projection is a[*].b, a[].b, a[1:].b, a[?c].b or a.*.b.
type projection struct {
	source    items
	condition node // nil keeps every item
	each      node // nil yields the item itself
}

func compileProjection(n syntax) node {
	var p projection
	switch left := n.children[0]; {
	case n.kind == kindValueProjection:
		p.source = valuesOf(forgiving(left))
	case n.kind == kindFilter:
		p.source, p.condition = itemsOf(forgiving(left)), absorbing(n.children[2])
	case left.kind == kindFlatten:
		p.source = flattened(itemsOf(forgiving(left.children[0])))
	default:
		p.source = itemsOf(absorbing(left))
	}
	if right := n.children[1]; right.kind != kindIdentity {
		p.each = absorbing(right)
	}
	return p.evaluate
}

func (p projection) evaluate(current any, e *evaluation) (any, error) {
	list, err := p.source(current, e)
	if list == nil || err != nil {
		return nil, err
	}
	if p.condition == nil && p.each == nil && !slices.Contains(list, nil) {
		return list, nil
	}
	var results []any
	for i, item := range list {
		result, err := p.project(item, e)
		if err != nil {
			return nil, err
		}
		if result == nil {
			continue
		}
		if results == nil && p.condition == nil {
			results = make([]any, 0, len(list)-i)
		}
		results = append(results, result)
	}
	if results == nil {
		return emptyList, nil
	}
	return results, e.reserve(itemSize * len(results))
}

func (p projection) project(item any, e *evaluation) (any, error) {
	if err := e.step(); err != nil {
		return nil, err
	}
	if p.condition != nil {
		if kept, err := p.condition(item, e); err != nil || !truthy(kept) {
			return nil, err
		}
	}
	if p.each == nil {
		return item, nil
	}
	return p.each(item, e)
}

// forgiving compiles the left side of [], [?…] and .*, where an error gives null.
func forgiving(n syntax) node {
	run := compile(n)
	return func(current any, e *evaluation) (any, error) {
		value, err := run(current, e)
		if err != nil && !e.halted {
			return nil, nil
		}
		return value, err
	}
}

func itemsOf(source node) items {
	return func(current any, e *evaluation) ([]any, error) {
		value, err := source(current, e)
		list, isList := value.([]any)
		if isList && list == nil {
			list = []any{}
		}
		return list, err
	}
}

func valuesOf(source node) items {
	return func(current any, e *evaluation) ([]any, error) {
		value, err := source(current, e)
		object, isObject := value.(map[string]any)
		if !isObject || err != nil {
			return nil, err
		}
		return sortedValues(object), nil
	}
}

func sortedKeys(object map[string]any) []string {
	names := slices.AppendSeq(make([]string, 0, len(object)), maps.Keys(object))
	slices.Sort(names)
	return names
}

// sortedValues orders by key, so that a verdict never depends on chance.
func sortedValues(object map[string]any) []any {
	values := make([]any, len(object))
	for i, name := range sortedKeys(object) {
		values[i] = object[name]
	}
	return values
}

func flattened(source items) items {
	return func(current any, e *evaluation) ([]any, error) {
		list, err := source(current, e)
		if err != nil {
			return nil, err
		}
		length, nested := 0, false
		for _, item := range list {
			if inner, isList := item.([]any); isList {
				length, nested = length+len(inner), true
			} else {
				length++
			}
		}
		if !nested {
			return list, nil
		}
		if err := e.reserve(itemSize * length); err != nil {
			return nil, err
		}
		flat := make([]any, 0, length)
		for _, item := range list {
			if inner, isList := item.([]any); isList {
				flat = append(flat, inner...)
			} else {
				flat = append(flat, item)
			}
		}
		return flat, nil
	}
}

func itemAt(current any, index int) any {
	list, _ := current.([]any)
	if index < 0 {
		index += len(list)
	}
	if index < 0 || index >= len(list) {
		return nil
	}
	return list[index]
}

var errZeroStep = errors.New("invalid slice: the step cannot be 0")

// slice applies [start:stop:step], any part of which may be nil.
func slice(current any, parts []*int) (any, error) {
	list, isList := current.([]any)
	if !isList {
		return nil, nil
	}
	step := 1
	if parts[2] != nil {
		step = min(max(*parts[2], -len(list)-1), len(list)+1)
	}
	if step == 0 {
		return nil, errZeroStep
	}
	first, last := 0, len(list)
	if step < 0 {
		first, last = len(list)-1, -1
	}
	bound := func(part *int, fallback int) int {
		if part == nil {
			return fallback
		}
		at := *part
		if at < 0 {
			at += len(list)
		}
		return min(max(at, min(first, last)), max(first, last))
	}
	result := []any{}
	for i, stop := bound(parts[0], first), bound(parts[1], last); (stop-i)*step > 0; i += step {
		result = append(result, list[i])
	}
	return result, nil
}
