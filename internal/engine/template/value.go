package template

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/pedalion/pedalion/internal/engine/jmespath"
)

// Value is a document whose strings and keys may hold tokens. Parts without tokens are shared between results.
type Value struct {
	// At most one of text, items and members is set. With none, the value is the constant.
	constant any
	text     *String
	items    []*Value
	members  []member
}

type member struct {
	key   *String
	value *Value
}

// Compile compiles the document that stood at path. If o.Current is not nil, {{@}} follows each string's own position.
func Compile(value any, path *field.Path, o Options) (*Value, field.ErrorList) {
	var v Value
	var faults field.ErrorList
	switch raw := value.(type) {
	case string:
		v.text, faults = CompileString(raw, path, o)
	case []any:
		v.items, faults = compileItems(raw, path, o)
	case map[string]any:
		v.members, faults = compileMembers(raw, path, o)
	default:
		return &Value{constant: value}, nil
	}
	if v.hasTokens() {
		return &v, faults
	}
	constant, _ := v.Eval(nil) // Only tokens read the scope or fail.
	return &Value{constant: constant}, nil
}

func compileItems(list []any, path *field.Path, o Options) ([]*Value, field.ErrorList) {
	items := make([]*Value, len(list))
	var faults field.ErrorList
	for i, item := range list {
		var errs field.ErrorList
		items[i], errs = Compile(item, path.Index(i), o.below(i))
		faults = append(faults, errs...)
	}
	return items, faults
}

func compileMembers(object map[string]any, path *field.Path, o Options) ([]member, field.ErrorList) {
	members := make([]member, 0, len(object))
	var faults field.ErrorList
	for _, name := range slices.Sorted(maps.Keys(object)) {
		key, keyFaults := CompileString(name, path.Child(name), o)
		value, valueFaults := Compile(object[name], path.Child(name), o.below(name))
		members = append(members, member{key, value})
		faults = append(append(faults, keyFaults...), valueFaults...)
	}
	return members, faults
}

func (v *Value) hasTokens() bool {
	return v.text != nil && v.text.literal == nil ||
		slices.ContainsFunc(v.items, (*Value).isVariable) ||
		slices.ContainsFunc(v.members, func(m member) bool { return m.key.literal == nil || m.value.isVariable() })
}

func (v *Value) isVariable() bool { return v.text != nil || v.items != nil || v.members != nil }

// Constant returns the document, if it holds no tokens.
func (v *Value) Constant() (any, bool) { return v.constant, !v.isVariable() }

// Eval fills in the tokens.
func (v *Value) Eval(scope jmespath.Scope) (any, error) {
	switch {
	case v.text != nil:
		return v.text.Value(scope)
	case v.items != nil:
		return v.evalItems(scope)
	case v.members != nil:
		return v.evalMembers(scope)
	default:
		return v.constant, nil
	}
}

func (v *Value) evalItems(scope jmespath.Scope) (any, error) {
	list := make([]any, len(v.items))
	for i, item := range v.items {
		var err error
		if list[i], err = item.Eval(scope); err != nil {
			return nil, err
		}
	}
	return list, nil
}

func (v *Value) evalMembers(scope jmespath.Scope) (any, error) {
	object := make(map[string]any, len(v.members))
	for _, m := range v.members {
		key, err := m.key.Key(scope)
		if err != nil {
			return nil, err
		}
		if object[key], err = m.value.Eval(scope); err != nil {
			return nil, err
		}
	}
	return object, nil
}

// Key fills in the tokens of a map key. Null leaves the key as written.
func (s *String) Key(scope jmespath.Scope) (string, error) {
	value, err := s.Value(scope)
	if value == nil {
		return s.source, err
	}
	key, isString := value.(string)
	if !isString {
		return "", s.tokens[0].failure(fmt.Errorf("expected string after substituting variables in key %q", s.source))
	}
	return key, nil
}
