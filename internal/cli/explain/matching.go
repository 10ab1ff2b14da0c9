package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
	"github.com/pedalion/pedalion/internal/cli/offline"
	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/engine/autogen"
	"github.com/pedalion/pedalion/internal/engine/document"
)

// matching says whether a rule's filters hold, and why.
func (s *stepPrinter) matching(rule *engine.Rule) (matches bool, why string) {
	subject := *s.Subject
	for _, earlier := range s.Results {
		if earlier.Rule.Type == engine.Mutate && earlier.Rule.Index < rule.Index && earlier.Status == engine.Pass {
			subject.Object = earlier.Detail.After
		}
	}
	switch namespace := rule.Program.Namespace; {
	case s.resource.Payload:
		return true, "every rule applies to a payload"
	case namespace != "" && namespace != subject.Namespace:
		return false, fmt.Sprintf("the Policy is in namespace %q, but the resource is in %q", namespace, subject.Namespace)
	}
	matches, _ = rule.Match.Matches(&subject)
	return matches, rule.Match.Why(&subject)
}

// hint says what an author may have expected of a rule that did not match.
func (s *stepPrinter) hint(rule *engine.Rule) {
	spec := document.Map(s.Before, "spec")
	isController := spec["template"] != nil || spec["jobTemplate"] != nil
	covers := func(kind schema.GroupVersionKind) bool { return rule.Match.MayMatch(kind, "", engine.Create) }
	if isController && covers(schema.GroupVersionKind{Version: "v1", Kind: "Pod"}) && !covers(s.Subject.Kind) {
		why := cmp.Or(autogen.Obstacle(rule.Program.Spec.Rules), "the policy does not select that kind of controller")
		s.line("hint", "no rule for a "+s.Subject.Kind.Kind+" was derived from this one: "+why)
	}
	if labels, _ := s.Subject.NamespaceLabels(); rule.Needs.NamespaceLabels && len(labels) == 0 {
		s.line("hint", "a namespace has labels only with --values-file or --cluster")
	}
}

// whyNoResult accounts for a rule whose filters hold.
func (s *stepPrinter) whyNoResult(rule *engine.Rule) string {
	spec, validation := rule.Program.Spec, rule.Spec.Validate
	decided := slices.ContainsFunc(s.Results, func(r offline.Result) bool {
		return r.Status == engine.Pass || r.Status == engine.Fail
	})
	var why string
	switch {
	case spec.ApplyRules == kyvernov1.ApplyOne && decided:
		return "applyRules is One, and an earlier rule applied"
	case rule.Type == engine.MutateExisting:
		why = "no existing object fits its targets; give some with --target-resource"
	case rule.Type == engine.VerifyImages:
		why = "no image of the resource fits its imageReferences"
	case rule.Type == engine.Validate && len(validation.ForEach) > 0:
		why = "its foreach found no element to judge"
	case s.Subject.Operation == engine.Delete:
		why = "a DELETE has no object for a pattern or a patch"
	}
	if len(spec.MatchConditions()) > 0 {
		return strings.TrimSuffix("the policy's webhookConfiguration.matchConditions do not hold, or "+why, ", or ")
	}
	return why
}
