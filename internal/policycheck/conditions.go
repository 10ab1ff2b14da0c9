package policycheck

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

var (
	operations = []string{"CREATE", "UPDATE", "DELETE", "CONNECT"}
	// successors gives the operators that replace each deprecated one.
	successors = map[string][]string{"In": {"AllIn", "AnyIn"}, "NotIn": {"AllNotIn", "AnyNotIn"}}
)

func (r *ruleCheck) checkConditions() {
	denied := r.written.at("validate", "deny", "conditions").conditions()
	for _, condition := range append(r.written.at("preconditions").conditions(), denied...) {
		for _, name := range []string{"key", "value"} {
			if part := condition.at(name); part.value == nil {
				r.require(part.path, "")
			}
		}
		r.checkOperationValues(condition)
	}

	for _, entry := range r.written.at("validate").loops() {
		denied = slices.Concat(denied, entry.at("preconditions").conditions(), entry.at("deny", "conditions").conditions())
	}
	for _, entry := range r.written.at("verifyImages").items() {
		for _, attestation := range entry.at("attestations").items() {
			for _, block := range attestation.at("conditions").items() {
				denied = append(denied, block.conditions()...)
			}
		}
	}
	for _, condition := range denied {
		if operator := condition.at("operator"); successors[operator.text()] != nil {
			r.warnAsKyverno(operator.path, "Operator %s has been deprecated and will be removed soon. Use these instead: %q",
				operator.text(), successors[operator.text()])
		}
	}
}

// checkOperationValues catches a comparison of the operation with something that it can never be.
func (r *ruleCheck) checkOperationValues(condition node) {
	value := condition.at("value")
	if strings.ReplaceAll(condition.at("key").text(), " ", "") != "{{request.operation}}" || hasTokens(value.text()) {
		return
	}
	candidates := value.items()
	if _, isList := value.value.([]any); !isList {
		candidates = []node{value}
	}
	for _, candidate := range candidates {
		if !slices.Contains(operations, candidate.text()) {
			r.add(field.NotSupported(candidate.path, candidate.value, operations))
		}
	}
}
