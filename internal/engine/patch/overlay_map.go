package patch

import (
	"slices"

	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/pattern"
	"github.com/pedalion/pedalion/internal/engine/template"
)

// directive is the value of a $patch key.
type directive uint8

const (
	mergeDirective directive = iota
	replaceDirective
	deleteDirective
)

// mapOverlay merges into a map, key by key.
type mapOverlay struct {
	tests     []mapTest // global anchors first
	fields    []mapField
	directive directive
	empty     bool // written as {}, which creates the map
	constant  any  // of a list item, its value, if it holds no variables

	// A list item has the strings below it that hold {{ @ }}, and its depth in the patch.
	rereads []reread
	depth   int
}

// reread is a variable that is computed anew for each element that its list item is merged into.
type reread struct {
	slot     slot
	variable variable
}

// valuesFor returns the values with {{ @ }} read from an element.
func (o *mapOverlay) valuesFor(v values, element any) (_ values, err error) {
	scope := &template.ItemScope{Scope: v.scope, Element: element, Depth: o.depth}
	v.slots = slices.Clone(v.slots)
	for _, r := range o.rereads {
		if v.slots[r.slot], err = r.variable(scope); err != nil {
			return v, err
		}
		v.slots[r.slot] = document.Clone(v.slots[r.slot]) // It may hold what a Series edits in place.
	}
	return v, nil
}

// mapKey is a key of a patch, without its anchor.
type mapKey struct {
	name     string
	variable *slot // set if the name holds variables
}

func (k mapKey) resolve(v values) string {
	if k.variable == nil {
		return k.name
	}
	name, _ := v.slots[*k.variable].(string)
	return name
}

// mapTest is a conditional or global anchor.
type mapTest struct {
	key   mapKey
	unmet condition
	// test returns the pattern for the key's value. Without one, the key only has to exist.
	test func(values) pattern.Test
}

// mapField is a key that the patch writes.
type mapField struct {
	key      mapKey
	value    overlay
	ifAbsent bool // the +() anchor
}

// appliesTo returns the field's key and its value in object, and whether the field is to be written there.
func (f *mapField) appliesTo(v values, object map[string]any) (key string, current any, present, applies bool) {
	key = f.key.resolve(v)
	current, present = object[key]
	return key, current, present, !present || !f.ifAbsent
}

func (o *mapOverlay) check(v values, current any) condition {
	object, _ := current.(map[string]any)
	for _, t := range o.tests {
		value, present := object[t.key.resolve(v)]
		if !present || (t.test != nil && !t.test(v).Holds(value)) {
			return t.unmet
		}
	}
	for i := range o.fields {
		if _, value, _, applies := o.fields[i].appliesTo(v, object); applies {
			if c := o.fields[i].value.check(v, value); c != holds {
				return c
			}
		}
	}
	return holds
}

func (o *mapOverlay) merge(v values, current any, s *schema) (any, bool, error) {
	if len(o.rereads) > 0 {
		var err error
		if v, err = o.valuesFor(v, current); err != nil {
			return nil, false, err
		}
	}
	object, isMap := current.(map[string]any)
	switch {
	case o.directive == deleteDirective:
		return nil, current != nil, nil
	case current != nil && !isMap:
		return nil, false, shapeConflict(object, current)
	case o.directive == replaceDirective, o.empty && current == nil:
		built := o.build(v)
		return built, !document.Equal(current, built), nil
	}
	merged, err := o.mergeFields(v, object, s)
	if merged == nil {
		return current, false, err
	}
	return merged, true, nil
}

// mergeFields returns the changed object, or nil if no field changes it.
func (o *mapOverlay) mergeFields(v values, object map[string]any, s *schema) (map[string]any, error) {
	if v.own != nil && o.repeatsKey(v) {
		v = v.copying() // Each field meets the value as it was.
	}
	var merged map[string]any
	for i := range o.fields {
		f := &o.fields[i]
		key, current, present, applies := f.appliesTo(v, object)
		if !applies {
			continue
		}
		value, changed, err := f.value.merge(v, current, s.field(key))
		if err != nil {
			return nil, underKey(key, err)
		}
		// A null also takes out a null, and creates a missing map like any other value does.
		if !changed && (!removes(f.value, v) || (!present && object != nil)) {
			continue
		}
		if merged == nil {
			merged = v.editable(object, len(o.fields))
		}
		if value == nil {
			delete(merged, key)
		} else {
			merged[key] = value
		}
	}
	return merged, nil
}

// repeatsKey reports whether two fields write the same key, as they may through variables and anchors.
func (o *mapOverlay) repeatsKey(v values) bool {
	keys := make(map[string]bool, len(o.fields))
	for i := range o.fields {
		keys[o.fields[i].key.resolve(v)] = true
	}
	return len(keys) < len(o.fields)
}

func (o *mapOverlay) build(v values) any {
	if o.directive == deleteDirective {
		return nil
	}
	if o.constant != nil {
		return o.constant
	}
	built := make(map[string]any, len(o.fields))
	for _, f := range o.fields {
		if value := f.value.build(v); value != nil {
			built[f.key.resolve(v)] = value
		}
	}
	return built
}

// valueOf returns what the overlay writes under key, or nil.
func (o *mapOverlay) valueOf(v values, key string) any {
	for _, f := range o.fields {
		if f.key.resolve(v) == key {
			return f.value.build(v)
		}
	}
	return nil
}
