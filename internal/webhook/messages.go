package webhook

import (
	"fmt"
	"strings"

	"k8s.io/utils/ptr"

	kyvernov1 "github.com/pedalion/pedalion/api/kyverno/v1"
	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/engine/document"
)

// These are Kyverno's words, down to the spaces and the folding of lines: people's scripts match them.

// blocked words a denial, with every rule that failed or could not be evaluated.
func (a *admission) blocked(results []engine.Result) string {
	failures := listing{}
	for i := range results {
		if result := &results[i]; faulty(result) {
			policy := result.Rule.Program.Name
			if failures[policy] == nil {
				failures[policy] = map[string]string{}
			}
			failures[policy][result.Rule.Name] = result.Message
		}
	}
	object := a.evaluation.Subject().Object
	return "\n\nresource " + document.String(object, "kind") + "/" + a.request.Namespace + "/" +
		document.Name(object) + " was blocked due to the following policies \n\n" + failures.String()
}

func mutationDenial(program *engine.Program, results []engine.Result) string {
	var failures []string
	for i := range results {
		if result := &results[i]; result.Rule.Program == program && faulty(result) {
			failures = append(failures, result.Rule.Name+": "+result.Message)
		}
	}
	return fmt.Sprintf("mutation policy %s error: failed to apply policy %[1]s rules [%s]",
		program.Name, strings.Join(failures, " "))
}

func faulty(result *engine.Result) bool {
	return result.Status == engine.Fail || result.Status == engine.Error
}

// warnings words what the requester should know of an allowed request.
func warnings(results []engine.Result) []string {
	var texts []string
	for i := range results {
		result := &results[i]
		if text := warning(result); text != "" {
			// The API server drops a warning that has a line break.
			text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r < ' ' }), " ")
			texts = append(texts, "policy "+result.Rule.Program.Name+"."+result.Rule.Name+": "+text)
		}
	}
	return texts
}

func warning(result *engine.Result) string {
	rule := result.Rule
	asked := ptr.Deref(rule.Program.Spec.EmitWarning, false)
	switch {
	case faulty(result) && (asked || rule.Type != engine.Validate || result.Action == kyvernov1.Enforce),
		asked && rule.Type == engine.Mutate && result.Status == engine.Pass:
		return result.Message
	case result.Detail != nil:
		return result.Detail.Warning
	default:
		return ""
	}
}
