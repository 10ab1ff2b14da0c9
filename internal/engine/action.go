package engine

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/validation/field"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/match"
	"github.com/pedalion/pedalion/internal/engine/wildcard"
)

// Actions picks rules by their action for the request.
type Actions int

// Admission runs the rules that can deny first, and the others only if the request is allowed.
const (
	AllActions Actions = iota
	Enforced
	NotEnforced
)

func (a Actions) include(action kyvernov1.FailureAction) bool {
	return a == AllActions || (a == Enforced) == (action == kyvernov1.Enforce)
}

// override sets a rule's action in some namespaces.
type override struct {
	action     kyvernov1.FailureAction
	namespaces []string
	selector   *match.Selector
}

// action settles the rule's action from its own fields and the policy's.
func (c *compiler) action(own kyvernov1.FailureAction, overrides []kyvernov1.FailureActionOverride, path *field.Path) {
	spec := c.rule.Program.Spec
	c.rule.Action = cmp.Or(own, spec.ValidationFailureAction, c.options.DefaultAction).Canonical()
	inherited := len(overrides) == 0
	if inherited {
		overrides, path = spec.ValidationFailureActionOverrides, field.NewPath("spec", "validationFailureActionOverrides")
	}
	for i, o := range overrides {
		action := cmp.Or(o.Action.Canonical(), kyvernov1.Audit)
		// A policy's override can relax an action that the rule states, but not tighten it.
		if inherited && own != "" && action == kyvernov1.Enforce {
			action = own.Canonical()
		}
		selector := keep(match.CompileSelector(o.NamespaceSelector, path.Index(i).Child("namespaceSelector")))(c)
		c.rule.overrides = append(c.rule.overrides, override{action, o.Namespaces, selector})
	}
}

// MayEnforce reports whether the rule's action is Enforce in some namespace.
func (r *Rule) MayEnforce() bool {
	for _, o := range r.overrides {
		if o.action == kyvernov1.Enforce {
			return true
		}
	}
	return r.Action == kyvernov1.Enforce
}

// action returns the rule's action for this request. If the namespace cannot be read,
// it returns the strictest action that is possible, with the error.
func (e *Evaluation) action(rule *Rule) (kyvernov1.FailureAction, error) {
	for _, o := range rule.overrides {
		applies, err := e.overridden(o)
		switch {
		case err != nil && rule.MayEnforce():
			return kyvernov1.Enforce, err
		case err != nil:
			return rule.Action, err
		case applies:
			return o.action, nil
		}
	}
	return rule.Action, nil
}

func (e *Evaluation) overridden(o override) (bool, error) {
	if len(o.namespaces) == 0 && o.selector == nil {
		return true, nil
	}
	namespace, isNamespace := e.subject.Namespace, e.request.Kind == namespaceKind
	if isNamespace {
		namespace = e.subject.Name
	}
	switch {
	case namespace == "", len(o.namespaces) > 0 && !wildcard.MatchAny(o.namespaces, namespace):
		return false, nil
	case o.selector == nil:
		return true, nil
	case isNamespace:
		return o.selector.Matches(document.Texts(document.Labels(e.subject.Object))), nil
	}
	labels, err := e.namespaceLabels()
	return err == nil && o.selector.Matches(labels), err
}
