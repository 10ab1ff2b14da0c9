package engine

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/jmespath"
	"github.com/pedalion/pedalion/internal/engine/patch"
	"github.com/pedalion/pedalion/internal/engine/template"
)

// mutator is the body of a mutate rule, or of one of its foreach entries.
type mutator interface {
	// mutate returns the patched object, or the same map if nothing changed.
	mutate(e *Evaluation, scope jmespath.Scope, object map[string]any, seen sight) (map[string]any, error)
}

// sight is the object as variables see it, which lags behind the patches of a loop, and the way to change that.
type sight struct {
	object map[string]any
	show   func(map[string]any)
}

func (c *compiler) mutation(path *field.Path) {
	spec := c.rule.Spec.Mutate
	c.rule.targets = c.targets(spec.Targets, path.Child("targets"))
	if len(spec.ForEach) > 0 {
		c.rule.mutator = c.forEachMutator(spec.ForEach, 0, path.Child("foreach"))
		return
	}
	if spec.PatchStrategicMerge == nil && spec.PatchesJSON6902 == "" && len(spec.Targets) > 0 {
		c.rule.mutator = emptyMutator{}
		return
	}
	c.rule.mutator = c.patchMutator(spec.PatchStrategicMerge, spec.PatchesJSON6902, "/mutate", path)
}

// Mutate runs the mutate rules among rules, each on the output of the last. Object returns the outcome.
// The rules of one policy must stand together: at admission, an error in one undoes them all.
func (e *Evaluation) Mutate(rules []*Rule) []Result {
	if e.object == nil {
		return nil
	}
	results := make([]Result, 0, len(rules))
	for rules := range ByProgram(rules) {
		before, failed := e.object, false
		for _, rule := range rules {
			if rule.Type != Mutate {
				continue
			}
			result := e.run(rule, "", (*Evaluation).mutateBody)
			if result.given() {
				results = append(results, result)
			}
			failed = failed || result.Status == Error
			if rule.Program.Spec.ApplyRules == kyvernov1.ApplyOne && result.decisive() {
				break
			}
		}
		if failed && e.request.Source == Admission {
			e.show(before)
		}
	}
	return results
}

// show makes object the one that rules and variables see.
func (e *Evaluation) show(object map[string]any) {
	if !document.Same(object, e.object) {
		e.setObject(object)
	}
}

func (e *Evaluation) mutateBody(scope jmespath.Scope) Verdict {
	if exceptions := e.applying(scope); len(exceptions) > 0 {
		return excepted(exceptions)
	}
	// A rule applies wholly or not at all, also if it panics halfway.
	outcome := e.object
	defer func() { e.show(outcome) }()
	verdict := e.patch(scope, e.object, e.show)
	if verdict.Status == Pass {
		outcome = verdict.Detail.After
	}
	return verdict
}

// patch applies the running rule's body to an object.
func (e *Evaluation) patch(scope jmespath.Scope, before map[string]any, show func(map[string]any)) Verdict {
	after, err := e.rule.mutator.mutate(e, scope, before, sight{before, show})
	_, loops := e.rule.mutator.(forEachMutator)
	switch {
	case err != nil:
		return Verdict{Status: Error, Message: err.Error()}
	case loops && document.Equal(before, after):
		return Verdict{Status: Skip, Message: "0 elements processed"}
	case document.Same(before, after):
		return Verdict{Status: Skip, Message: "no patches applied"}
	case document.String(after, "kind") == "" && document.String(before, "kind") != "":
		return errorf("failed to unmarshal patched resource: Object 'Kind' is missing")
	}
	message := "mutated " + document.String(after, "kind") + "/" + document.Name(after)
	if namespace := document.Namespace(after); namespace != "" {
		message += " in namespace " + namespace
	}
	return Verdict{Status: Pass, Message: message, Detail: &Detail{Before: before, After: after}}
}

// emptyMutator is the body of a rule with targets and no patch, which Kyverno stores and fails for each target.
type emptyMutator struct{}

func (emptyMutator) mutate(*Evaluation, jmespath.Scope, map[string]any, sight) (map[string]any, error) {
	return nil, errors.New("empty mutate rule")
}

