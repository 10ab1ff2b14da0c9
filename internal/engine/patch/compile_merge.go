package patch

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/pedalion/pedalion/internal/engine/jmespath"
	"github.com/pedalion/pedalion/internal/engine/pattern"
	"github.com/pedalion/pedalion/internal/engine/template"
)

const directiveKey = "$patch"

var (
	directives = map[string]directive{"merge": mergeDirective, "replace": replaceDirective, "delete": deleteDirective}
	// kubectlDirectives would be written into the object as fields, so they are refused.
	kubectlDirectives = []string{"$retainKeys", "$setElementOrder", "$deleteFromPrimitiveList"}
)

// place is a position in a patch.
type place struct {
	source   *field.Path
	location string // as variable errors name it, with keys as written
	steps    []any  // field names and list indexes from the root, for {{ @ }}
}

func (p place) key(written, name string) place {
	return place{p.source.Child(written), p.location + "/" + written, append(slices.Clip(p.steps), name)}
}

func (p place) index(i int) place {
	return place{p.source.Index(i), p.location + "/" + strconv.Itoa(i), append(slices.Clip(p.steps), i)}
}

func (p place) options() template.Options {
	return template.Options{Location: p.location, Current: p.steps}
}

type mergeCompiler struct {
	variables []variable
	rereads   []reread
	errs      field.ErrorList
}

func (c *mergeCompiler) declare(v variable) slot {
	c.variables = append(c.variables, v)
	return slot(len(c.variables) - 1)
}

func (c *mergeCompiler) compile(raw any, at place) overlay {
	switch raw := raw.(type) {
	case map[string]any:
		return c.compileMap(raw, at)
	case []any:
		return c.compileList(raw, at)
	case string:
		t, errs := template.CompileString(raw, at.source, at.options())
		if c.errs = append(c.errs, errs...); len(errs) > 0 {
			return slot(0)
		}
		if text, ok := t.Literal(); ok {
			return scalar{text}
		}
		declared := c.declare(t.Value)
		if t.ReadsCurrent() {
			c.rereads = append(c.rereads, reread{declared, t.Value})
		}
		return declared
	default:
		return scalar{raw}
	}
}

func (c *mergeCompiler) compileMap(raw map[string]any, at place) *mapOverlay {
	o := &mapOverlay{empty: len(raw) == 0}
	for _, written := range sortedKeys(raw) {
		anchor, name := parseKey(written)
		value, here := raw[written], at.key(written, name)
		switch prefix, _, _ := strings.Cut(written, "/"); {
		case written == directiveKey:
			o.directive = c.compileDirective(value, here)
		case slices.Contains(kubectlDirectives, prefix):
			c.errs = append(c.errs, field.Forbidden(here.source, prefix+" is not supported; use $patch or patchesJson6902"))
		case anchor == pattern.Conditional || anchor == pattern.Global:
			c.addTest(o, anchor, c.compileKey(name, here), value, here)
		default:
			o.fields = append(o.fields, mapField{
				key: c.compileKey(name, here), value: c.compile(value, here), ifAbsent: anchor == pattern.AddIfAbsent,
			})
		}
	}
	return o
}

func (c *mergeCompiler) compileDirective(raw any, at place) directive {
	word, _ := raw.(string)
	d, ok := directives[word]
	if !ok {
		c.errs = append(c.errs, field.NotSupported(at.source, raw, []string{"delete", "merge", "replace"}))
	}
	return d
}

func (c *mergeCompiler) compileKey(name string, at place) mapKey {
	t, errs := template.CompileString(name, at.source, at.options())
	if c.errs = append(c.errs, errs...); len(errs) > 0 {
		return mapKey{name: name}
	}
	if text, ok := t.Literal(); ok {
		return mapKey{name: text}
	}
	key := c.declare(func(scope jmespath.Scope) (any, error) { return t.Key(scope) })
	return mapKey{name: name, variable: &key}
}

func (c *mergeCompiler) addTest(o *mapOverlay, anchor pattern.Anchor, key mapKey, raw any, at place) {
	t := mapTest{key: key}
	if addsFields(raw) {
		// (emptyDir): {+(sizeLimit): 1Gi} is a patch for an emptyDir that exists, not a pattern.
		o.fields = append(o.fields, mapField{key: key, value: c.compile(raw, at)})
	} else {
		t.test = c.compileTest(raw, at)
	}
	if anchor == pattern.Global {
		t.unmet = globalUnmet
		o.tests = slices.Insert(o.tests, 0, t)
	} else {
		t.unmet = conditionalUnmet
		o.tests = append(o.tests, t)
	}
}

