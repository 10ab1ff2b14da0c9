package engine

import (
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
	"github.com/pedalion/pedalion/internal/engine/condition"
	"github.com/pedalion/pedalion/internal/engine/jmespath"
	"github.com/pedalion/pedalion/internal/engine/match"
	"github.com/pedalion/pedalion/internal/engine/template"
)

// validator is the body of a validate rule, or of one of its foreach entries.
type validator interface {
	// validate judges subject: the object, which is nil on DELETE, or an element.
	validate(e *Evaluation, scope jmespath.Scope, subject map[string]any) Verdict
}

// wording holds the texts that the validators of one rule share.
type wording struct {
	rule    string
	message *template.String
	passed  string
}

func (c *compiler) validation(path *field.Path) {
	spec := c.rule.Spec.Validate
	if spec == nil {
		c.action("", nil, nil)
		c.fault(field.Required(c.rule.Path, "one of validate, mutate, generate and verifyImages"))
		return
	}
	c.action(spec.FailureAction, spec.FailureActionOverrides, path.Child("failureActionOverrides"))
	switch {
	case spec.CEL != nil || spec.Expression != "":
		c.rule.validator = c.celValidator()
	case spec.PodSecurity != nil:
		c.rule.validator = c.podSecurityValidator(spec.PodSecurity, path.Child("podSecurity"))
	case spec.Manifests != nil && len(spec.Manifests.Attestors) > 0:
		c.rule.validator = c.manifestValidator(spec.Manifests, path.Child("manifests"))
	default:
		words := &wording{
			rule:    c.rule.Name,
			message: c.text(spec.Message, path.Child("message")),
			passed:  "validation rule '" + c.rule.Name + "' passed.",
		}
		if len(spec.ForEach) > 0 {
			c.rule.validator = c.forEachValidator(spec.ForEach, words, 0, path.Child("foreach"))
			return
		}
		c.rule.validator = c.simpleValidator(spec.Pattern, spec.AnyPattern, spec.Deny, words, path)
		if c.rule.validator == nil {
			c.fault(field.Required(path,
				"one of pattern, anyPattern, deny, foreach, podSecurity, cel, expression and manifests"))
		}
	}
}

// simpleValidator returns nil if none of the three is given.
func (c *compiler) simpleValidator(
	pattern, anyPattern *kyvernov1.JSON, deny *kyvernov1.Deny, words *wording, path *field.Path,
) validator {
	switch {
	case deny != nil:
		return &denyValidator{words, c.conditions(deny.Conditions, path.Child("deny", "conditions")), path.Child("deny")}
	case pattern != nil:
		return c.patternValidator(pattern, words, path.Child("pattern"))
	case anyPattern != nil:
		return c.anyPatternValidator(anyPattern, words, path.Child("anyPattern"))
	default:
		return nil
	}
}

// Validate runs the validate rules among rules, and the checks of verifyImages rules that need no registry.
// The rules of one policy must stand together.
func (e *Evaluation) Validate(rules []*Rule, actions Actions) []Result {
	var results []Result
	var decided *Program
	started := e.startWaiting(rules, actions)
	for i, rule := range rules {
		if rule.Program == decided {
			continue
		}
		var result Result
		if started != nil && started[i] != nil {
			result = <-started[i]
		} else {
			result = e.validateRule(rule, actions)
		}
		if !result.given() {
			continue
		}
		if results == nil {
			results = make([]Result, 0, len(rules)-i)
		}
		results = append(results, result)
		if rule.Program.Spec.ApplyRules == kyvernov1.ApplyOne && result.decisive() {
			decided = rule.Program
		}
	}
	return results
}

// maxWaiting is how many rules of one request may wait for outside data at once.
const maxWaiting = 16

