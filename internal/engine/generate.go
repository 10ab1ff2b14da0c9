package engine

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/jmespath"
	"github.com/pedalion/pedalion/internal/engine/template"
)

// Downstream is something that a generate rule wants to exist. It has one of Object, Clone and CloneList.
type Downstream struct {
	kyvernov1.ResourceSpec `json:",inline"`

	// Object is the rule's data, with the identity filled in.
	Object    map[string]any         `json:"-"`
	Clone     *kyvernov1.CloneSource `json:"clone,omitempty"`
	CloneList *kyvernov1.CloneList   `json:"cloneList,omitempty"`
}

// generator renders a rule's one downstream or, with a loop, one for each element.
type generator struct {
	loop           *loop
	identity, data *template.Value
}

func (c *compiler) generation(path *field.Path) {
	spec := c.rule.Spec.Generate
	if len(spec.ForEach) == 0 {
		c.rule.generators = []generator{c.generator(&spec.GeneratedResource, path)}
	}
	for i := range spec.ForEach {
		entry, at := &spec.ForEach[i], path.Child("foreach").Index(i)
		g := c.generator(&entry.GeneratedResource, at)
		g.loop = c.loop(entry.List, entry.Context, entry.Preconditions, 0, at)
		c.rule.generators = append(c.rule.generators, g)
	}
}

func (c *compiler) generator(spec *kyvernov1.GeneratedResource, path *field.Path) generator {
	identity := Downstream{ResourceSpec: spec.ResourceSpec}
	// Kyverno stores the unused ones as {}.
	if spec.Clone != nil && spec.Clone.Name != "" {
		identity.Clone = spec.Clone
	}
	if spec.CloneList != nil && len(spec.CloneList.Kinds) > 0 {
		identity.CloneList = spec.CloneList
	}
	return generator{identity: c.value(identity, path), data: c.value(spec.Data, path.Child("data"))}
}

// Generate runs a generate rule for the request, its trigger, and returns what should exist. It writes nothing.
// The result has no status if the rule does not match. After an error, what could be rendered is still returned.
func (e *Evaluation) Generate(rule *Rule) (Result, []Downstream) {
	var wanted []Downstream
	result := e.run(rule, "", func(e *Evaluation, scope jmespath.Scope) Verdict {
		if exceptions := e.applying(scope); len(exceptions) > 0 {
			return excepted(exceptions)
		}
		var errs []error
		for i := range rule.generators {
			errs = append(errs, rule.generators[i].generate(e, scope, &wanted))
		}
		if err := errors.Join(errs...); err != nil {
			return Verdict{Status: Error, Message: err.Error()}
		}
		return Verdict{Status: Pass}
	})
	return result, wanted
}

func (g *generator) generate(e *Evaluation, scope jmespath.Scope, wanted *[]Downstream) error {
	if g.loop == nil {
		return g.render(scope, wanted)
	}
	elements, err := g.loop.elements(scope)
	if err != nil {
		return fmt.Errorf("failed to evaluate list %s: %w", g.loop.list.Source(), err)
	}
	var errs []error
	element := &elementScope{Scope: scope, loop: g.loop}
	for element.index, element.element = range elements {
		inner, err := e.visit(element)
		if inner != nil {
			err = g.render(inner, wanted)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", element, err))
		}
	}
	return errors.Join(errs...)
}

func (g *generator) render(scope jmespath.Scope, wanted *[]Downstream) error {
	d, err := substitute[Downstream](g.identity, scope)
	if err != nil {
		return fmt.Errorf("variable substitution failed: %w", err)
	}
	if g.data != nil {
		data, err := g.data.Eval(scope)
		if err != nil {
			return fmt.Errorf("variable substitution failed: %w", err)
		}
		object, ok := data.(map[string]any)
		if !ok {
			return fmt.Errorf("generate.data must be a map, not %T", data)
		}
		d.Object = identified(object, &d.ResourceSpec)
	} else if d.Kind != "" && d.Clone == nil && d.CloneList == nil {
		// Some kinds, such as ServiceAccount, need no content.
		d.Object = identified(nil, &d.ResourceSpec)
	}
	if d.Object != nil || d.Clone != nil || d.CloneList != nil {
		*wanted = append(*wanted, d)
	}
	return nil
}

// identified returns data as the object that the rule names.
func identified(data map[string]any, identity *kyvernov1.ResourceSpec) map[string]any {
	object := document.With(data, identity.Name, "metadata", "name")
	object["apiVersion"], object["kind"] = identity.APIVersion, identity.Kind
	if metadata := document.Map(object, "metadata"); identity.Namespace == "" {
		delete(metadata, "namespace")
	} else {
		metadata["namespace"] = identity.Namespace
	}
	return object
}
