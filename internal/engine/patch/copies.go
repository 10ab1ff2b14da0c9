package patch

import (
	"maps"
	"reflect"
	"slices"
)

// copies are the maps and lists that a series of patches has made. Each stands in one place in its latest result
// and nowhere else, so it is edited in place. Outside a series it is nil, and every edit makes a copy.
type copies map[any]bool

// identity tells a map or a list from every other. As a key it keeps that in memory, so it is never used again.
func identity(collection any) any { return reflect.ValueOf(collection).UnsafePointer() }

// editableMap returns the map if it is one of the copies, or else a copy that is.
func (c copies) editableMap(object map[string]any) map[string]any {
	if c != nil && c[identity(object)] {
		return object
	}
	if object = copyMap(object); c != nil {
		c[identity(object)] = true
	}
	return object
}

// editableList does the same for a list, and leaves room for that many more items.
func (c copies) editableList(list []any, room int) []any {
	switch {
	case c == nil:
		return append(make([]any, 0, len(list)+room), list...)
	case c[identity(list)]:
		delete(c, identity(list))
		list = slices.Grow(list, room)
	default:
		// Lists without capacity would share an identity.
		list = append(make([]any, 0, len(list)+1), list...)
	}
	c[identity(list)] = true
	return list
}

// copyMap returns a shallow copy that can be written to, also of a nil map.
func copyMap(object map[string]any) map[string]any {
	if object == nil {
		return map[string]any{}
	}
	return maps.Clone(object)
}
