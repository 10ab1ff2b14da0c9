package webhookconfig

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/engine/match"
)

type requirements = []metav1.LabelSelectorRequirement

// narrowing returns what every request that one of the webhook's rules can match has in common: requirements on the
// labels of its namespace and of its object. The API server need not send any other.
func (h *hook) narrowing() (namespace, object requirements) {
	// A generate rule also listens to its downstream, wherever that is, and to triggers that cease to match.
	if slices.ContainsFunc(h.rules, func(rule *engine.Rule) bool { return rule.Type == engine.Generate }) {
		return nil, nil
	}
	namespace = shared(h.rules, func(r *kyvernov1.ResourceDescription) *metav1.LabelSelector {
		return r.NamespaceSelector
	})
	if names := sharedNamespaces(h.rules); names != nil {
		namespace = append(namespace, namespaceName(metav1.LabelSelectorOpIn, names...))
	}
	if h.intercepts.allHaveLabels() {
		object = shared(h.rules, func(r *kyvernov1.ResourceDescription) *metav1.LabelSelector { return r.Selector })
	}
	return namespace, object
}

func namespaceName(operator metav1.LabelSelectorOperator, names ...string) metav1.LabelSelectorRequirement {
	return metav1.LabelSelectorRequirement{Key: corev1.LabelMetadataName, Operator: operator, Values: names}
}

// sharedNamespaces returns the only namespaces in which the rules can match, or nil if one of them names none.
func sharedNamespaces(rules []*engine.Rule) []string {
	var all []string
	for _, rule := range rules {
		names := rule.Match.Namespaces()
		if rule.Program.Namespace != "" {
			names = []string{rule.Program.Namespace}
		}
		if names == nil {
			return nil
		}
		all = append(all, names...)
	}
	slices.Sort(all)
	if all = slices.Compact(all); !isValid(namespaceName(metav1.LabelSelectorOpIn, all...)) {
		return nil
	}
	return all
}

// allHaveLabels reports whether every intercepted request carries an object with labels. An objectSelector hides those
// that do not, such as pods/exec, even if it asks for a label to be absent.
func (in intercepts) allHaveLabels() bool {
	for r := range in {
		if strings.Contains(r.name, "/") && r.name != ephemeralContainers {
			return false
		}
	}
	return true
}

// shared returns the requirements that every way to match every rule makes in one of its selectors.
func shared(rules []*engine.Rule, selectorOf func(*kyvernov1.ResourceDescription) *metav1.LabelSelector) requirements {
	var ways []requirements
	for _, rule := range rules {
		var each []requirements
		for _, filter := range match.Filters(&rule.Spec.Match, nil) {
			each = append(each, requirementsOf(selectorOf(&filter.Resources)))
		}
		if len(rule.Spec.Match.Any) == 0 {
			each = []requirements{slices.Concat(each...)}
		}
		ways = append(ways, each...)
	}
	var common requirements
	for _, candidate := range ways[0] {
		lacks := func(way requirements) bool { return !contains(way, candidate) }
		if lacks(common) && !slices.ContainsFunc(ways, lacks) {
			common = append(common, candidate)
		}
	}
	return common
}

// requirementsOf returns the parts of a policy's selector that the API server reads the same way.
func requirementsOf(selector *metav1.LabelSelector) requirements {
	if selector == nil {
		return nil
	}
	var all requirements
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		all = append(all, metav1.LabelSelectorRequirement{
			Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{selector.MatchLabels[key]},
		})
	}
	all = append(all, selector.MatchExpressions...)
	return slices.DeleteFunc(all, func(r metav1.LabelSelectorRequirement) bool { return !isValid(r) })
}

// isValid reports whether the API server accepts the requirement, which it does not with a wildcard in it.
func isValid(r metav1.LabelSelectorRequirement) bool {
	return len(validation.ValidateLabelSelectorRequirement(r, validation.LabelSelectorValidationOptions{}, nil)) == 0
}

func contains(all requirements, wanted metav1.LabelSelectorRequirement) bool {
	return slices.ContainsFunc(all, func(r metav1.LabelSelectorRequirement) bool {
		return r.Key == wanted.Key && r.Operator == wanted.Operator && slices.Equal(r.Values, wanted.Values)
	})
}
