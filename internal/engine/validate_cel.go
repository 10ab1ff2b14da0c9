package engine

import (
	"github.com/pedalion/pedalion/internal/engine/cel"
	"github.com/pedalion/pedalion/internal/engine/jmespath"
)

type celValidator struct {
	compiled *cel.Validator
	passed   string
}

func (c *compiler) celValidator() *celValidator {
	return &celValidator{
		compiled: keep(cel.Compile(c.rule.Spec, c.rule.Path))(c),
		passed:   "Validation rule '" + c.rule.Name + "' passed.",
	}
}

func (v *celValidator) validate(e *Evaluation, _ jmespath.Scope, _ map[string]any) Verdict {
	var cluster cel.Cluster
	if e.engine.CEL != nil {
		cluster = e.engine.CEL(e.origin)
	}
	if cluster != nil && e.rule.Needs.Waits {
		cluster = paramNoter{cluster, e}
	}
	outcome := v.compiled.Validate(e.runtime.Context, e.celInput(cluster))
	verdict := Verdict{Message: outcome.Message}
	switch outcome.Status {
	case cel.Pass:
		verdict.Status, verdict.Message = Pass, v.passed
	case cel.Fail:
		verdict.Status = Fail
	case cel.Skip:
		verdict.Status = Skip
	default:
		verdict.Status = Error
	}
	if outcome.Source != nil || len(outcome.AuditAnnotations) > 0 {
		verdict.Detail = &Detail{Source: outcome.Source, AuditAnnotations: outcome.AuditAnnotations}
	}
	return verdict
}
