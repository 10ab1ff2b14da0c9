package policy

import (
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
	"github.com/pedalion/pedalion/internal/controller/webhookconfig"
	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/engine/autogen"
)

// maxMessageBytes keeps a long list of faults within what the API server allows a condition.
const maxMessageBytes = 4096

// describe writes what is known of a registered policy into its status. The summary and the native policy's state
// belong to other controllers.
func describe(status *kyvernov1.PolicyStatus, registered *webhookconfig.Policy) {
	program := registered.Program
	status.ObservedGeneration = program.Policy.GetGeneration()
	status.Compiled, status.Autogen.Rules, status.RuleCount = nil, nil, kyvernov1.RuleCount{}
	for _, rule := range program.Rules {
		if rule.From != nil {
			status.Autogen.Rules = append(status.Autogen.Rules, *rule.Spec.DeepCopy())
			continue
		}
		status.Compiled = append(status.Compiled, describeRule(rule, registered))
		if !strings.HasPrefix(rule.Name, autogen.Prefix) {
			count(&status.RuleCount, rule.Type)
		}
	}
	meta.SetStatusCondition(&status.Conditions, readiness(registered))
}

func describeRule(rule *engine.Rule, registered *webhookconfig.Policy) kyvernov1.CompiledRule {
	family := slices.DeleteFunc(slices.Clone(registered.Rules), func(r webhookconfig.Registration) bool {
		return r.Rule != rule && r.Rule.From != rule
	})
	judges := rule.Type == engine.Validate || rule.Type == engine.VerifyImages
	described := kyvernov1.CompiledRule{
		Name:       rule.Name,
		Type:       string(rule.Type),
		Action:     rule.Action,
		Intercepts: webhookconfig.Intercepted(family),
		Needs:      rule.Needs.Outside,
		Scanned:    judges && rule.Program.Spec.BackgroundEnabled() && !registered.Native,
	}
	for _, member := range family {
		if member.Rule.From != nil {
			described.AutogenRules = append(described.AutogenRules, member.Rule.Name)
		}
		if member.Rule.Err != nil && described.Error == "" {
			described.Error = shorten(member.Rule.Err.Error())
		}
		for _, kind := range member.Unserved {
			described.Warnings = append(described.Warnings,
				"the cluster does not serve the kind "+kind+"; the rule will apply to it once it does")
		}
	}
	return described
}

func count(counts *kyvernov1.RuleCount, t engine.RuleType) {
	switch t {
	case engine.Validate:
		counts.Validate++
	case engine.Mutate, engine.MutateExisting:
		counts.Mutate++
	case engine.Generate:
		counts.Generate++
	case engine.VerifyImages:
		counts.VerifyImages++
	}
}

func readiness(registered *webhookconfig.Policy) metav1.Condition {
	ready := metav1.Condition{
		Type: kyvernov1.ConditionReady, Status: metav1.ConditionTrue, Reason: "Succeeded", Message: "Ready",
		ObservedGeneration: registered.Program.Policy.GetGeneration(),
	}
	if err := errors.Join(registered.Program.Errors.ToAggregate(), registered.Err); err != nil {
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, "Failed", shorten("Not Ready: "+err.Error())
	}
	return ready
}

func shorten(message string) string {
	if len(message) <= maxMessageBytes {
		return message
	}
	return strings.ToValidUTF8(message[:maxMessageBytes], "") + "…"
}
