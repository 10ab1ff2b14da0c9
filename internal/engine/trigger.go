package engine

import (
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
	"github.com/pedalion/pedalion/internal/engine/jmespath"
)

// Work is background work that a request calls for.
type Work struct {
	Rule *Rule
	// Remove asks for the removal of what the rule generated for this trigger. Otherwise the rule is to run.
	Remove bool
}

// Triggers returns the work that the request starts, for the generate and mutate-existing rules among rules.
func (e *Evaluation) Triggers(rules []*Rule) []Work {
	var work []Work
	var decided *Program
	for _, rule := range rules {
		if rule.Type != Generate && rule.Type != MutateExisting || rule.Program == decided ||
			e.request.ByOperator && rule.SkipsBackgroundRequests() {
			continue
		}
		switch run, remove := e.trigger(rule); {
		case run:
			work = append(work, Work{Rule: rule})
			if rule.Program.Spec.ApplyRules == kyvernov1.ApplyOne {
				decided = rule.Program
			}
		case remove && rule.Type == Generate && rule.Spec.Generate.Synchronize:
			work = append(work, Work{Rule: rule, Remove: true})
		}
	}
	return work
}

// trigger reports whether the rule is to run, or whether the object has stopped being its trigger.
func (e *Evaluation) trigger(rule *Rule) (run, ended bool) {
	e.enter(rule)
	if len(e.applying(e.ruleScope())) > 0 {
		return false, false
	}
	if e.request.Operation == Delete {
		matches, _ := e.matches(rule)
		listed := listsDelete(&rule.Spec.Match)
		return matches && listed && (rule.Type == Generate || e.holds(rule) == Pass), matches && !listed
	}
	status := e.holds(rule)
	if status == Pass || status == Error || e.request.Operation != Update || e.request.OldObject == nil {
		return status == Pass, false
	}
	defer func(now view) { e.view = now }(e.view)
	e.setObject(e.request.OldObject)
	if status == Skip {
		return false, e.holds(rule) == Pass
	}
	matched, _ := e.matches(rule)
	return false, matched
}

// holds gives Pass if the rule matches and its preconditions hold, and no status if it does not match.
func (e *Evaluation) holds(rule *Rule) Status {
	return e.run(rule, "", func(*Evaluation, jmespath.Scope) Verdict { return Verdict{Status: Pass} }).Status
}

// listsDelete reports whether the author asked for deletions by name. Otherwise a deletion starts no run.
func listsDelete(match *kyvernov1.MatchResources) bool {
	filters := slices.Concat(match.Any, match.All, []kyvernov1.ResourceFilter{match.ResourceFilter})
	return slices.ContainsFunc(filters, func(filter kyvernov1.ResourceFilter) bool {
		return slices.Contains(filter.Resources.Operations, admissionregistrationv1.Delete)
	})
}
