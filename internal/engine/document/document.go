// Package document reads, compares and writes JSON documents.
//
// A document is a map[string]any, []any, string, bool, int64, float64 or nil. Documents are shared and never
// modified: whoever changes one copies the path to the change. Integers and floats are one type, the number.
package document

import (
	"maps"
	"reflect"
	"slices"
)

// Get returns the value below a chain of keys, or nil.
func Get(value any, keys ...string) any {
	for _, key := range keys {
		object, _ := value.(map[string]any)
		value = object[key]
	}
	return value
}

// String returns the string below a chain of keys, or "".
func String(value any, keys ...string) string {
	text, _ := Get(value, keys...).(string)
	return text
}

// Map returns the map below a chain of keys, or nil.
func Map(value any, keys ...string) map[string]any {
	object, _ := Get(value, keys...).(map[string]any)
	return object
}

// List returns the list below a chain of keys, or nil.
func List(value any, keys ...string) []any {
	list, _ := Get(value, keys...).([]any)
	return list
}

// Strings returns the strings of the list below a chain of keys.
func Strings(value any, keys ...string) []string {
	list := List(value, keys...)
	if len(list) == 0 {
		return nil
	}
	texts := make([]string, 0, len(list))
	for _, item := range list {
		if text, ok := item.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// With returns a copy of object that has value below a chain of keys. All else is shared.
func With(object map[string]any, value any, keys ...string) map[string]any {
	return (*Loan)(nil).With(object, value, keys...)
}

// Number returns a number's value, and false for any other type.
func Number(value any) (float64, bool) {
	switch n := value.(type) {
	case int64:
		return float64(n), true
	case float64:
		return n, true
	case int:
		return float64(n), true
	default:
		return 0, false
	}
}

// Equal reports whether two documents are the same JSON. 1 equals 1.0.
func Equal(a, b any) bool {
	switch x := a.(type) {
	case map[string]any:
		y, ok := b.(map[string]any)
		return ok && (Same(x, y) || maps.EqualFunc(x, y, Equal))
	case []any:
		y, ok := b.([]any)
		return ok && slices.EqualFunc(x, y, Equal)
	case int64:
		// Above 2^53, different integers are the same float.
		if y, ok := b.(int64); ok {
			return x == y
		}
	}
	if x, ok := Number(a); ok {
		y, ok := Number(b)
		return ok && x == y
	}
	return a == b
}

// Same reports whether two maps are one and the same, which tells in no time that nothing below was changed.
func Same(a, b map[string]any) bool {
	return reflect.ValueOf(a).UnsafePointer() == reflect.ValueOf(b).UnsafePointer()
}

// Clone returns a deep copy, for code that modifies what it is given.
func Clone[T any](value T) T {
	copied, _ := clone(value).(T)
	return copied
}

func clone(value any) any {
	switch v := value.(type) {
	case map[string]any:
		copied := maps.Clone(v)
		for key, member := range copied {
			copied[key] = clone(member)
		}
		return copied
	case []any:
		copied := slices.Clone(v)
		for i, item := range copied {
			copied[i] = clone(item)
		}
		return copied
	default:
		return value
	}
}

// Merge returns over laid on base: maps merge deeply, and anything else replaces.
func Merge(base, over any) any {
	under, isMap := base.(map[string]any)
	members, overIsMap := over.(map[string]any)
	if !isMap || !overIsMap {
		return over
	}
	merged := make(map[string]any, len(under)+len(members))
	maps.Copy(merged, under)
	for key, member := range members {
		merged[key] = Merge(under[key], member)
	}
	return merged
}