// patchMutator applies one patch, of either form.
type patchMutator struct {
	patch interface {
		Apply(map[string]any, jmespath.Scope) (map[string]any, bool, error)
	}
	// location is where the error of a variable says that the patch stands.
	location string
}

func (c *compiler) patchMutator(merge *kyvernov1.JSON, operations, parent string, path *field.Path) *patchMutator {
	switch {
	case merge != nil:
		path = path.Child("patchStrategicMerge")
		return &patchMutator{keep(patch.CompileMerge(c.document(merge, path), path))(c), parent + "/patchStrategicMerge"}
	case operations != "":
		path = path.Child("patchesJson6902")
		return &patchMutator{keep(patch.CompileJSON(operations, path))(c), parent + "/patchesJson6902"}
	default:
		c.fault(field.Required(path, "one of patchStrategicMerge, patchesJson6902 and foreach"))
		return nil
	}
}

func (m *patchMutator) mutate(
	_ *Evaluation, scope jmespath.Scope, object map[string]any, _ sight,
) (map[string]any, error) {
	patched, _, err := m.patch.Apply(object, scope)
	if err == nil {
		return patched, nil
	}
	if _, inVariable := errors.AsType[*template.Error](err); inVariable {
		return nil, fmt.Errorf("variable substitution failed: %w", template.Under(m.location, err))
	}
	return nil, fmt.Errorf("failed to patch resource: %w", err)
}

// forEachMutator patches the whole object once for each element of lists.
type forEachMutator []mutateLoop

type mutateLoop struct {
	*loop
	descending bool
	body       mutator
}

func (c *compiler) forEachMutator(entries []kyvernov1.ForEachMutation, depth int, path *field.Path) forEachMutator {
	loops := make(forEachMutator, len(entries))
	for i, entry := range entries {
		at := path.Index(i)
		loops[i] = mutateLoop{
			loop: c.loop(entry.List, entry.Context, entry.Preconditions, depth, at),
			// A merge puts new items first, so walking backwards leaves them in the list's order.
			descending: entry.Order == "Descending" || entry.Order == "" && entry.PatchStrategicMerge != nil,
		}
		if at := at.Child("foreach"); entry.ForEach != nil {
			loops[i].body = c.forEachMutator(nested[kyvernov1.ForEachMutation](c, entry.ForEach, depth+1, at), depth+1, at)
			continue
		}
		loops[i].body = c.patchMutator(entry.PatchStrategicMerge, entry.PatchesJSON6902, "", at)
	}
	return loops
}

func (loops forEachMutator) mutate(
	e *Evaluation, scope jmespath.Scope, object map[string]any, seen sight,
) (map[string]any, error) {
	for i := range loops {
		l := &loops[i]
		elements, err := l.elements(scope)
		if err != nil {
			return nil, fmt.Errorf("failed to evaluate list %s: %w", l.list.Source(), err)
		}
		element, body := &elementScope{Scope: scope, loop: l.loop}, l.bodyFor(len(elements))
		for n := range elements {
			if element.index = n; l.descending {
				element.index = len(elements) - 1 - n
			}
			element.element = elements[element.index]
			if object, err = mutateElement(e, element, body, object, seen); err != nil {
				return nil, fmt.Errorf("failed to mutate elements: %w", err)
			}
			// What a nested loop has shown lasts only for its element.
			seen.show(seen.object)
		}
		seen.object = object
		seen.show(object)
	}
	return object, nil
}

// seriesFrom is the number of elements from which it pays to index the lists that a merge searches.
const seriesFrom = 16

func (l *mutateLoop) bodyFor(elements int) mutator {
	if m, patches := l.body.(*patchMutator); patches && elements >= seriesFrom {
		if merge, merges := m.patch.(*patch.Merge); merges {
			return &patchMutator{merge.Series(), m.location}
		}
	}
	return l.body
}

func mutateElement(
	e *Evaluation, element *elementScope, body mutator, object map[string]any, seen sight,
) (map[string]any, error) {
	scope, err := e.visit(element)
	if _, inPreconditions := errors.AsType[preconditionError](err); inPreconditions {
		return nil, fmt.Errorf("failed to evaluate mutate.foreach[%d].preconditions: %w", element.index, err)
	}
	if scope == nil {
		return object, err
	}
	return body.mutate(e, scope, object, seen)
}
