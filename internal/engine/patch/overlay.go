package patch

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/pedalion/pedalion/internal/engine/document"
)

// overlay is a compiled part of a patchStrategicMerge. In its methods, current is nil where the object has no value.
type overlay interface {
	// check tests the anchors that decide whether the enclosing patch or list item applies.
	check(v values, current any) condition
	// merge returns what current becomes, and whether that is a change. Nil as a change removes the value.
	merge(v values, current any, s *schema) (merged any, changed bool, err error)
	// build returns the overlay as a value of its own, for a new list item or a replaced list. Nil is no value.
	build(v values) any
}

// condition is the outcome of testing anchors.
type condition uint8

const (
	holds condition = iota
	conditionalUnmet
	globalUnmet
)

// scalar sets a string, number or boolean. Null removes the key.
type scalar struct{ value any }

func (scalar) check(values, any) condition { return holds }
func (o scalar) build(values) any          { return o.value }

func (o scalar) merge(_ values, current any, _ *schema) (any, bool, error) {
	if o.value != nil && isCollection(current) {
		return nil, false, shapeConflict(o.value, current)
	}
	return o.value, !document.Equal(current, o.value), nil
}

// slot stands for a string with variables. It indexes the values of the request.
type slot int

func (slot) check(values, any) condition { return holds }
func (o slot) build(v values) any        { return v.slots[o] }

func (o slot) merge(v values, current any, s *schema) (any, bool, error) {
	if !isCollection(v.slots[o]) {
		return scalar{v.slots[o]}.merge(v, current, s)
	}
	return fromData(v.slots[o]).merge(v, current, s)
}

// fromData returns the overlay for a substituted value. Data has no anchors, directives or variables.
func fromData(value any) overlay {
	switch value := value.(type) {
	case map[string]any:
		o := &mapOverlay{empty: len(value) == 0}
		for _, key := range sortedKeys(value) {
			o.fields = append(o.fields, mapField{key: mapKey{name: key}, value: fromData(value[key])})
		}
		return o
	case []any:
		o := &listOverlay{isData: true}
		for _, item := range value {
			o.items = append(o.items, fromData(item))
		}
		return o
	default:
		return scalar{value}
	}
}

// removes reports whether o takes its key out of the object.
func removes(o overlay, v values) bool {
	switch o := o.(type) {
	case scalar:
		return o.value == nil
	case slot:
		return v.slots[o] == nil
	default:
		return false
	}
}

func isCollection(value any) bool {
	switch value.(type) {
	case map[string]any, []any:
		return true
	default:
		return false
	}
}

func shapeOf(value any) string {
	switch value.(type) {
	case map[string]any:
		return "a map"
	case []any:
		return "a list"
	case string:
		return "a string"
	case bool:
		return "a boolean"
	case nil:
		return "null"
	default:
		return "a number"
	}
}

// mergeError is a part of a patch that does not fit the object. Its path grows as the error rises.
type mergeError struct{ path, problem string }

func (e *mergeError) Error() string {
	if e.path == "" {
		return "cannot merge: " + e.problem
	}
	return "cannot merge at " + e.path + ": " + e.problem
}

func shapeConflict(patch, current any) error {
	return &mergeError{problem: fmt.Sprintf("the patch has %s where the object has %s", shapeOf(patch), shapeOf(current))}
}

func underKey(key string, err error) error {
	if e, ok := errors.AsType[*mergeError](err); ok {
		return &mergeError{path: "/" + escapeSegment(key) + e.path, problem: e.problem}
	}
	return err
}

func underIndex(i int, err error) error { return underKey(strconv.Itoa(i), err) }

func sortedKeys(object map[string]any) []string { return slices.Sorted(maps.Keys(object)) }