func (c *mergeCompiler) compileTest(raw any, at place) func(values) pattern.Test {
	t, errs := template.Compile(raw, at.source, at.options())
	if c.errs = append(c.errs, errs...); len(errs) > 0 {
		return nil
	}
	if constant, ok := t.Constant(); ok {
		test := pattern.NewTest(constant)
		return func(values) pattern.Test { return test }
	}
	// The pattern is compiled once for a request, however many elements it is tried on.
	compiled := c.declare(func(scope jmespath.Scope) (any, error) {
		value, err := t.Eval(scope)
		return pattern.NewTest(value), err
	})
	return func(v values) pattern.Test {
		test, _ := v.slots[compiled].(pattern.Test)
		return test
	}
}

func (c *mergeCompiler) compileList(raw []any, at place) *listOverlay {
	o := &listOverlay{}
	declared := len(c.variables)
	for i, item := range raw {
		switch fields, isMap := item.(map[string]any); {
		case len(fields) == 1 && fields[directiveKey] != nil:
			o.directive = c.compileMap(fields, at.index(i)).directive
		case hasAnchor(item, pattern.Global):
			o.gates = append(o.gates, c.compile(item, at.index(i)))
		case isMap && (hasAnchor(item, pattern.Conditional) || hasAnchor(item, pattern.AddIfAbsent)):
			o.templates = append(o.templates, c.compileTemplate(fields, at.index(i)))
		case isMap:
			o.items = append(o.items, c.compileItem(fields, at.index(i)))
		default:
			o.items = append(o.items, c.compile(item, at.index(i)))
		}
	}
	if len(c.variables) == declared && len(c.errs) == 0 {
		o.constant = o.build(values{})
	}
	return o
}

func (c *mergeCompiler) compileItem(raw map[string]any, at place) *mapOverlay {
	outside, declared := len(c.rereads), len(c.variables)
	o := c.compileMap(raw, at)
	if len(c.variables) == declared && len(c.errs) == 0 {
		o.constant = o.build(values{})
	}
	o.rereads, o.depth = slices.Clone(c.rereads[outside:]), len(at.steps)
	return o
}

func (c *mergeCompiler) compileTemplate(raw map[string]any, at place) itemTemplate {
	whole := c.compileItem(raw, at)
	// It is only ever merged into an element, so its own position in the list has nothing to give to {{ @ }}.
	c.rereads = c.rereads[:len(c.rereads)-len(whole.rereads)]
	for _, r := range whole.rereads {
		c.variables[r.slot] = func(jmespath.Scope) (any, error) { return nil, nil }
	}
	withoutName := *whole
	withoutName.constant = nil
	withoutName.fields = slices.DeleteFunc(slices.Clone(whole.fields), func(f mapField) bool {
		return f.key.name == "name" && whole.directive != replaceDirective
	})
	return itemTemplate{whole: whole, withoutName: &withoutName}
}

// parseKey is pattern.ParseKey for the three anchors that a patch knows. The others are ordinary keys.
func parseKey(written string) (pattern.Anchor, string) {
	anchor, name := pattern.ParseKey(written)
	if anchor != pattern.Conditional && anchor != pattern.Global && anchor != pattern.AddIfAbsent {
		return pattern.Plain, written
	}
	return anchor, name
}

// addsFields reports whether raw is a map with a +() key of its own.
func addsFields(raw any) bool {
	fields, _ := raw.(map[string]any)
	for key := range fields {
		if anchor, _ := parseKey(key); anchor == pattern.AddIfAbsent {
			return true
		}
	}
	return false
}

// hasAnchor reports whether raw has that anchor at any depth.
func hasAnchor(raw any, wanted pattern.Anchor) bool {
	switch raw := raw.(type) {
	case map[string]any:
		for key, value := range raw {
			if anchor, _ := parseKey(key); anchor == wanted || hasAnchor(value, wanted) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(raw, func(item any) bool { return hasAnchor(item, wanted) })
	}
	return false
}
