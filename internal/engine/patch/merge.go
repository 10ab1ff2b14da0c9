// Package patch applies the two kinds of mutation, patchStrategicMerge and patchesJson6902, and computes the JSON patch
// between two documents.
//
// Compiled patches are immutable and safe for concurrent use. Applying one never modifies the object: it copies the
// maps and lists on the way to each change and shares the rest, so a patch that changes nothing copies nothing.
package patch

import (
	"errors"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/jmespath"
	"github.com/pedalion/pedalion/internal/engine/pattern"
)

// Merge is a compiled patchStrategicMerge.
type Merge struct {
	root      overlay
	variables []variable
}

// variable computes one value that a patch needs from the request.
type variable func(jmespath.Scope) (any, error)

// CompileMerge compiles the patchStrategicMerge that stands at path in a policy.
func CompileMerge(raw any, path *field.Path) (*Merge, field.ErrorList) {
	raw, errs := pattern.ResolveReferences(raw, path)
	c := mergeCompiler{errs: errs}
	root := c.compile(raw, place{source: path})
	switch root.(type) {
	case *mapOverlay, slot:
	default:
		c.errs = append(c.errs, field.Invalid(path, raw, "must be a map"))
	}
	if len(c.errs) > 0 {
		return nil, c.errs
	}
	return &Merge{root: root, variables: c.variables}, nil
}

// Apply merges the patch into object. It returns object itself and false if an anchor does not hold or nothing changes.
// The failure of a variable is a *template.Error.
func (m *Merge) Apply(object map[string]any, scope jmespath.Scope) (map[string]any, bool, error) {
	return Series{merge: m}.Apply(object, scope)
}

// Series applies one Merge again and again to what it made before, as a foreach does. It indexes the object's lists
// and copies each list and map only once, so a merge that names one element or key costs the same however many there
// are. Only its latest result is valid, and none after an error. Its variables must not read those results.
// It is not safe for concurrent use.
type Series struct {
	merge   *Merge
	indexes map[*listOverlay]*index
	own     copies
}

// Series starts a Series.
func (m *Merge) Series() Series { return Series{m, map[*listOverlay]*index{}, copies{}} }

// Apply gives what the Merge's Apply would.
func (s Series) Apply(object map[string]any, scope jmespath.Scope) (map[string]any, bool, error) {
	return s.ApplyDeclared(object, scope, nil)
}

// ApplyDeclared is Apply, with the keys that a custom resource declares for its lists.
func (m *Merge) ApplyDeclared(
	object map[string]any, scope jmespath.Scope, from Declarations,
) (map[string]any, bool, error) {
	return Series{merge: m}.ApplyDeclared(object, scope, from)
}

// ApplyDeclared gives what the Merge's ApplyDeclared would.
func (s Series) ApplyDeclared(
	object map[string]any, scope jmespath.Scope, from Declarations,
) (map[string]any, bool, error) {
	m := s.merge
	values, err := evaluate(m.variables, scope)
	if err != nil {
		return object, false, err
	}
	values.indexes, values.own = s.indexes, s.own
	if m.root.check(values, object) != holds {
		return object, false, nil
	}
	var unread *error
	shape := schemaOf(object)
	if shape == nil && from != nil {
		unread = new(error)
		shape = declare(from, object, unread)
	}
	merged, changed, err := m.root.merge(values, object, shape)
	if unread != nil && *unread != nil {
		err = *unread
	}
	if err != nil || !changed {
		return object, false, err
	}
	return patched(object, merged)
}

// values is what one application of a patch works with.
type values struct {
	scope jmespath.Scope
	slots []any // the value of each variable
	loan  *document.Loan
	// These are nil outside a Series.
	indexes map[*listOverlay]*index
	own     copies
}

// copying returns the values for a part of a merge in which nothing may be edited in place.
func (v values) copying() values {
	v.indexes, v.own = nil, nil
	return v
}

// editable returns a map like object, to which at most room members may be added.
func (v values) editable(object map[string]any, room int) map[string]any {
	if v.own != nil {
		return v.own.editableMap(object)
	}
	return v.loan.Copy(object, room)
}

func evaluate(variables []variable, scope jmespath.Scope) (values, error) {
	v := values{scope: scope, slots: make([]any, len(variables))}
	if scope != nil {
		v.loan = scope.Runtime().Loan
	}
	for i, variable := range variables {
		var err error
		if v.slots[i], err = variable(scope); err != nil {
			return values{}, err
		}
	}
	return v, nil
}

// patched returns the changed document, provided that it is still an object.
func patched(original map[string]any, result any) (map[string]any, bool, error) {
	object, ok := result.(map[string]any)
	if !ok {
		return original, false, errors.New("the patch would replace the whole object with " + shapeOf(result))
	}
	return object, true, nil
}
