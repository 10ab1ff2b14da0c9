// Package wording turns results into what a requester reads. Each family of policies has Kyverno's words, down to the
// spaces and the folding of lines, since people's scripts match them.
package wording

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pedalion/pedalion/internal/engine"
	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/text"
)

// maxMessage is how much of one result's message a requester is sent.
const maxMessage = 64 << 10

// Wording is how a policy's results read.
type Wording interface {
	// Denial words the results of one phase, of which at least one denies.
	Denial(e *engine.Evaluation, phase engine.Phase, results []engine.Result) string
	// Warning returns what the requester should know of a result, or nothing.
	Warning(result *engine.Result) string
	// WarnsOnDenial reports whether a denied request has warnings too.
	WarnsOnDenial() bool
}

// Of returns the wording of a policy.
func Of(program *engine.Program) Wording {
	if program.Unnamed {
		return byPolicy{}
	}
	return byRule{}
}

func message(result *engine.Result) string {
	if len(result.Message) <= maxMessage && utf8.ValidString(result.Message) {
		return result.Message
	}
	return text.Truncate(result.Message, maxMessage, "...")
}

func faulty(result *engine.Result) bool {
	return result.Status == engine.Fail || result.Status == engine.Error
}

// byRule is the wording of the kyverno.io kinds, which names each rule.
type byRule struct{}

// Denial lists every rule that failed or could not be evaluated. Of mutations it lists one policy's.
func (byRule) Denial(e *engine.Evaluation, phase engine.Phase, results []engine.Result) string {
	if phase == engine.Mutating {
		return mutationDenial(results)
	}
	var failures []failure
	for i := range results {
		if result := &results[i]; faulty(result) {
			failures = append(failures, failure{result.Rule.Program.Name, result.Rule.Name, message(result)})
		}
	}
	object := e.Subject().Object
	lead := append(make([]byte, 0, 1024), "\n\nresource "+document.String(object, "kind")+"/"+e.Request().Namespace+"/"+
		document.Name(object)+" was blocked due to the following policies \n\n"...)
	return string(appendListing(lead, failures))
}

func mutationDenial(results []engine.Result) string {
	program := results[slices.IndexFunc(results, func(r engine.Result) bool { return r.Denies() })].Rule.Program
	var failures []string
	for i := range results {
		if result := &results[i]; result.Rule.Program == program && faulty(result) {
			failures = append(failures, result.Rule.Name+": "+message(result))
		}
	}
	return fmt.Sprintf("mutation policy %s error: failed to apply policy %[1]s rules [%s]",
		program.Name, strings.Join(failures, " "))
}

// Warning tells of every fault but that of a validation which only audits, and of mutations if the policy asks.
func (byRule) Warning(result *engine.Result) string {
	rule, asked := result.Rule, result.Actions.Has(engine.Warn)
	var warning string
	switch {
	case faulty(result) && (result.Actions.Has(engine.Warn|engine.Deny) || rule.Phases.Has(engine.Verifying)),
		asked && rule.Phases.Has(engine.Mutating) && result.Status == engine.Pass:
		warning = message(result)
	case result.Detail != nil:
		warning = result.Detail.Warning
	}
	if warning == "" {
		return ""
	}
	return "policy " + rule.Program.Name + "." + rule.Name + ": " + warning
}

// WarnsOnDenial is false.
func (byRule) WarnsOnDenial() bool { return false }

// byPolicy is the wording of the policies.kyverno.io kinds, which have no named rules.
type byPolicy struct{}

// Denial lists the policies that deny.
func (byPolicy) Denial(e *engine.Evaluation, phase engine.Phase, results []engine.Result) string {
	var lines []string
	for i := range results {
		switch result := &results[i]; {
		case !result.Denies():
		case phase == engine.Mutating:
			lines = append(lines, "Policy "+result.Rule.Program.Name+": "+message(result))
		default:
			lines = append(lines, policyLine(result))
		}
	}
	if phase != engine.Mutating {
		return strings.Join(lines, "; ")
	}
	request := e.Request()
	return fmt.Sprintf("Resource: %s/%s, Kind: %s, Errors: [%s]",
		request.Namespace, document.String(request.Fields, "name"), request.Kind.Kind, strings.Join(lines, " "))
}

func policyLine(result *engine.Result) string {
	if result.Status == engine.Fail {
		return "Policy " + result.Rule.Program.Name + " failed: " + message(result)
	}
	return "Policy " + result.Rule.Program.Name + " error: " + message(result)
}

// Warning tells of a fault if the policy asks, or if it would have denied but for the failure policy Ignore.
func (byPolicy) Warning(result *engine.Result) string {
	var lines []string
	ignored := result.Actions.Has(engine.Deny) && !result.Denies() && !result.Rule.Phases.Has(engine.Mutating)
	if faulty(result) && (result.Actions.Has(engine.Warn) || ignored) {
		lines = append(lines, policyLine(result))
	}
	if result.Detail != nil && result.Detail.Warning != "" {
		lines = append(lines, "Policy "+result.Rule.Program.Name+": "+result.Detail.Warning)
	}
	return strings.Join(lines, "; ")
}

// WarnsOnDenial is true.
func (byPolicy) WarnsOnDenial() bool { return true }
