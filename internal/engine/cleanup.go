package engine

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov2 "github.com/pedalion/pedalion/api/kyverno/v2"
	"github.com/pedalion/pedalion/internal/engine/condition"
	"github.com/pedalion/pedalion/internal/engine/match"
)

// Cleanup is a compiled cleanup policy, apart from its schedule.
type Cleanup struct {
	Origin
	Match *match.Matcher
	// Errors holds every fault that compiling found. A policy with one selects nothing.
	Errors field.ErrorList

	context    contextEntries
	conditions *condition.Block
}

// CompileCleanup compiles a cleanup policy, which the caller must not modify afterwards.
func CompileCleanup(policy kyvernov2.CleanupPolicyObject) *Cleanup {
	spec, path, c := policy.GetSpec(), field.NewPath("spec"), &compiler{}
	c.checkFilters(&spec.Match, path.Child("match"))
	c.checkFilters(spec.Exclude, path.Child("exclude"))
	cleanup := &Cleanup{
		Origin:     Origin{Namespace: policy.GetNamespace(), Name: policy.GetName()},
		Match:      keep(match.CompileCleanup(&spec.Match, spec.Exclude, path))(c),
		context:    c.contextEntries(spec.Context, path.Child("context")),
		conditions: c.allFirstConditions(spec.Conditions, path.Child("conditions")),
	}
	cleanup.Errors = c.errs
	return cleanup
}

// Selects reports whether a cleanup policy would delete the request's object.
func (e *Evaluation) Selects(cleanup *Cleanup) (bool, error) {
	if len(cleanup.Errors) > 0 {
		return false, cleanup.Errors.ToAggregate()
	}
	if cleanup.Namespace != "" && cleanup.Namespace != e.subject.Namespace {
		return false, nil
	}
	if matches, err := cleanup.Match.Matches(&e.subject); err != nil || !matches {
		return false, err
	}
	e.rule, e.origin = nil, cleanup.Origin
	scope, err := e.declare(&namedScope{Scope: e.ruleScope(), name: "target", value: e.object}, cleanup.context)
	if err != nil {
		return false, e.Redact(err)
	}
	outcome, err := cleanup.conditions.Eval(scope)
	return err == nil && outcome.Holds, e.Redact(err)
}
