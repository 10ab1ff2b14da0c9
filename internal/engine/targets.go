package engine

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
	"github.com/pedalion/pedalion/internal/engine/condition"
	"github.com/pedalion/pedalion/internal/engine/jmespath"
	"github.com/pedalion/pedalion/internal/engine/template"
	"github.com/pedalion/pedalion/internal/engine/wildcard"
)

// TargetQuery is one entry of a rule's targets, with its variables substituted. Kind may carry a subresource.
// Name and Namespace are wildcards, and empty ones fit all.
type TargetQuery struct {
	kyvernov1.ResourceSpec `json:",inline"`

	Selector *metav1.LabelSelector `json:"selector,omitempty"`
}

// Fits reports whether the query's wildcards fit a namespace and a name.
func (q *TargetQuery) Fits(namespace, name string) bool {
	return (q.Namespace == "" || wildcard.Match(q.Namespace, namespace)) && (q.Name == "" || wildcard.Match(q.Name, name))
}

// TargetFinder calls visit with each stored object that a query selects.
type TargetFinder func(query *TargetQuery, visit func(object map[string]any)) error

type target struct {
	query         *template.Value
	context       contextEntries
	preconditions *condition.Block
}

func (c *compiler) targets(specs []kyvernov1.Target, path *field.Path) []target {
	targets := make([]target, len(specs))
	for i, spec := range specs {
		at := path.Index(i)
		targets[i] = target{
			query:         c.value(TargetQuery{spec.ResourceSpec, spec.Selector}, at),
			context:       c.contextEntries(spec.Context, at.Child("context")),
			preconditions: c.conditions(spec.Preconditions, at.Child("preconditions")),
		}
	}
	return targets
}

// MutateTargets runs a mutate-existing rule for the request, its trigger. It gives a result for each target,
// or one for the trigger if the rule stopped there. It writes nothing: the patched targets are in the results.
func (e *Evaluation) MutateTargets(rule *Rule, find TargetFinder) []Result {
	var results []Result
	trigger := e.run(rule, "", func(e *Evaluation, scope jmespath.Scope) Verdict {
		if exceptions := e.applying(scope); len(exceptions) > 0 {
			return excepted(exceptions)
		}
		for i := range rule.targets {
			e.mutateTarget(i, scope, find, func(verdict Verdict) {
				verdict.addProperties(e.properties(scope))
				e.redact(&verdict)
				results = append(results, Result{Rule: rule, Verdict: verdict})
			})
		}
		return Verdict{}
	})
	if trigger.given() {
		results = append(results, trigger)
	}
	return results
}

func (e *Evaluation) mutateTarget(index int, scope jmespath.Scope, find TargetFinder, report func(Verdict)) {
	t := &e.rule.targets[index]
	query, err := substitute[TargetQuery](t.query, scope)
	if err != nil {
		report(errorf("failed to substitute variables in target[%d]: %v", index, err))
		return
	}
	if e.origin.Namespace != "" {
		query.Namespace = e.origin.Namespace
	}
	err = find(&query, func(object map[string]any) {
		// Each target has the rule's limits to itself, since their number is the cluster's doing.
		e.enter(e.rule)
		e.noteSecrets(object)
		named := &namedScope{Scope: scope, name: "target", value: object}
		inner, verdict := e.guard(e.resupplied(named, "target"), t.context, t.preconditions)
		if !verdict.given() {
			verdict = e.patch(inner, object, func(patched map[string]any) { named.value = patched })
		}
		verdict.detail().Before, verdict.Detail.Target = object, &query
		report(verdict)
	})
	if err != nil {
		report(errorf("failed to find target[%d]: %v", index, err))
	}
}
