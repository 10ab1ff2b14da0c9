package engine

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
	"github.com/pedalion/pedalion/internal/engine/jmespath"
	"github.com/pedalion/pedalion/internal/engine/podsecurity"
)

type podSecurityValidator struct {
	check  *podsecurity.Check
	path   *field.Path
	passed string
}

func (c *compiler) podSecurityValidator(spec *kyvernov1.PodSecurity, path *field.Path) *podSecurityValidator {
	return &podSecurityValidator{
		// Kyverno's errors leave validate out of the path, and people's tests match them.
		check:  keep(podsecurity.Compile(spec, c.rule.Path.Child("podSecurity")))(c),
		path:   path,
		passed: "Validation rule '" + c.rule.Name + "' passed.",
	}
}

func (v *podSecurityValidator) validate(e *Evaluation, _ jmespath.Scope, subject map[string]any) Verdict {
	return v.judge(e, subject, nil)
}

func (v *podSecurityValidator) judge(e *Evaluation, object map[string]any, extra podsecurity.Exclusions) Verdict {
	if object == nil {
		return Verdict{}
	}
	violations, err := v.check.Evaluate(object, e.settings.Images, extra)
	switch {
	case err != nil:
		return errorf("Error while getting new resource: %v", err)
	case violations == nil:
		return Verdict{Status: Pass, Message: v.passed}
	}
	return Verdict{
		Status:  Fail,
		Message: violations.Message(e.rule.Name),
		Detail:  &Detail{Source: v.path, Properties: violations.Properties()},
	}
}

// validateExcepted judges an object that exceptions apply to. Those that name controls excuse only those.
func (v *podSecurityValidator) validateExcepted(e *Evaluation, exceptions []*Exception) Verdict {
	var extra podsecurity.Exclusions
	for i, x := range exceptions {
		if len(x.podSecurity) == 0 {
			return excepted(exceptions[i : i+1])
		}
		extra = append(extra, x.podSecurity...)
	}
	if verdict := v.judge(e, e.object, nil); verdict.Status != Fail {
		return verdict
	}
	if verdict := v.judge(e, e.object, extra); verdict.Status != Pass {
		return verdict
	}
	return excepted(exceptions)
}