// startWaiting starts the rules that wait for outside data, if there are several, so that their waits overlap.
func (e *Evaluation) startWaiting(rules []*Rule, actions Actions) []chan Result {
	var waiting []int
	for i, rule := range rules {
		if rule.Needs.Waits && rule.Program.Spec.ApplyRules != kyvernov1.ApplyOne {
			waiting = append(waiting, i)
		}
	}
	if len(waiting) < 2 || e.engine.Trace != nil {
		return nil
	}
	started, slots := make([]chan Result, len(rules)), make(chan struct{}, maxWaiting)
	for _, i := range waiting {
		fork, done := *e, make(chan Result, 1)
		fork.separateSecrets()
		started[i] = done
		slots <- struct{}{}
		go func() {
			done <- fork.validateRule(rules[i], actions)
			<-slots
		}()
	}
	return started
}

func (e *Evaluation) validateRule(rule *Rule, actions Actions) Result {
	if rule.Type != Validate && rule.Type != VerifyImages {
		return Result{}
	}
	action, err := e.action(rule)
	switch {
	case !actions.include(action):
		return Result{}
	case err != nil:
		return e.run(rule, action, func(*Evaluation, jmespath.Scope) Verdict {
			return errorf("failed to read the namespace for a failure action override: %v", err)
		})
	case rule.Type == VerifyImages:
		return e.checkImages(rule, action)
	default:
		return e.run(rule, action, (*Evaluation).validateBody)
	}
}

func (e *Evaluation) validateBody(scope jmespath.Scope) Verdict {
	rule := e.rule
	if exceptions := e.applying(scope); len(exceptions) > 0 {
		if check, ok := rule.validator.(*podSecurityValidator); ok {
			return check.validateExcepted(e, exceptions)
		}
		return excepted(exceptions)
	}
	verdict := rule.validator.validate(e, scope, e.object)
	if verdict.Status == Fail && e.violatedBefore(scope) {
		return Verdict{Status: Skip, Message: "skipping the rule evaluation as pre-existing violations are allowed"}
	}
	return verdict
}

// violatedBefore reports whether an update only keeps a violation that the rule tolerates.
// For that, the rule must fail for the old object when nobody in particular creates it.
func (e *Evaluation) violatedBefore(scope jmespath.Scope) bool {
	rule, old := e.rule, e.request.OldObject
	if e.request.Operation != Update || old == nil || !rule.toleratesViolations() {
		return false
	}
	defer func(now view) { e.view = now }(e.view)
	e.setObject(old)
	e.subject.Operation, e.subject.Subresource, e.subject.User = Create, "", &match.User{Name: "system:unknown"}
	fields := e.requestFields()
	fields["operation"], fields["oldObject"] = Create, map[string]any{}
	if matches, _ := rule.Match.Matches(&e.subject); !matches {
		return false
	}
	return rule.validator.validate(e, scope, old).Status == Fail
}

func (r *Rule) toleratesViolations() bool {
	spec := r.Spec.Validate
	return r.Action == kyvernov1.Enforce && r.preconditions == nil && ptr.Deref(spec.AllowExistingViolations, true) &&
		spec.CEL == nil && spec.Expression == "" && (spec.Manifests == nil || len(spec.Manifests.Attestors) == 0)
}

// denyValidator fails when its conditions hold.
type denyValidator struct {
	*wording
	conditions *condition.Block
	path       *field.Path
}

func (v *denyValidator) validate(_ *Evaluation, scope jmespath.Scope, _ map[string]any) Verdict {
	outcome, err := v.conditions.Eval(scope)
	switch {
	case err != nil:
		return errorf("failed to check deny conditions: %v", err)
	case !outcome.Holds:
		return Verdict{Status: Pass, Message: v.passed}
	}
	verdict := Verdict{Status: Fail, Detail: &Detail{Source: outcome.Decided}}
	if outcome.Decided == nil {
		verdict.Detail.Source = v.path
	}
	if v.message.Source() == "" && len(outcome.Messages) == 0 {
		verdict.Message = "validation error: rule " + v.rule + " failed"
	} else {
		verdict.Message = denial(v.message, outcome, scope)
	}
	return verdict
}
